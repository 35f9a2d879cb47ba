//! For one tile: the packing and blocks that the caches ask for, and an estimate of the cycles.

use crate::{
    Config, Hoist, LoopOrder, Packing, Problem, Remainder, Swizzle, Target, TileOrder,
    plan::{Lanes, Side},
};

/// Cycles from one multiply-add to the next on the same accumulator.
const LATENCY: f64 = 4.0;

/// Multiply-adds, and loads, that start in a cycle.
const PORTS: f64 = 2.0;

/// Cycles that a tile costs beside its inner loop and its stores.
const TILE_OVERHEAD: f64 = 6.0;

/// How many rows of a matrix in memory the hardware's prefetchers follow at once.
const STREAMS: u64 = 16;

/// About what memory delivers within its own latency, twice over.
const PREFETCH_BYTES: u64 = 3072;

pub(super) struct Guess<'a> {
    problem: &'a Problem,
    target: &'a Target,
    lanes: Lanes,
    pub config: Config,
}

impl<'a> Guess<'a> {
    /// `config` has the tile and the way it fills vectors.
    pub fn new(problem: &'a Problem, target: &'a Target, lanes: Lanes, config: Config) -> Self {
        let mut guess = Self { problem, target, lanes, config };
        let packing =
            Side::BOTH.map(|side| if guess.packs(side) { Packing::Block } else { Packing::None });
        [guess.config.pack_a, guess.config.pack_b] = packing;
        guess.config.unroll_k = match problem.k.fixed().map(|k| k.div_ceil(lanes.group().into())) {
            Some(steps @ ..=16) => steps as u32,
            _ => (4 / lanes.fold).max(2),
        };
        if guess.tiles(Side::A) > 4 {
            guess.config.hoist = Hoist::All;
        }
        if packing[Side::A] == Packing::None && !problem.m.is_dynamic() && !lanes.spans(Side::A) {
            guess.config.remainder_m = Remainder::Balance;
        }
        if guess.bytes(Side::A) + guess.bytes(Side::B) > target.caches.l1 {
            guess.block();
        }
        if problem.const_b && guess.bytes(Side::B) > target.caches.l2 {
            guess.stream_weights();
        }
        guess
    }

    fn size(&self, side: Side) -> u64 {
        side.size(self.problem).largest()
    }

    fn tile(&self, side: Side) -> u64 {
        side.settings(&self.config).tile.into()
    }

    fn tiles(&self, side: Side) -> u64 {
        self.size(side).div_ceil(self.tile(side))
    }

    /// The bytes of an operand as the inner loop takes it.
    fn bytes(&self, side: Side) -> u64 {
        self.size(side) * self.problem.k.largest() * u64::from(self.lanes.input(side).bytes())
    }

    /// Whether a tile would read the operand in small pieces from far apart.
    fn is_scattered(&self, side: Side) -> bool {
        let is_prepacked = side == Side::B && self.problem.const_b;
        !is_prepacked && !side.is_contiguous(self.problem, true) && self.tiles(side) > 2
    }

    /// Whether the call packs an operand: because it must, or because it is read many times.
    fn packs(&self, side: Side) -> bool {
        let (problem, lanes) = (self.problem, &self.lanes);
        let along_k = !lanes.spans(side);
        let must = side.settings(&self.config).swizzle != Swizzle::None
            || ((!along_k || lanes.group() > 1) && !side.is_contiguous(problem, along_k));
        let is_widened = problem.storage()[side as usize].element != lanes.input(side);
        let is_costly =
            is_widened || (self.is_scattered(side) && self.bytes(side) > self.target.caches.l1);
        (must || (is_costly && self.tiles(side.other()) > 3))
            && !(side == Side::B && problem.const_b)
    }

