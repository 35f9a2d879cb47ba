//! One KC block of the summed dimension, and the loop along it.
//!
//! Every block but the last holds whole trips of each loop that walks it. So only the last has a
//! remainder, and that is a constant whenever K is static.

use super::{
    extent::{Extent, with_remainder},
    pointer_loop::PointerLoop,
    view::View,
};
use crate::ir::{Builder, Int};

/// The position of K among the two dimensions of a view of A or B.
pub(super) const K: usize = 1;

/// The block of K that the open loops have selected.
#[derive(Clone, Copy, Debug)]
pub(super) struct KBlock {
    /// The size of all of K.
    pub total: Int,
    /// KC, or `None` if K is a single block.
    block: Option<u32>,
    /// Counts blocks from 0, so it is positive if earlier blocks have left partial sums.
    pub index: Int,
    /// A condition for the builder: positive in the last block.
    pub is_last: Int,
}

impl KBlock {
    pub fn whole(total: Int) -> Self {
        Self { total, block: None, index: Int::ZERO, is_last: Int::ONE }
    }

    /// The loop over blocks of depth `block`. It runs once even if K is 0, since C must be written.
    pub fn for_each_block(
        self,
        b: &mut Builder,
        block: u32,
        mut body: impl FnMut(&mut Builder, Self),
    ) {
        let blocks = b.div_ceil(self.total, block);
        let blocks = b.max(blocks, Int::ONE);
        b.for_range("blocks of K", Int::ZERO, blocks, |b, index| {
            let is_last = b.sub(index, blocks) + 2;
            body(b, Self { block: Some(block), index, is_last, ..self });
        });
    }

    pub fn start(&self) -> Int {
        self.index * self.block.unwrap_or(0)
    }

    /// How many whole stretches of length `step` the block holds. `step` divides KC.
    pub fn steps(&self, b: &mut Builder, step: u32) -> Int {
        let total = b.div(self.total, step);
        let Some(block) = self.block else { return total };
        let left = b.sub(total, self.index * (block / step));
        b.min(left, (block / step).into())
    }

    /// For the last block: where its whole stretches of length `step` end, and what is left.
    pub fn remainder(&self, b: &mut Builder, step: u32) -> (Int, Self) {
        (self.steps(b, step) * step, Self::whole(b.rem(self.total, step)))
    }

    /// The loop along the block, which advances `views` from the block's start.
    ///
    /// `body` is emitted for a whole trip, and again for each shape of remainder. `trip` is a
    /// multiple of `tile`, and the extent of a remainder has room for whole tiles.
    pub fn walk(
        &self,
        b: &mut Builder,
        steps: [u32; 2],
        views: &[View],
        body: impl FnMut(&mut Builder, &[View], Extent),
    ) {
        self.walk_as(b, "trips along K", steps, views, body);
    }

    /// The same, under another label.
    pub fn walk_as(
        &self,
        b: &mut Builder,
        label: &'static str,
        [trip, tile]: [u32; 2],
        views: &[View],
        mut body: impl FnMut(&mut Builder, &[View], Extent),
    ) {
        let trips = PointerLoop { label, dim: K, step: trip, trips: self.steps(b, trip) };
        trips.emit(b, views, |b, views| body(b, views, Extent::exact(trip)));
        let tail = b.rem(self.total, trip);
        b.when("last block of K", self.is_last, |b| {
            let views = trips.after(b, views);
            if let Some(tail) = tail.constant().map(|tail| tail as u32) {
                let extent = Extent { valid: tail.into(), size: tail.next_multiple_of(tile) };
                return b.when("there is a rest", tail.into(), |b| body(b, &views, extent));
            }
            let tiles = PointerLoop {
                label: "tiles along K",
                dim: K,
                step: tile,
                trips: b.div(tail, tile),
            };
            tiles.emit(b, &views, |b, views| body(b, views, Extent::exact(tile)));
            with_remainder(b, self.total, tile, |b, valid| {
                let views = tiles.after(b, &views);
                body(b, &views, Extent { valid, size: tile });
            });
        });
    }
}
