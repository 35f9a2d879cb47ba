use super::{
    data::{Array, TestOperands, TestValues, UNWRITTEN},
    reference,
};
use crate::{Problem, Sizes};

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
        inputs: TestValues,
    ) -> Self {
        let layout = operands.c.layout;
        let tolerances = vec![-1.0; layout.bytes() / layout.element.bytes() as usize];
        let mut expected = Self { c: Array::unwritten(layout), tolerances };
        reference::compute(problem, sizes, operands, inputs, |position, result| {
            expected.c.set(position, result.value);
            expected.tolerances[layout.index(position)] = result.error as f32;
        });
        expected
    }

    pub fn compare(&self, c: &[u8]) -> Result<(), Mismatch> {
        if c == self.c.bytes {
            return Ok(());
        }
        let element = self.c.layout.element;
        let elements = c.chunks(element.bytes() as usize).zip(&self.tolerances).enumerate();
        elements.into_iter().try_for_each(|(index, (bytes, &tolerance))| {
            let (found, expected) = (element.read(c, index), element.read(&self.c.bytes, index));
            if tolerance < 0.0 {
                bytes
                    .iter()
                    .all(|&byte| byte == UNWRITTEN)
                    .then_some(())
                    .ok_or(Mismatch::Stray("the rows of C"))
            } else if found == expected
                || (found - expected).abs() <= tolerance.into()
                || (found.is_nan() && expected.is_nan())
            {
                Ok(())
            } else {
                Err(Mismatch::Element { index, found, expected })
            }
        })
    }
}
