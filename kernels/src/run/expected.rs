//! What C must hold after a call, and the comparison with what it does hold.
//!
//! Each element has its own tolerance, from the reference. The gaps between rows must be untouched.

use std::io;

use super::{
    data::{Array, Layout, TestOperands, TestValues},
    reference::Reference,
};
use crate::{
    ElementType, Problem, Sizes,
    operand::{Operand, Role},
};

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
    #[error("it gives other bits when its inputs start {0} bytes past a page")]
    Misaligned(usize),
}

/// What C must be afterwards.
pub(super) struct Expected {
    pub c: Array,
    /// The error allowed in each element, at the same indices. There is none in the gaps.
    tolerances: Array,
}

impl Expected {
    pub fn new(
        problem: &Problem,
        sizes: Sizes,
        operands: &TestOperands,
        values: TestValues,
    ) -> io::Result<Self> {
        let layout = operands[Role::C].layout;
        let in_f32 = Layout::new(Operand { element: ElementType::F32, ..layout.operand }, sizes);
        let (mut c, mut tolerances) = (Array::blank(layout)?, Array::filled(in_f32, 0)?);
        Reference::new(problem, sizes, operands, values).compute(|position, result| {
            c.set(position, result.value);
            tolerances.set(position, result.error);
        });
        Ok(Self { c, tolerances })
    }

    pub fn compare(&self, c: &[u8]) -> Result<(), Mismatch> {
        let size = self.c.layout.operand.element.bytes() as usize;
        let runs = self.c.layout.footprint().runs();
        let mut differing = runs.filter(|run| c[run.clone()] != self.c.bytes[run.clone()]);
        differing.try_for_each(|run| {
            (run.start / size..run.end / size).try_for_each(|index| self.compare_element(c, index))
        })
    }

    fn compare_element(&self, c: &[u8], index: usize) -> Result<(), Mismatch> {
        let element = self.c.layout.operand.element;
        let (found, expected) = (element.read(c, index), element.read(&self.c.bytes, index));
        if is_close(found, expected, ElementType::F32.read(&self.tolerances.bytes, index)) {
            Ok(())
        } else if self.c.layout.indices().any(|stored| stored == index) {
            Err(Mismatch::Element { index, found, expected })
        } else {
            Err(Mismatch::Stray("the rows of C"))
        }
    }
}

/// Equal infinities and two NaNs agree too.
fn is_close(found: f64, expected: f64, tolerance: f64) -> bool {
    found == expected
        || (found - expected).abs() <= tolerance
        || (found.is_nan() && expected.is_nan())
}
