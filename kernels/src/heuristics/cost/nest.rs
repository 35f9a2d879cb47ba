//! A plan's loops at the problem's largest sizes: how often each runs, and what it touches.
//!
//! The *outer* side is that of the outer loop over tiles. One of its micropanels meets all of those
//! in a block of the *inner* side.

use super::footprint::{Cache, Footprint, pitch_of};
use crate::{
    Target,
    operand::Operand,
    plan::{PackingMode, Plan, Side},
};

pub(in crate::heuristics) struct Nest<'a> {
    pub plan: &'a Plan<'a>,
    pub target: &'a Target,
    pub outer: Side,
    /// By side: the rows or columns in all, in a cache block, and in a tile.
    pub size: [u64; 2],
    pub block: [u64; 2],
    pub tile: [u64; 2],
    /// KC, or all of K.
    pub depth: u64,
    /// By side: the leading dimension in bytes.
    pitch: [u64; 2],
    c_pitch: u64,
}

impl<'a> Nest<'a> {
    pub fn new(plan: &'a Plan, target: &'a Target) -> Self {
        let problem = &*plan.problem;
        let size = plan.axes.map(|axis| axis.size.largest().max(1));
        let tile = Side::BOTH.map(|side| size[side].min(plan.axes[side].tile.into()));
        let block = Side::BOTH.map(|side| {
            plan.axes[side]
                .block
                .map_or(size[side], |it| size[side].min(u64::from(it) * tile[side]))
        });
        let [first, second] = plan.tile_loops();
        let outer = if size[first] == tile[first] { second } else { first };
        let k = problem.k.largest().max(1);
        let depth = plan.block_k.map_or(k, |depth| k.min(depth.into()));
        let pitch = Side::BOTH.map(|side| pitch_of(problem, side.operand(problem)));
        let c_pitch = pitch_of(problem, problem.c());
        Self { plan, target, outer, size, block, tile, depth, pitch, c_pitch }
    }

    pub fn k(&self) -> u64 {
        self.plan.problem.k.largest().max(1)
    }

    pub fn tiles(&self, side: Side) -> f64 {
        self.size[side].div_ceil(self.tile[side]) as f64
    }

    pub fn blocks(&self, side: Side) -> f64 {
        self.size[side].div_ceil(self.block[side]) as f64
    }

    pub fn k_blocks(&self) -> f64 {
        self.k().div_ceil(self.depth) as f64
    }

    /// The tiles that read one micropanel, within a block.
    pub fn readers(&self, side: Side) -> f64 {
        self.tiles(side.other()) / self.blocks(side.other())
    }

    pub fn mode(&self, side: Side) -> PackingMode {
        self.plan.inputs[side].mode
    }

    pub fn is_packed_in_call(&self, side: Side) -> bool {
        self.plan.inputs[side].is_packed_in_scratch()
    }

    pub fn has_packing_loop(&self, side: Side) -> bool {
        self.is_packed_in_call(side) && self.mode(side) != PackingMode::Fused
    }

    pub fn has_rows_along_k(&self, side: Side) -> bool {
        side.has_rows_along_k(&self.plan.problem)
    }

    /// Whether a tile reads a few bytes from each of many stored rows.
    pub fn is_strided(&self, side: Side) -> bool {
        !self.has_rows_along_k(side) && !self.given_panel(side).is_dense()
    }

    /// So many rows or columns and values of K of an operand, as the call receives it.
    pub fn given(&self, side: Side, [own, k]: [u64; 2]) -> Footprint {
        if self.mode(side) == PackingMode::Prepacked {
            return self.packed(side, [own, k]);
        }
        let element = u64::from(side.operand(&self.plan.problem).element.bytes());
        let [rows, columns] = if self.has_rows_along_k(side) { [own, k] } else { [k, own] };
        Footprint { rows, row_bytes: columns * element, pitch: self.pitch[side] }
    }

    /// The same, where the microkernel reads it.
    pub fn read(&self, side: Side, sizes: [u64; 2]) -> Footprint {
        if self.is_packed_in_call(side) {
            self.packed(side, sizes)
        } else {
            self.given(side, sizes)
        }
    }

    fn packed(&self, side: Side, [own, k]: [u64; 2]) -> Footprint {
        Footprint::dense((own * k).saturating_mul(self.plan.inputs[side].element.bytes().into()))
    }

    /// What one tile reads.
    pub fn panel(&self, side: Side) -> Footprint {
        self.dealt(side, self.read(side, [self.tile[side], self.depth]))
    }

