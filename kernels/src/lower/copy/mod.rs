//! Copies a tile from a plain matrix into any layout. This is the body of every packing loop.
//!
//! Only [`FixedCopy`] emits loads and stores, and it needs static sizes. So a dynamic extent is
//! first cut into powers of two, each behind its own branch. No element outside the valid extents
//! is read.

mod fixed;
mod transfer;

use self::fixed::FixedCopy;
pub(super) use self::transfer::Transfer;
use super::extent::{Extent, for_pieces};
use crate::ir::Builder;

/// Labels the branch that skips one vector's worth of a copy when all of it lies past the end.
pub(crate) const EMPTY_SLICE_GUARD: &str = "the slice is not empty";

/// Copies the valid elements. A padded destination gets zeros in the rest of the extents.
pub(super) fn copy_tile(b: &mut Builder, transfer: Transfer, extents: [Extent; 2]) {
    let (size, is_padded) = (extents.map(|extent| extent.size), transfer.to.is_padded);
    if let [Some(first), Some(second)] = extents.map(Extent::fixed) {
        let valid = [first, second];
        return FixedCopy::new(transfer, valid, if is_padded { size } else { valid }).emit(b);
    }
    if is_padded {
        // Where the padding starts is not known, so the whole tile is cleared first.
        FixedCopy::new(transfer, [0, 0], size).emit(b);
    }
    for_each_piece(b, transfer, 0, extents[0], |b, strip, first| {
        for_each_piece(b, strip, 1, extents[1], |b, piece, second| {
            FixedCopy::new(piece, [first, second], [first, second]).emit(b);
        });
    });
}

/// Cuts an extent into pieces of static length, none of them across a vector's boundary.
fn for_each_piece(
    b: &mut Builder,
    transfer: Transfer,
    dim: usize,
    extent: Extent,
    mut body: impl FnMut(&mut Builder, Transfer, u32),
) {
    if let Some(valid) = extent.fixed() {
        return body(b, transfer, valid);
    }
    let lanes = transfer.vector_bytes / transfer.to.element.bytes();
    for first in (0..extent.size).step_by(lanes as usize) {
        b.when(EMPTY_SLICE_GUARD, extent.valid - first, |b| {
            let count = b.min(extent.valid - first, lanes.into());
            for_pieces(b, count, |b, start, len| {
                let piece = transfer.moved(b, dim, start + first);
                body(b, piece, len);
            });
        });
    }
}
