//! Plans M or N: its register tile (MR or NR), its cache block (MC or NC), its parts, and its
//! remainder.
//!
//! Blocks and parts hold whole tiles. For a static size, blocks are evened out so that the last is
//! not a sliver.

use super::{Illegal, LaneLayout, Side, illegal::require};
use crate::{Config, Problem, Remainder, Size};

/// How one of M and N is cut.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AxisPlan {
    /// Without the fringe.
    pub size: Size,
    /// The elements after the last whole vector, if they have a plan of their own.
    pub fringe: u32,
    /// MR or NR, in elements.
    pub tile: u32,
    /// How many of its elements share a vector: 1 unless it runs along the lanes.
    pub per_vector: u32,
    /// `Peel` wherever the choice makes no difference.
    pub remainder: Remainder,
    /// MC or NC in tiles, if there can be several blocks.
    pub block: Option<u32>,
    pub parts: u32,
    /// If the rows are dealt to the tiles in turn, as in a block-cyclic distribution: how many
    /// adjacent ones, a *strip*, are dealt at a time. Each run of equal tiles is dealt by itself.
    ///
    /// A tile's rows then continue those of the tile before, so a dense operand is read as a few
    /// long streams, not many short ones.
    pub cyclic_strip: Option<u32>,
}

impl AxisPlan {
    pub(super) fn new(
        problem: &Problem,
        config: &Config,
        lanes: &LaneLayout,
        side: Side,
        fringe: u32,
    ) -> Result<Self, Illegal> {
        let (size, settings) = (side.size(problem), side.settings(config));
        let fringe = if side == lanes.side { fringe } else { 0 };
        let size = size.fixed().map_or(size, |size| (size - u64::from(fringe)).into());
        let tile = settings.tile;
        let tiles = size.fixed().map(|size| size.div_ceil(tile.into()) as u32);
        let parts = tiles.map_or(settings.parts, |tiles| settings.parts.min(tiles));
        let block = (settings.block > 0).then(|| (settings.block / tile).max(1));
        let block = match tiles {
            Some(tiles) => block.and_then(|most| even_block(tiles.div_ceil(parts), most)),
            None => block,
        };
        require!(
            settings.remainder != Remainder::Balance || !size.is_dynamic(),
            [side.knobs().remainder],
            "{} is balance, which needs a static size",
            side.knobs().remainder
        );
        let matters = match settings.remainder {
            _ if !has_remainder(size, tile) => false,
            Remainder::Mask => {
                lanes.fills_lanes(side) && has_remainder(size, lanes.per_vector(side))
            }
            Remainder::Balance => size
                .fixed()
                .is_some_and(|size| is_worth_balancing(size, tile, lanes.per_vector(side))),
            _ => true,
        };
        let remainder = if matters { settings.remainder } else { Remainder::Peel };
        let per_vector = lanes.per_vector(side);
        Ok(Self { size, fringe, tile, per_vector, remainder, block, parts, cyclic_strip: None })
    }

    /// One block of tiles that are a single vector wide.
    pub(super) fn of_single_vectors(size: Size, tile: u32) -> Self {
        let (per_vector, remainder) = (tile, Remainder::Peel);
        Self {
            size,
            fringe: 0,
            tile,
            per_vector,
            remainder,
            block: None,
            parts: 1,
            cyclic_strip: None,
        }
    }

    /// An axis of `count` units that are never split, such as rows of pixels or groups. Each counts
    /// as a tile of `len` elements. `block` is in elements too.
    pub(super) fn of_units(count: u32, len: u32, block: u32, parts: u32) -> Self {
        let (size, parts) = (u64::from(count) * u64::from(len), parts.min(count));
        let most = (block > 0).then_some((block / len).max(1));
        let block = most.and_then(|most| even_block(count.div_ceil(parts), most));
        Self { block, parts, ..Self::of_single_vectors(size.into(), len) }
    }

    /// Where a tile starts, or the size if there is no such tile.
    pub fn start_of(&self, tile: u32) -> u32 {
        let (larger, small) = self.tile_sizes();
        let start =
            u64::from(tile) * u64::from(small) + u64::from(tile.min(larger) * self.per_vector);
        start.min(self.size.largest()) as u32
    }

    /// How many tiles at the start are one vector larger than the others, and the size of those
    /// others.
    pub fn tile_sizes(&self) -> (u32, u32) {
        self.balanced_runs().map_or((0, self.tile), |[(larger, _), (_, small), _]| (larger, small))
    }

    /// Whether rows can be dealt cyclically: that takes a static size, and a run of several equal
    /// tiles with more than one row each.
    pub(super) fn has_run_of_tiles(&self) -> bool {
        let whole = self.size.fixed().map_or(0, |size| size as u32 / self.tile);
        let runs = self.balanced_runs().unwrap_or([(whole, self.tile); 3]);
        runs.into_iter().any(|(count, size)| count > 1 && size > 1)
    }

    pub fn is_cyclic(&self) -> bool {
        self.cyclic_strip.is_some()
    }

    pub fn has_remainder(&self) -> bool {
        has_remainder(self.size, self.tile)
    }

    pub fn is_one_tile(&self) -> bool {
        self.size.fixed().is_some_and(|size| size <= self.tile.into())
    }

    /// For a dynamic size, at the upper end of its range.
    pub fn tile_count(&self) -> u32 {
        (self.size.largest() as u32).div_ceil(self.tile)
    }

    /// For a dynamic size, at the upper end of its range.
    pub fn most_tiles_in_a_block(&self) -> u32 {
        let per_part = self.tile_count().div_ceil(self.parts).max(1);
        self.block.map_or(per_part, |block| block.min(per_part))
    }

    /// With `balance`, the tiles as three runs of `(count, size)`: the larger ones, those that are
    /// one vector smaller, and a last one that ends within a vector. A count may be 0.
    pub fn balanced_runs(&self) -> Option<[(u32, u32); 3]> {
        let size = self.size.fixed().filter(|_| self.remainder == Remainder::Balance)? as u32;
        let (tiles, vectors) = (size.div_ceil(self.tile), size.div_ceil(self.per_vector));
        let (small, larger) = (vectors / tiles * self.per_vector, vectors % tiles);
        let trimmed = u32::from(!size.is_multiple_of(self.per_vector));
        let last = small - (vectors * self.per_vector - size);
        Some([
            (larger, small + self.per_vector),
            (tiles - larger - trimmed, small),
            (trimmed, last),
        ])
    }
}

/// Whether there are several tiles, and the last is more than one vector short.
fn is_worth_balancing(size: u64, tile: u32, per_vector: u32) -> bool {
    let (tile, per_vector) = (u64::from(tile), u64::from(per_vector));
    size > tile && size.next_multiple_of(tile) - size.next_multiple_of(per_vector) > per_vector
}

/// Whether `step` may fail to divide the size.
pub(crate) fn has_remainder(size: Size, step: u32) -> bool {
    step > 1 && size.fixed().is_none_or(|size| !size.is_multiple_of(step.into()))
}

/// The size that cuts `total` into the fewest near-equal blocks of at most `most`; `None` if one
/// block would do.
pub(crate) fn even_block(total: u32, most: u32) -> Option<u32> {
    (total > most).then(|| total.div_ceil(total.div_ceil(most)))
}
