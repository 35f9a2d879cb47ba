//! What C must hold after a call, and the comparison with what it does hold.
//!
//! Each element has its own tolerance, from the reference. The gaps between rows must be untouched.

use std::io;

use super::{
    data::{Array, Layout, TestOperands, TestValues},
    reference::Reference,
};
use crate::{ElementType, Problem, Sizes, operand::Role};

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
    #[error("it read between the rows of {0}")]
    Gap(Role),
}

impl Mismatch {
    pub(super) const BETWEEN_ROWS: Self = Self::Stray("the rows of C");
}

/// What C must be afterwards.
pub(super) struct Expected {
    /// As a kernel writes C.
    layout: Layout,
    /// In the [compact](Layout::compact) layout.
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
        let mut c = Array::blank(layout.compact())?;
        let mut tolerances = Array::filled(c.layout.with_element(ElementType::F32), 0)?;
        Reference::new(problem, sizes, operands, values).compute(|position, result| {
            c.set(position, result.value);
            tolerances.set(position, result.error);
        });
        Ok(Self { layout, c, tolerances })
    }

    /// Compares the pieces of C, which includes the narrow gaps within them.
    pub fn compare(&self, c: &[u8]) -> Result<(), Mismatch> {
        let size = self.layout.operand.element.bytes() as usize;
        for (number, piece) in self.layout.footprint().pieces().enumerate() {
            let own = number * piece.len()..(number + 1) * piece.len();
            if c[piece.clone()] != self.c.bytes[own.clone()] {
                let mut indices = (piece.start / size..piece.end / size).zip(own.start / size..);
                indices.try_for_each(|(index, own)| self.compare_element(c, index, own))?;
            }
        }
        Ok(())
    }

    /// `own` is the element's index in the compact layout.
    fn compare_element(&self, c: &[u8], index: usize, own: usize) -> Result<(), Mismatch> {
        let element = self.layout.operand.element;
        let (found, expected) = (element.read(c, index), element.read(&self.c.bytes, own));
        if is_close(found, expected, ElementType::F32.read(&self.tolerances.bytes, own)) {
            Ok(())
        } else if self.layout.indices().any(|stored| stored == index) {
            Err(Mismatch::Element { index, found, expected })
        } else {
            Err(Mismatch::BETWEEN_ROWS)
        }
    }
}

/// Equal infinities and two NaNs agree too.
fn is_close(found: f64, expected: f64, tolerance: f64) -> bool {
    found == expected
        || (found - expected).abs() <= tolerance
        || (found.is_nan() && expected.is_nan())
}
