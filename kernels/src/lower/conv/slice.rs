//! Copies rows of the input into the slice that [`SlicePlan`] lays out.
//!
//! The pad is fused into the copy. The margins beside the rows are the same in every slice, so they
//! are cleared once. A row above or below the image is cleared in place of being copied.

use super::image::Image;
use crate::{
    ElementType::F32,
    ir::{Builder, CACHE_LINE, Int, Op, Type},
    lower::{
        copy::{Transfer, copy_tile},
        extent::Extent,
        k_block::KBlock,
        partition::IndexRange,
        view::View,
    },
    plan::SlicePlan,
};

/// A trip of a copy without a transposition moves so many vectors.
const VECTORS_IN_A_TRIP: u32 = 4;

pub(super) struct SlicePacker<'a> {
    pub slice: &'a SlicePlan,
    /// Of its buffer.
    pub base: Int,
    pub vector_bytes: u32,
}

impl SlicePacker<'_> {
    /// Clears the margins, with all that lies between them. This comes before the first slice.
    pub fn begin(&self, b: &mut Builder) {
        if self.slice.is_padded {
            b.comment("clear the slice");
            self.clear(b, self.base, self.slice.elements());
        }
    }

    /// The buffer, from its first row and channel on.
    pub fn buffer(&self) -> Image {
        Image::of_slice(self.slice, self.base)
    }

    /// Copies these rows, as the slice counts them, of the first channels of `from`.
    pub fn pack(&self, b: &mut Builder, from: Image, to: Image, rows: IndexRange, channels: Int) {
        b.comment("copy a slice of the input");
        let down = self.slice.sources[0];
        b.for_range("rows of the slice", rows.first, rows.end, |b, row| {
            let (source, to) = (row * down.stride - down.pad, to.moved(b, row, Int::ZERO));
            let is_inside = match down.has_border() {
                true => b.min(source + 1, source * -1 + down.input),
                false => Int::ONE,
            };
            b.branch("whether the row is in the image", is_inside, |b, is_inside| {
                if is_inside {
                    let from = from.moved(b, source, Int::ZERO);
                    self.copy_row(b, from, to, channels);
                } else if self.slice.is_padded {
                    let start = to.columns(b, 0, 1).base;
                    self.clear(b, start, self.slice.row_pitch);
                }
            });
        });
    }

    /// Zeroes so many elements, which must be whole cache lines.
    fn clear(&self, b: &mut Builder, start: Int, elements: u64) {
        let zero = b.vector(self.vector_type(), Op::Zero);
        let lines = elements / u64::from(CACHE_LINE / F32.bytes());
        b.repeat("cache lines", lines.into(), &[(start, CACHE_LINE.into())], |b, pointers| {
            for offset in (0..CACHE_LINE).step_by(self.vector_bytes as usize) {
                let address = b.address(pointers[0], offset.into());
                b.store_bytes(zero, address, self.vector_bytes);
            }
        });
    }

    fn copy_row(&self, b: &mut Builder, from: Image, to: Image, channels: Int) {
        let across = self.slice.sources[1];
        let phases = self.slice.phases();
        for phase in 0..across.taps {
            let inside = across.inside(phase);
            let from = from.columns(b, across.position(inside.start, phase), across.stride);
            let to = to.columns(b, (inside.start * phases + phase).into(), phases);
            self.copy(b, [from, View { is_padded: false, ..to }], inside.len() as u32, channels);
        }
    }

    /// Copies from the first view to the second. The inner loop follows the source's order.
    fn copy(&self, b: &mut Builder, views: [View; 2], columns: u32, channels: Int) {
        let lanes = self.vector_type().lanes();
        let is_planar = views.map(|view| view.contiguous_len(1) == 1);
        let takes_every_other = views[0].dims[0].uniform_len(2 * F32.bytes()) > 1;
        if is_planar == [true; 2] && takes_every_other && columns > lanes {
            return walk(b, 1, channels, 1, views, |b, views, _| self.copy_even(b, views, columns));
        }
        let steps = match is_planar {
            [true, true] => [VECTORS_IN_A_TRIP * lanes, 1],
            [false, false] => [1, VECTORS_IN_A_TRIP * lanes],
            _ => [lanes; 2],
        };
        let (counts, inner) = ([columns.into(), channels], usize::from(!is_planar[0]));
        walk(b, 1 - inner, counts[1 - inner], steps[1 - inner], views, |b, views, outer_extent| {
            walk(b, inner, counts[inner], steps[inner], views, |b, [from, to], inner_extent| {
                let mut extents = [outer_extent; 2];
                extents[inner] = inner_extent;
                copy_tile(b, Transfer::new(from, to, self.vector_bytes), extents);
            });
        });
    }

    /// Copies every other element of one row, for a stride of 2. The last vector starts early, so
    /// it is whole too.
    fn copy_even(&self, b: &mut Builder, views: [View; 2], columns: u32) {
        let (ty, lanes) = (self.vector_type(), self.vector_type().lanes());
        let copy = |b: &mut Builder, views: [View; 2]| {
            let [from, to] = views.map(|view| view.address(b, [0, 0]));
            let unsorted = b.read_every_other(from, 0..lanes, ty, false);
            let value = b.sort_lanes(ty, unsorted);
            b.store_bytes(value, to, self.vector_bytes);
        };
        let whole = (columns - 1) / lanes * lanes;
        walk(b, 0, whole.into(), lanes, views, |b, views, _| copy(b, views));
        let last = views.map(|view| view.moved(b, 0, (columns - lanes).into()));
        copy(b, last);
    }

    fn vector_type(&self) -> Type {
        Type { element: F32, bytes: self.vector_bytes }
    }
}

/// The loop over `count` positions of one dimension of two views, with its remainder.
fn walk(
    b: &mut Builder,
    dim: usize,
    count: Int,
    step: u32,
    views: [View; 2],
    mut body: impl FnMut(&mut Builder, [View; 2], Extent),
) {
    let turned = |view: View| if dim == 0 { view.transposed() } else { view };
    let label = ["trips along the row", "trips along the channels"][dim];
    KBlock::whole(count).walk_as(b, label, [step; 2], &views.map(turned), |b, views, extent| {
        body(b, [views[0], views[1]].map(turned), extent)
    });
}
