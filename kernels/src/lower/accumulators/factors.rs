//! Loads the factors of a K step: vectors of the lane side, and the values of each row.
//!
//! A load touches only elements that exist, unless its view is padded. A factor stays a memory
//! operand where it can, so that the step may fold it into the multiply-add.

use super::{Accumulators, ValidK};
use crate::{
    Border, ElementType,
    ir::{Address, Builder, Op, SEGMENT, Source, Type},
    lower::{extent::Chunk, microtile::LaneRange, view::View},
    plan::Side,
};

impl Accumulators<'_> {
    /// The vector that a side gives to the step at `k`, for its `index`-th lane range or row.
    pub(super) fn factor(
        &self,
        b: &mut Builder,
        side: Side,
        view: View,
        index: usize,
        k: u32,
        valid_k: ValidK,
    ) -> (Source, Type) {
        let lanes = self.plan.lanes;
        let range = (side == lanes.side).then(|| self.ranges[index]);
        let width = self.sum_type(range.map_or(0, |_| index)).lanes() * lanes.mac.depth;
        let ty = Type::holding(width, lanes.input(side));
        if let Some((decoder, LaneRange { start, len, .. })) = self.decoder.as_ref().zip(range) {
            return (Source::Reg(decoder.read(b, view, Chunk { start, len }, k)), ty);
        }
        let from = view.address(b, [range.map_or(index as u32, |range| range.start), k]);
        if let Some(range) = range.filter(|_| !view.is_padded)
            && let Some(pixels) = self.pixels(b, side, from, range, ty)
        {
            return (pixels, ty);
        }
        let source = match range.filter(|_| !lanes.is_dot) {
            Some(LaneRange { start, wrap: Some(wrap), .. }) => {
                let segments = wrap.segments(b, view, [start, k], ty.bytes);
                Source::Reg(b.load_segments(ty, 0, &segments))
            }
            Some(range) => self.along_lanes(b, view, from, range, ty),
            None => self.along_k(b, from, view.element, valid_k, ty),
        };
        (source, ty)
    }

    /// A vector of adjacent rows of A, or columns of B.
    fn along_lanes(
        &self,
        b: &mut Builder,
        view: View,
        from: Address,
        range: LaneRange,
        ty: Type,
    ) -> Source {
        if let Some(mask) = self.mask.filter(|_| range.is_masked) {
            return Source::Reg(b.vector(ty, Op::LoadMasked { from, mask }));
        }
        let len = if view.is_padded { range.len.next_power_of_two() } else { range.len };
        b.read(from, view.element, len * self.plan.lanes.k_per_step(), ty)
    }

    /// One row's values of K: a vector of them for a dot product, and else a broadcast.
    fn along_k(
        &self,
        b: &mut Builder,
        from: Address,
        element: ElementType,
        valid_k: ValidK,
        ty: Type,
    ) -> Source {
        let lanes = self.plan.lanes;
        match valid_k {
            ValidK::Masked(mask) => Source::Reg(b.vector(ty, Op::LoadMasked { from, mask })),
            ValidK::Segments { first, count } => {
                let segments = Vec::from_iter((0..count).map(|index| from.plus(index * SEGMENT)));
                Source::Reg(b.load_segments(ty, first, &segments))
            }
            ValidK::First(count) if lanes.is_dot => b.read(from, element, count, ty),
            ValidK::Whole { .. } if lanes.is_dot => b.read(from, element, lanes.k_per_step(), ty),
            _ => self.broadcast_row(b, from, element, valid_k, ty),
        }
    }

    /// A vector of a convolution's input, if that has a stride or reaches into the padding.
    fn pixels(
        &self,
        b: &mut Builder,
        side: Side,
        from: Address,
        LaneRange { start, len, is_masked, .. }: LaneRange,
        ty: Type,
    ) -> Option<Source> {
        let readable = self.readable(side, Chunk { start, len });
        let masks = is_masked || self.plan.config.border == Border::Mask;
        Some(match self.plan.reads_every_other() {
            true => Source::Reg(b.read_every_other(from, readable.unwrap_or(0..len), ty, masks)),
            false => b.read_lanes(from, readable?, ty, masks),
        })
    }

    /// Broadcasts one row's values of K for this step across a vector.
    fn broadcast_row(
        &self,
        b: &mut Builder,
        from: Address,
        element: ElementType,
        valid_k: ValidK,
        ty: Type,
    ) -> Source {
        let lanes = self.plan.lanes;
        let (stored, bytes) =
            (Type::holding(ty.lanes(), element), lanes.k_per_step() * element.bytes());
        let repeated = match valid_k {
            ValidK::First(count) => {
                let values = b.load_bytes(from, count * element.bytes());
                Source::Reg(b.repeat_bytes(values, bytes, stored))
            }
            _ if stored == ty && bytes == lanes.mac.sum.bytes() => Source::Broadcast(from),
            _ => Source::Reg(b.vector(stored, Op::Broadcast { from: Source::Memory(from), bytes })),
        };
        b.converted(repeated, element, ty)
    }
}
