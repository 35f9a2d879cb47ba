//! The stretch of K that a block covers, and the loop along it.

use super::{
    extent::{Extent, with_remainder},
    view::{PointerLoop, View},
};
use crate::ir::{Builder, Int};

/// The dimension of a view of A or B that is K.
pub(super) const K: usize = 1;

/// One block of K. Only the last can end within a trip, so with a static K its tail is static.
#[derive(Clone, Copy, Debug)]
pub(super) struct KBlock {
    pub total: Int,
    block: Option<u32>,
    /// Positive if earlier blocks have left partial sums.
    pub index: Int,
    /// Positive for the last block.
    pub is_last: Int,
}

impl KBlock {
    pub fn whole(total: Int) -> Self {
        Self { total, block: None, index: Int::ZERO, is_last: Int::ONE }
    }

    /// There is a block even if K is 0, since C must still be written.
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

    /// How many whole steps of this size the block has. The step divides a full block.
    pub fn steps(&self, b: &mut Builder, step: u32) -> Int {
        let total = b.div(self.total, step);
        let Some(block) = self.block else { return total };
        let left = b.sub(total, self.index * (block / step));
        b.min(left, (block / step).into())
    }

    /// Moves views, which are at the block's start, along K: in trips of `trip`, a multiple of
    /// `tile`, and then over the tail. The body gets each stretch, with room up to a whole tile.
    pub fn walk(
        &self,
        b: &mut Builder,
        [trip, tile]: [u32; 2],
        views: &[View],
        mut body: impl FnMut(&mut Builder, &[View], Extent),
    ) {
        let trips =
            PointerLoop { label: "trips along K", dim: K, step: trip, trips: self.steps(b, trip) };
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