    /// A panel of B and a block of A share the second-level cache.
    fn block(&mut self) {
        let (caches, k) = (self.target.caches, self.problem.k.largest());
        let element = u64::from(self.lanes.mac.b.bytes());
        let streams =
            |side| self.is_scattered(side) && !self.packs(side) && self.bytes(side) > caches.l2;
        let depth = if self.problem.c_dtype().bytes() < 4 {
            k
        } else if Side::BOTH.into_iter().any(streams) {
            STREAMS.min(k)
        } else if Side::BOTH.into_iter().all(|side| self.tiles(side) > 1) {
            (caches.l2 / 8 / (self.tile(Side::B) * element)).max(256).min(k)
        } else {
            k
        };
        if depth < k {
            self.config.block_k = depth as u32;
            // Partial sums along M are transposed only once if they wait in scratch.
            self.config.pack_c = self.lanes.side == Side::A;
            if !self.problem.k.is_dynamic() {
                self.config.remainder_k = Remainder::Balance;
            }
        }
        let fitting = |cache: u64| (cache / 2 / (depth * element)).clamp(1, 1 << 20) as u32;
        self.config.block_m = fitting(caches.l2).max(self.config.tile_m);
        self.config.block_n = fitting(caches.l2.max(caches.l3 / 4)).max(self.config.tile_n);
        self.config.loop_order = LoopOrder::Nkm;
        self.config.tile_order =
            if self.bytes(Side::B) <= caches.l1 { TileOrder::Mn } else { TileOrder::Nm };
    }

    /// With few rows, the weights' latency is all that counts. With many, there is time to fetch
    /// a whole panel ahead.
    fn stream_weights(&mut self) {
        let granule = self.lanes.granule(Side::B);
        let line = self.tile(Side::B) * u64::from(self.lanes.mac.b.bytes());
        if self.tiles(Side::A) > 4 {
            self.config.prefetch_next = 1;
        } else if self.lanes.spans(Side::B) && self.config.tile_n >= 4 * granule {
            // Several streams bring more lines in flight than one does.
            self.config.panel_n = granule;
        } else {
            self.config.prefetch_b = (PREFETCH_BYTES / line).max(1).next_power_of_two() as u32;
        }
    }

    pub fn cycles(&self) -> f64 {
        let lanes = &self.lanes;
        let [rows, widths] = [lanes.side.other(), lanes.side].map(|side| self.runs(side));
        let shapes = rows.iter().flat_map(|&rows| widths.map(|widths| (rows, widths)));
        let tiles = shapes.map(|((down, rows), (across, width))| {
            down as f64 * across as f64 * self.tile_cycles(rows, width)
        });
        let packing = Side::BOTH.into_iter().filter(|&side| self.packs(side)).map(|side| {
            let transposes = lanes.spans(side) == side.has_rows_along_k(self.problem);
            // Bytes in a cycle.
            self.bytes(side) as f64 / if transposes { 10.0 } else { 16.0 }
        });
        tiles.chain(packing).sum()
    }

    /// The tiles along a side, as counts and sizes.
    fn runs(&self, side: Side) -> [(u64, u64); 2] {
        let (size, tile, tiles) = (self.size(side), self.tile(side), self.tiles(side));
        if side.settings(&self.config).remainder == Remainder::Balance {
            [(size % tiles, size / tiles + 1), (tiles - size % tiles, size / tiles)]
        } else {
            [(size / tile, tile), ((size % tile).min(1), size % tile)]
        }
    }

    fn tile_cycles(&self, rows: u64, width: u64) -> f64 {
        let lanes = &self.lanes;
        let (rows, vectors) =
            (rows as f64, width.div_ceil(lanes.granule(lanes.side).into()) as f64);
        let (sums, traits) = (rows * vectors, self.target.isa.traits());
        // A row that has a register loads a whole vector, for several steps at once.
        let keeps_rows =
            traits.multiplies_by_lane && lanes.fold == 1 && sums + rows < traits.registers.into();
        let (singles, wholes) = if keeps_rows {
            (0.0, vectors + rows / f64::from(lanes.count))
        } else {
            (rows, vectors)
        };
        let loads = singles + wholes;
        let steps = self.problem.k.largest().div_ceil(lanes.group().into()) as f64;
        // Even loads that have a free port cost cache bandwidth, whole vectors most.
        let traffic = 0.05 * singles + 0.1 * if lanes.is_dot { loads } else { wholes };
        let step = (sums / PORTS).max(loads / PORTS).max(LATENCY) + traffic;
        // Horizontal adds for each accumulator, and an odd store for each row.
        let folding = if lanes.fold > 1 { 2.5 * sums + 4.0 * rows } else { 0.0 };
        let results = rows * width.div_ceil(lanes.count.into()) as f64;
        // Results along M are transposed on their way to C.
        let stores = if lanes.side == Side::A { 6.0 * results + 20.0 } else { results };
        steps * step + folding + stores + TILE_OVERHEAD
    }
}