    /// The same, before any packing in the call.
    pub fn given_panel(&self, side: Side) -> Footprint {
        self.dealt(side, self.given(side, [self.tile[side], self.depth]))
    }

    /// What the tiles of a block read.
    pub fn block(&self, side: Side) -> Footprint {
        let is_alone = self.plan.keeps_one_panel(side);
        self.read(side, [if is_alone { self.tile[side] } else { self.block[side] }, self.depth])
    }

    /// So many rows and columns of C.
    pub fn results(&self, [rows, columns]: [u64; 2]) -> Footprint {
        let element = u64::from(self.plan.problem.c_dtype().bytes());
        Footprint { rows, row_bytes: columns * element, pitch: self.c_pitch }
    }

    /// The rows of C that the tiles go through before they move along them.
    pub fn swept_results(&self) -> Footprint {
        let follows_rows = self.outer == Side::A || self.plan.packed_c.is_some();
        let rows = if follows_rows { self.tile } else { self.block };
        self.dealt(Side::A, self.results([rows[Side::A], self.tile[Side::B]]))
    }

    /// So many rows and columns of the sums, where those are kept between blocks of K.
    pub fn sums(&self, sizes: [u64; 2]) -> Footprint {
        let results = self.results(sizes);
        let packed = Footprint::dense(results.rows.saturating_mul(results.row_bytes));
        if self.plan.packed_c.is_some() { packed } else { results }
    }

    /// A tile's rows, which lie further apart if they are dealt cyclically.
    pub fn dealt(&self, side: Side, rows: Footprint) -> Footprint {
        let apart =
            if self.plan.axes[side].is_cyclic() { self.size[side] / self.tile[side] } else { 1 };
        Footprint { pitch: rows.pitch.saturating_mul(apart), ..rows }
    }

    /// The share of the operands that has left a cache by the time of the next call.
    pub fn evicted_between_calls(&self, cache: Cache) -> f64 {
        let problem = &*self.plan.problem;
        let members =
            |operand: Operand| if operand.is_shared() { 1 } else { problem.batch.largest() };
        let input = |side: Side| {
            let room = cache.room(self.given(side, [self.size[side], self.k()]));
            let copy =
                if self.is_packed_in_call(side) { cache.room(self.block(side)) } else { 0.0 };
            room * members(side.operand(problem)) as f64 + copy
        };
        let results = cache.room(self.results(self.size)) * members(problem.c()) as f64;
        cache.miss_rate_for(input(Side::A) + input(Side::B) + results)
    }

    /// The share of the operands that no cache holds when a call begins.
    pub fn share_from_memory(&self) -> f64 {
        if self.target.is_cold { 1.0 } else { self.evicted_between_calls(Cache::last(self.target)) }
    }

    /// The prefetch instructions of a tile, spread over its steps.
    pub fn prefetches_per_step(&self) -> f64 {
        let (plan, trips) = (self.plan, (self.depth / u64::from(self.plan.trip_k())) as f64);
        let of_input = |side: Side| {
            let panel = self.given_panel(side);
            let by_rows = if self.has_rows_along_k(side) { trips * panel.rows as f64 } else { 0.0 };
            let all = panel.lines().max(by_rows);
            let slice = (all / self.readers(side)).max(trips);
            f64::from(plan.next_panel() == Some(side)) * slice
                + f64::from(side.settings(&plan.config).prefetch > 0) * all
        };
        let results = self.sums(self.tile).lines() + self.tile[Side::A] as f64;
        let per_tile =
            of_input(Side::A) + of_input(Side::B) + f64::from(plan.config.prefetch_c) * results;
        per_tile / self.depth.div_ceil(plan.lanes.k_per_step().into()) as f64
    }

    /// About the bytes of the packed operands. A packed C spans all loops inside that over K.
    pub fn scratch_bytes(&self) -> f64 {
        let plan = self.plan;
        let inputs = Side::BOTH.into_iter().filter(|&side| self.is_packed_in_call(side));
        let open = &plan.loops[..plan.result_level()];
        let spans = Side::BOTH
            .map(|it| if open.contains(&it.dim()) { self.block[it] } else { self.size[it] });
        let results = plan.packed_c.as_ref().map(|_| self.sums(spans));
        inputs.map(|side| self.block(side)).chain(results).map(|it| it.row_bytes as f64).sum()
    }

    /// Whether other work evicts an input between calls.
    pub fn is_cold(&self, side: Side) -> bool {
        self.target.is_cold && (side == Side::B || !self.plan.problem.const_b)
    }
}
