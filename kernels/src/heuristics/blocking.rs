//! Completes a register tile to a whole config: the packing, cache blocks and prefetches that the
//! cache sizes call for.
//!
//! There are three regimes. Operands that fit the first-level cache need no blocks. A large strided
//! operand that is not packed beforehand is *streamed*, a few rows at a time. Anything else gets
//! the blocks of Goto and van de Geijn (2008).

use crate::{
    Config, Hoist, LoopOrder, Packing, Problem, Remainder, Swizzle, Target, TileOrder,
    plan::{LaneLayout, Side},
};

/// A K of at most so many steps is unrolled fully.
const STRAIGHT_STEPS: u64 = 32;

/// Rows that lie a multiple of this apart compete for a few sets of the first-level cache.
const ALIASING_BYTES: u64 = 1024;

/// Addresses that lie this far apart share a set of the first-level cache.
const CACHE_WAY_BYTES: u64 = 4096;

/// Rows up to this long end before the hardware's prefetchers have got ahead of them.
const SHORT_ROW_BYTES: u64 = 1024;

/// The prefetch distance: about twice what memory delivers during its own latency.
const PREFETCH_BYTES: u64 = 3072;

/// The most sequential streams to read side by side. One stream leaves memory idle, and more
/// streams than a cache has ways evict each other.
const MOST_STREAMS: u32 = 8;

/// Stored rows up to this long are as good as packed.
const NARROW_ROW_BYTES: u64 = 256;

/// The KC for fused packing. It is chosen only if all of the other operand fits one block of this
/// depth.
const FUSED_DEPTH: u64 = 256;

/// Widening the weights beforehand pays if more rows of tiles than this read them: while they are
/// cached, and where each call must fetch the wider ones from memory.
const WIDENING_READERS: u64 = 4;
const COLD_WIDENING_READERS: u64 = 16;

/// One register tile, with the config that suits it.
pub(super) struct TileModel<'a> {
    pub(super) problem: &'a Problem,
    pub(super) target: &'a Target,
    pub(super) lanes: LaneLayout,
    pub config: Config,
}

impl<'a> TileModel<'a> {
    /// `config` has the tile and its lane layout. This sets the other knobs.
    pub fn new(
        problem: &'a Problem,
        target: &'a Target,
        lanes: LaneLayout,
        config: Config,
    ) -> Self {
        let mut model = Self { problem, target, lanes, config };
        let packing = Side::BOTH.map(|side| model.packing(side));
        [model.config.pack_a, model.config.pack_b] = packing;
        model.config.unroll_k =
            match problem.k.fixed().map(|k| k.div_ceil(lanes.k_per_step().into())) {
                Some(steps @ ..=STRAIGHT_STEPS) => steps as u32,
                _ => (4 / lanes.per_sum).max(2),
            };
        if model.hoisting_pays() {
            model.config.hoist = Hoist::All;
        }
        if packing[Side::A] == Packing::None
            && !problem.m.is_dynamic()
            && !lanes.fills_lanes(Side::A)
        {
            model.config.remainder_m = Remainder::Balance;
        }
        match model.streamed_side() {
            Some(side) => model.stream(side),
            None if model.bytes(Side::A) + model.bytes(Side::B) > target.caches.l1 => model.block(),
            None => {}
        }
        if problem.const_b && (target.is_cold || model.bytes(Side::B) > target.caches.l2) {
            model.stream_weights();
        }
        model
    }

    pub(super) fn size(&self, side: Side) -> u64 {
        side.size(self.problem).largest()
    }

    pub(super) fn tile(&self, side: Side) -> u64 {
        side.settings(&self.config).tile.into()
    }

    pub(super) fn tiles(&self, side: Side) -> u64 {
        self.size(side).div_ceil(self.tile(side))
    }

    /// The bytes of one batch member of an operand, in the type that the microkernel reads.
    pub(super) fn bytes(&self, side: Side) -> u64 {
        self.size(side) * self.problem.k.largest() * self.element_bytes(side)
    }

    fn element_bytes(&self, side: Side) -> u64 {
        self.lanes.input(side).bytes().into()
    }

    /// Whether the operand is cold or, over the whole batch, too large for the second-level cache.
    fn is_uncached(&self, side: Side) -> bool {
        let is_cold = self.target.is_cold && (side == Side::B || !self.problem.const_b);
        let bytes = self.bytes(side).saturating_mul(self.problem.batch.largest());
        is_cold || bytes > self.target.caches.l2
    }

