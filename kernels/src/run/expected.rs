//! What C must hold after a call, and the comparison with what it does hold.
//!
//! Each element has its own tolerance, from the reference. The gaps between rows must be untouched.

use super::{
    data::{Array, TestOperands, TestValues, UNWRITTEN},
    reference::Reference,
};
use crate::{Problem, Sizes, operand::Role};

/// How a kernel failed its check.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Mismatch {
    #[error("element {index} of C is {found}, not {expected}")]
    Element { index: usize, found: f64, expected: f64 },
    #[error("it wrote outside {0}")]
    Stray(&'static str),
    #[error("its parts give other bits than the whole")]
    Parts,
}

/// What C must be afterwards.
pub(super) struct Expected {
    pub c: Array,
    /// The error allowed in each element. Negative in the gaps, which must keep their bits.
    pub tolerances: Vec<f32>,
}

impl Expected {
    pub fn new(
        problem: &Problem,
        sizes: Sizes,
        operands: &TestOperands,
        values: TestValues,
    ) -> Self {
        let layout = operands[Role::C].layout;
        let tolerances = vec![-1.0; layout.span()];
        let mut expected = Self { c: Array::blank(layout), tolerances };
        Reference::new(problem, sizes, operands, values).compute(|position, result| {
            expected.c.set(position, result.value);
            expected.tolerances[layout.index(position)] = result.error as f32;
        });
        expected
    }

    pub fn compare(&self, c: &[u8]) -> Result<(), Mismatch> {
        if c == self.c.bytes {
            return Ok(());
        }
        let element = self.c.layout.operand.element;
        let elements = c.chunks(element.bytes() as usize).zip(&self.tolerances);
        for (index, (bytes, &tolerance)) in elements.enumerate() {
            let (found, expected) = (element.read(c, index), element.read(&self.c.bytes, index));
            let is_gap = tolerance < 0.0;
            if is_gap && bytes.iter().any(|&byte| byte != UNWRITTEN) {
                return Err(Mismatch::Stray("the rows of C"));
            }
            if !is_gap && !is_close(found, expected, tolerance.into()) {
                return Err(Mismatch::Element { index, found, expected });
            }
        }
        Ok(())
    }
}

/// Equal infinities and two NaNs agree too.
fn is_close(found: f64, expected: f64, tolerance: f64) -> bool {
    found == expected
        || (found - expected).abs() <= tolerance
        || (found.is_nan() && expected.is_nan())
}
