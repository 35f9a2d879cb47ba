//! Copies a tile from a plain matrix into any layout: the body of every packing loop.
//! A dynamic extent is cut into static blocks here.

use super::{
    block::Block,
    extent::{Extent, for_pieces},
    view::View,
};
use crate::ir::{Builder, Int};

/// Labels the branch that skips a vector's worth of a slice when all of it lies past the end.
pub(crate) const EMPTY_SLICE_GUARD: &str = "the slice is not empty";

/// A copy, which widens elements to the destination's type and fills its padding with zeros.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub from: View,
    pub to: View,
    /// Factors for the elements, with a stride of zero along one dimension.
    pub scales: Option<View>,
    pub vector_bytes: u32,
}

impl Transfer {
    pub fn emit(self, b: &mut Builder, extents: [Extent; 2]) {
        let size = extents.map(|extent| extent.size);
        if let [Some(first), Some(second)] = extents.map(Extent::fixed) {
            let valid = [first, second];
            return Block::new(self, valid, if self.to.is_padded { size } else { valid }).copy(b);
        }
        if self.to.is_padded {
            Block::new(self, [0, 0], size).copy(b);
        }
        self.for_each_piece(b, 0, extents[0], |b, strip, first| {
            strip.for_each_piece(b, 1, extents[1], |b, piece, second| {
                Block::new(piece, [first, second], [first, second]).copy(b);
            });
        });
    }

    fn for_each_piece(
        self,
        b: &mut Builder,
        dim: usize,
        extent: Extent,
        mut body: impl FnMut(&mut Builder, Self, u32),
    ) {
        if let Some(valid) = extent.fixed() {
            return body(b, self, valid);
        }
        let lanes = self.vector_bytes / self.to.element.bytes();
        for first in (0..extent.size).step_by(lanes as usize) {
            b.when(EMPTY_SLICE_GUARD, extent.valid - first, |b| {
                let count = b.min(extent.valid - first, lanes.into());
                for_pieces(b, count, |b, start, len| {
                    let piece = self.moved(b, dim, start + first);
                    body(b, piece, len);
                });
            });
        }
    }

    fn moved(self, b: &mut Builder, dim: usize, distance: Int) -> Self {
        let mut moved = |view: View| view.moved(b, dim, distance);
        Self { from: moved(self.from), to: moved(self.to), scales: self.scales.map(moved), ..self }
    }

    pub fn transposed(self) -> Self {
        let scales = self.scales.map(View::transposed);
        Self { from: self.from.transposed(), to: self.to.transposed(), scales, ..self }
    }
}