    /// With cold weights, the fewest rows of a range decide, since their time is that of reading.
    fn hoisting_pays(&self) -> bool {
        match self.target.is_cold {
            true => self.problem.m.smallest().div_ceil(self.tile(Side::A)) > COLD_WIDENING_READERS,
            false => self.tiles(Side::A) > WIDENING_READERS,
        }
    }

    fn is_prepacked(&self, side: Side) -> bool {
        side == Side::B && self.problem.const_b
    }

    /// Whether a tile would read a few bytes from each of many rows, of an operand that is too
    /// large for the first-level cache.
    fn is_strided(&self, side: Side) -> bool {
        !self.is_prepacked(side)
            && !side.is_contiguous(self.problem, true)
            && self.tiles(side) > 1
            && self.bytes(side) > self.target.caches.l1
    }

    /// The leading dimension, in bytes.
    fn row_bytes(&self, side: Side) -> u64 {
        let operand = side.operand(self.problem);
        let [.., columns] = operand.shape(self.problem.largest_sizes().to_array());
        operand.ld.unwrap_or(columns) * u64::from(operand.element.bytes())
    }

    fn has_aliasing_rows(&self, side: Side) -> bool {
        self.row_bytes(side).is_multiple_of(ALIASING_BYTES)
    }

    /// Whether a tile reads so many stored rows side by side that they evict each other.
    pub(super) fn thrashes(&self, side: Side) -> bool {
        let is_in_place =
            !self.is_prepacked(side) && side.settings(&self.config).pack == Packing::None;
        let sets =
            CACHE_WAY_BYTES >> self.row_bytes(side).trailing_zeros().min(CACHE_WAY_BYTES.ilog2());
        is_in_place
            && side.has_rows_along_k(self.problem)
            && self.tile(side) > u64::from(MOST_STREAMS) * sets
    }

    /// Whether a single row of wide tiles reads uncached weights as one stream, which leaves memory
    /// idle.
    pub(super) fn has_one_weight_stream(&self) -> bool {
        let is_wide = self.config.tile_n > MOST_STREAMS * self.lanes.per_vector(Side::B);
        self.problem.const_b
            && self.is_uncached(Side::B)
            && self.tiles(Side::A) == 1
            && is_wide
            && self.config.panel_n == 0
    }

    /// Whether both operands have such short rows that a shallow block of K is a small, nearly
    /// contiguous piece of each.
    fn are_both_narrow(&self) -> bool {
        let is_narrow = |side| self.is_strided(side) && self.row_bytes(side) <= NARROW_ROW_BYTES;
        Side::BOTH.into_iter().all(is_narrow)
    }

    /// An operand is packed if the microkernel cannot read it in place, or if enough tiles read it
    /// to repay the copy.
    fn packing(&self, side: Side) -> Packing {
        let (problem, lanes, readers) = (self.problem, &self.lanes, self.tiles(side.other()));
        let along_k = !lanes.fills_lanes(side);
        let must = side.settings(&self.config).swizzle != Swizzle::None
            || ((!along_k || lanes.k_per_step() > 1) && !side.is_contiguous(problem, along_k));
        let is_widened = side.operand(problem).element != lanes.input(side);
        let is_strided = self.is_strided(side) && !self.are_both_narrow();
        let pays = ((is_widened || is_strided) && readers > 3)
            || (is_strided && readers > 1 && self.has_aliasing_rows(side));
        let other_block = self.size(side.other()) * FUSED_DEPTH * self.element_bytes(side.other());
        let can_fuse =
            !along_k && self.config.tile_k == 1 && other_block <= self.target.caches.l2 / 2;
        match (must, pays) {
            _ if self.is_prepacked(side) => Packing::None,
            (false, false) => Packing::None,
            (false, true) if can_fuse && is_strided => Packing::Fused,
            _ => Packing::Block,
        }
    }

    /// The larger strided operand that the microkernel itself fetches from memory, to read it in
    /// place or to pack it on the way.
    fn streamed_side(&self) -> Option<Side> {
        let streams = |&side: &Side| match side.settings(&self.config).pack {
            Packing::None => self.is_strided(side) && self.is_uncached(side),
            pack => pack == Packing::Fused,
        };
        Side::BOTH.into_iter().filter(streams).max_by_key(|&side| self.bytes(side))
    }

