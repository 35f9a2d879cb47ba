//! The code for misaligned operands: the tests of their addresses, and the vector that wraps
//! around. [`AlignmentPlan`](crate::plan::AlignmentPlan) says what each is for.
//!
//! Shifts are whole segments, so a vector has few of them, and each gets its own code with static
//! lanes. Any shift is correct for any address.

use super::{
    arguments::Arguments,
    partition::{Partition, Subtile},
    view::View,
};
use crate::{
    ir::{Address, Builder, Int, SEGMENT},
    plan::Plan,
};

/// How many whole segments past a vector's boundary a view starts.
pub(super) fn segments_past(b: &mut Builder, plan: &Plan, view: View) -> Int {
    let bytes = b.rem(view.base, plan.capabilities.vector_bytes);
    b.div(bytes, SEGMENT)
}

/// How many segments lie between the start of a view and the next vector's boundary.
pub(super) fn segments_to_go(b: &mut Builder, plan: &Plan, view: View) -> Int {
    let segments = plan.capabilities.vector_bytes / SEGMENT;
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

/// Emits `body` for each way in which a subtile may wrap, if the tiles skip `head` segments. Only
/// the last tile of the row does.
pub(super) fn for_each_wrap(
    b: &mut Builder,
    partition: &Partition,
    subtile: Subtile,
    head: Int,
    mut body: impl FnMut(&mut Builder, Subtile),
) {
    let Some(row_len) = partition.size.constant().filter(|_| head != Int::ZERO) else {
        return body(b, subtile);
    };
    let tiles = partition.tile_count(b);
    let is_last = b.sub(subtile.tile.index, tiles) + 2;
    let is_last = b.max(is_last, Int::ZERO);
    let wrapped = b.mul(head, is_last);
    b.switch("segments that wrap around", wrapped, |b, head| {
        let wrap = (head > 0).then_some(Wrap { head, row_len: row_len as u32 });
        body(b, Subtile { wrap, ..subtile });
    });
}

/// The last vector of a peeled row. Its first segments hold the start of the row, which the tiles
/// have skipped, and its other segments the end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wrap {
    /// The segments that were skipped, at least one.
    pub head: u32,
    /// The elements in the row.
    pub row_len: u32,
}

impl Wrap {
    /// The address of each segment of the vector of `bytes` that would start at `position`.
    pub fn segments(
        self,
        b: &mut Builder,
        view: View,
        position: [u32; 2],
        bytes: u32,
    ) -> Vec<Address> {
        let (offset, tail) = (view.offset(b, position), bytes / SEGMENT - self.head);
        let row_bytes = i64::from(self.row_len) * i64::from(view.element.bytes());
        let row_start = offset + tail * SEGMENT - row_bytes;
        let run = |start: Int, count: u32| (0..count).map(move |index| start + index * SEGMENT);
        let offsets = run(row_start, self.head).chain(run(offset, tail));
        offsets.map(|offset| b.address(view.base, offset)).collect()
    }
}
