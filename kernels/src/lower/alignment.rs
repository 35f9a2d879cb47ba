//! The code for misaligned operands: the tests of their addresses, and the loop over shifted
//! tiles. [`AlignmentPlan`](crate::plan::AlignmentPlan) says what each is for.
//!
//! Shifts are whole segments, so a vector has few of them, and each gets its own code with static
//! lanes. Any shift is correct for any address.

use super::{
    arguments::Arguments,
    partition::{IndexRange, Partition, Tile},
    view::View,
    wrap::Wrap,
};
use crate::{
    ir::{Builder, Int, SEGMENT},
    plan::Plan,
};

/// How many whole segments past the plan's alignment a view starts.
pub(super) fn segments_past(b: &mut Builder, plan: &Plan, view: View) -> Int {
    let bytes = b.rem(view.base, plan.address_period());
    b.div(bytes, SEGMENT)
}

/// How many segments lie between the start of a view and the next aligned address.
pub(super) fn segments_to_go(b: &mut Builder, plan: &Plan, view: View) -> Int {
    let segments = plan.address_period() / SEGMENT;
    let past = segments_past(b, plan, view);
    b.rem(past * -1 + segments, segments)
}

/// A condition: positive if some stored row of the lane side is misaligned.
pub(super) fn is_misaligned(b: &mut Builder, plan: &Plan, arguments: &Arguments) -> Int {
    let (side, vector_bytes) = (plan.lanes.side, plan.capabilities.vector_bytes);
    let [first, next] = [Int::ZERO, Int::ONE].map(|member| arguments.input(b, side, member));
    let is_single = plan.problem.batch.fixed() == Some(1);
    let pitch = first.dims[1].offset(b, Int::ONE);
    let offsets = [first.base, pitch, if is_single { Int::ZERO } else { next.base }];
    offsets.into_iter().fold(Int::ZERO, |sum, offset| {
        let bytes = b.rem(offset, vector_bytes);
        b.add(sum, bytes)
    })
}

/// The loop over a range of tiles that are shifted by `head` segments. The last tile of the row
/// wraps around, and has a body for each shift.
pub(super) fn for_each_shifted_tile(
    b: &mut Builder,
    plan: &Plan,
    partition: &Partition,
    (range, head): (IndexRange, Int),
    mut body: impl FnMut(&mut Builder, Tile),
) {
    let per_segment = SEGMENT / plan.lanes.mac.sum.bytes();
    let (last, row_len) = (partition.tile_count(b) - 1, partition.axis.size.largest() as u32);
    let others = IndexRange { end: b.min(range.end, last), ..range };
    partition.for_each_tile(b, others, |b, tile| {
        let start = b.add(tile.start, head * per_segment);
        body(b, Tile { start, ..tile });
    });
    let reaches_last = b.sub(range.end, last);
    b.when("last tile of N", reaches_last, |b| {
        b.switch("segments that wrap around", head, |b, head| {
            partition.for_each_tile(b, IndexRange { first: last, end: last + 1 }, |b, tile| {
                let wrap = (head > 0).then_some(Wrap { head, row_len });
                body(b, Tile { start: tile.start + head * per_segment, wrap, ..tile });
            });
        });
    });
}