    /// Makes KC small, so that the tiles sweep along a few stored rows at a time, and prefetch
    /// ahead in each. The more tiles read a micropanel, the more time there is to fetch the next,
    /// so the deeper it may be.
    fn stream(&mut self, side: Side) {
        let (depth, ahead) = match self.tiles(side.other()) {
            _ if self.are_both_narrow() => (48, 0),
            1 if self.has_aliasing_rows(side) => (8, 4),
            1 => (16, 4),
            2 => (32, 2),
            3..=10 => (128, 1),
            _ => (FUSED_DEPTH, 1),
        };
        self.cut_k(depth);
        // A micropanel of the row side is narrower than a cache line, so it looks further ahead.
        self.config.prefetch_next =
            if self.lanes.fills_lanes(side) { ahead } else { (4 * ahead).min(4) };
        self.config.tile_order = [TileOrder::Mn, TileOrder::Nm][side];
    }

    /// Chooses KC so that a micropanel of B takes an eighth of the second-level cache, MC so that a
    /// block of A takes half of it, and NC for this core's share of the third level.
    fn block(&mut self) {
        let (caches, k) = (self.target.caches, self.problem.k.largest());
        let element = self.element_bytes(Side::B);
        let has_reuse = Side::BOTH.into_iter().all(|side| self.tiles(side) > 1);
        let wanted = (caches.l2 / 8 / (self.tile(Side::B) * element)).max(256);
        let depth = self.cut_k(if has_reuse { wanted } else { k });
        let fitting = |cache: u64| (cache / 2 / (depth * element)).clamp(1, 1 << 20) as u32;
        self.config.block_m = fitting(caches.l2).max(self.config.tile_m);
        self.config.block_n = fitting(caches.l2.max(caches.l3 / 4)).max(self.config.tile_n);
        self.config.loop_order = LoopOrder::Nkm;
        // With a shallow K the stores count most, and they should follow the rows of C.
        let follows_rows = self.bytes(Side::B) <= caches.l1 || k <= STRAIGHT_STEPS;
        self.config.tile_order = if follows_rows { TileOrder::Mn } else { TileOrder::Nm };

        let outer = if follows_rows { Side::A } else { Side::B };
        let is_packed =
            self.is_prepacked(outer) || outer.settings(&self.config).pack != Packing::None;
        let defeats_prefetcher = if is_packed { has_reuse } else { k * element <= SHORT_ROW_BYTES };
        self.config.prefetch_next = (self.is_uncached(outer) && defeats_prefetcher).into();
    }

    /// Sets KC to about this depth, if C's type can hold partial sums. Returns the depth in effect.
    fn cut_k(&mut self, depth: u64) -> u64 {
        let k = self.problem.k.largest();
        if depth >= k || self.problem.c_dtype().bytes() < 4 {
            return k;
        }
        self.config.block_k = depth as u32;
        self.config.unroll_k = self.config.unroll_k.min(4);
        self.config.loop_order = LoopOrder::Nkm;
        // Results along M must be transposed into C. In a packed C, that happens once, not for each
        // block.
        self.config.pack_c = self.lanes.side == Side::A;
        self.config.prefetch_c = depth >= FUSED_DEPTH;
        if !self.problem.k.is_dynamic() {
            self.config.remainder_k = Remainder::Balance;
        }
        depth
    }

    /// Hides the latency of weights that come from memory, for a single row of tiles: by several
    /// narrow panels as parallel streams, or else by prefetching. Several rows of tiles have time
    /// to prefetch a whole micropanel.
    fn stream_weights(&mut self) {
        if self.tiles(Side::A) > 1 {
            return;
        }
        let per_vector = self.lanes.per_vector(Side::B);
        let vectors = self.config.tile_n / per_vector;
        let streams = (2..=MOST_STREAMS).rev().find(|&streams| vectors.is_multiple_of(streams));
        match streams.filter(|_| self.lanes.fills_lanes(Side::B) && vectors >= 4) {
            Some(streams) => self.config.panel_n = self.config.tile_n / streams,
            None => {
                let step = self.tile(Side::B) * self.element_bytes(Side::B);
                self.config.prefetch_b = (PREFETCH_BYTES / step).max(1).next_power_of_two() as u32;
            }
        }
    }
}
