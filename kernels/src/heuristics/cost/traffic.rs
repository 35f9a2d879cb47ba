//! Counts the cache lines that one batch member misses in a level of cache.
//!
//! Each reuse of a line misses if what the loops touch in between has no room beside it.

use super::{footprint::Cache, nest::Nest};
use crate::plan::{PackingMode, Side};

/// All counts are cache lines, and the pairs are by side.
pub(super) struct Traffic {
    /// Of an input as the call receives it, when the packing or the first tile fetches it.
    pub fetched: [f64; 2],
    /// Of an input, packed or not, that the tiles fetch once more.
    pub refetched: [f64; 2],
    pub results: f64,
}

impl Traffic {
    pub fn of(nest: &Nest, cache: Cache) -> Self {
        let misses = Misses::new(nest, cache);
        Self {
            fetched: Side::BOTH.map(|side| misses.fetched(side)),
            refetched: Side::BOTH.map(|side| misses.refetched(side)),
            results: misses.results(),
        }
    }
}

/// The miss rates of a line that comes up again after so long.
struct Misses<'a> {
    nest: &'a Nest<'a>,
    cache: Cache,
    after_a_tile: f64,
    /// After one trip of the outer loop over tiles.
    after_a_sweep: f64,
    after_a_block: f64,
    after_a_call: f64,
}

impl<'a> Misses<'a> {
    fn new(nest: &'a Nest, cache: Cache) -> Self {
        let (outer, inner) = (nest.outer, nest.outer.other());
        let mut swept = nest.block;
        swept[outer] = nest.tile[outer];
        let after_a_call = nest.evicted_between_calls(cache);
        let sweep = [nest.panel(outer), nest.block(inner), nest.sums(swept)];
        let block = [
            nest.read(outer, [nest.block[outer], nest.depth]),
            nest.block(inner),
            nest.sums(nest.block),
        ];
        Self {
            after_a_tile: cache.miss_rate(&Side::BOTH.map(|side| nest.panel(side))),
            after_a_sweep: cache.miss_rate(&sweep),
            after_a_block: cache.miss_rate(&block),
            after_a_call,
            nest,
            cache,
        }
    }

    /// Neighbouring tiles of a side come one after the other, or with a sweep between them.
    fn between_neighbours(&self, side: Side) -> f64 {
        if side == self.nest.outer { self.after_a_sweep } else { self.after_a_tile }
    }

    fn fetched(&self, side: Side) -> f64 {
        let nest = self.nest;
        let first = if nest.is_cold(side) { 1.0 } else { self.after_a_call };
        let passes = first + (passes(nest, side) - 1.0) * self.after_a_block;
        let whole = nest.given(side, [nest.size[side], nest.k()]).lines();
        if matches!(nest.mode(side), PackingMode::Block | PackingMode::Whole) {
            return whole * passes;
        }
        // Narrow micropanels share lines, which may not last from one to the next.
        let panel = nest.given_panel(side);
        let shared = (panel.lines() * nest.tiles(side) * nest.k_blocks() - whole).max(0.0);
        let is_lost = self.between_neighbours(side).max(self.cache.miss_rate(&[panel]));
        whole * passes + shared * is_lost
    }

    fn refetched(&self, side: Side) -> f64 {
        let (nest, other) = (self.nest, side.other());
        let whole = nest.read(side, [nest.size[side], nest.k()]).lines();
        let by_panels = nest.panel(side).lines() * nest.tiles(side) * nest.k_blocks();
        let rereads = nest.tiles(other) - nest.blocks(other);
        let by_tiles = if side == nest.outer {
            by_panels * self.after_a_tile
        } else {
            (whole + (by_panels - whole).max(0.0) * self.after_a_tile) * self.after_a_sweep
        };
        // A packed block is written out, and read back.
        let is_copied = nest.is_packed_in_call(side) && !nest.plan.keeps_one_panel(side);
        let copy = if is_copied {
            2.0 * whole * self.cache.miss_rate(&[nest.block(side); 2])
        } else {
            0.0
        };
        let by_fringe =
            if nest.plan.axes[other].fringe > 0 { whole * self.after_a_block } else { 0.0 };
        rereads * by_tiles + copy * passes(nest, side) + by_fringe
    }

    fn results(&self) -> f64 {
        let nest = self.nest;
        let whole = nest.results(nest.size).lines();
        let by_tiles = nest.sums(nest.tile).lines() * nest.tiles(Side::A) * nest.tiles(Side::B);
        let shared = (by_tiles - whole).max(0.0) * self.between_neighbours(Side::B);
        let later = (nest.k_blocks() - 1.0) * self.after_a_block;
        let fringe = f64::from(nest.plan.axes[Side::B].fringe > 0) * nest.size[Side::A] as f64;
        whole * (self.after_a_call + later)
            + (shared + fringe * self.after_a_block) * nest.k_blocks()
    }
}

/// How often a call goes through an operand as it receives it.
pub(super) fn passes(nest: &Nest, side: Side) -> f64 {
    let (plan, other) = (nest.plan, side.other());
    match plan.packing_level(side) {
        Some(level) if !plan.loops[..level].contains(&other.dim()) => 1.0,
        None if nest.mode(side) == PackingMode::Panel && side != plan.tile_loops()[0] => {
            nest.tiles(other)
        }
        _ => nest.blocks(other),
    }
}

/// The loads that miss the first level because a single line of each row in a step overfills a set.
pub(super) fn thrashed_loads(nest: &Nest) -> f64 {
    let cache = Cache::first(nest.target);
    let is_exposed =
        |&side: &Side| nest.has_rows_along_k(side) && !nest.plan.inputs[side].is_padded();
    let exposed = || Side::BOTH.into_iter().filter(is_exposed);
    let room = |side: Side| cache.room(nest.dealt(side, nest.given(side, [nest.tile[side], 1])));
    let excess = exposed().map(room).sum::<f64>() / cache.bytes as f64 - 1.0;
    let steps = nest.k() as f64 / f64::from(nest.plan.lanes.k_per_step());
    let loads = |side: Side| nest.size[side] as f64 * steps * nest.tiles(side.other());
    excess.clamp(0.0, 1.0) * exposed().map(loads).sum::<f64>()
}
