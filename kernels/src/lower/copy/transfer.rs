//! The source and destination of a copy.

use crate::{
    ir::{Builder, Int},
    lower::view::View,
};

/// A copy that widens elements to the destination's type, and perhaps scales them.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Transfer {
    pub from: View,
    pub to: View,
    /// Factors for the elements, with a stride of zero along one dimension.
    pub scales: Option<View>,
    pub vector_bytes: u32,
}

impl Transfer {
    /// Without scales.
    pub fn new(from: View, to: View, vector_bytes: u32) -> Self {
        Self { from, to, scales: None, vector_bytes }
    }

    /// The same copy, further along a dimension.
    pub(super) fn moved(self, b: &mut Builder, dim: usize, distance: Int) -> Self {
        let mut moved = |view: View| view.moved(b, dim, distance);
        Self { from: moved(self.from), to: moved(self.to), scales: self.scales.map(moved), ..self }
    }

    pub(super) fn transposed(self) -> Self {
        let scales = self.scales.map(View::transposed);
        Self { from: self.from.transposed(), to: self.to.transposed(), scales, ..self }
    }
}
