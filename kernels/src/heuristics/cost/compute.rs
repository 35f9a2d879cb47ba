//! The cycles of the tiles and the packing loops, if all data is in the first-level cache.
//!
//! A K step takes as long as the slowest of its multiply-adds, its loads, and one multiply-add's
//! latency. This needs no plan, so it can rank every tile.

use super::{constants::*, footprint::pitch_of, overlap};
use crate::{
    Config, Packing, Problem, Remainder, Target,
    core_model::Core,
    ir::{CACHE_LINE, SEGMENT},
    plan::{Arithmetic, LaneLayout, Plan, Side},
};

/// Transposing works on at most so many bytes at a time.
const TRANSPOSED_BYTES: u32 = 32;

/// The cycles for one vector of products, with so many other vector operations beside it.
pub(in crate::heuristics) fn product_cycles(
    core: &Core,
    arithmetic: Arithmetic,
    bytes: u32,
    others: f64,
) -> f64 {
    let [multiplications, operations] = arithmetic.operations().map(f64::from);
    let ports =
        if arithmetic.mac.sum.is_float() { core.multiply_adds } else { core.integer_multiplies };
    (multiplications / ports.rate(bytes)).max(operation_cycles(core, bytes, operations + others))
}

/// The cycles for so many vector operations of any kind.
pub(in crate::heuristics) fn operation_cycles(core: &Core, bytes: u32, count: f64) -> f64 {
    count / (VECTOR_PORTS_PER_MULTIPLIER * core.multiply_adds.rate(bytes))
}

/// The whole tiles and the remainder, as two runs of `(count, size)`.
pub(in crate::heuristics) fn peeled_runs(size: u64, tile: u64) -> [(u64, u64); 2] {
    [(size / tile, tile), ((size % tile).min(1), size % tile)]
}

/// The tiles of one batch member.
pub(in crate::heuristics) struct Tiles<'a> {
    pub problem: &'a Problem,
    pub target: &'a Target,
    pub config: &'a Config,
    pub lanes: LaneLayout,
    /// C is stored `[n,m]`.
    pub has_transposed_c: bool,
    /// The rows or columns that are left to a fringe.
    pub fringe: u32,
    pub k_blocks: f64,
    /// In each step.
    pub prefetches: f64,
}

impl<'a> Tiles<'a> {
    /// The tiles of a plan, with K as one block and no prefetches.
    pub fn of(plan: &'a Plan, target: &'a Target) -> Self {
        Self {
            problem: &plan.problem,
            target,
            config: &plan.config,
            lanes: plan.lanes,
            has_transposed_c: plan.has_transposed_c,
            fringe: plan.axes[plan.lanes.side].fringe,
            k_blocks: 1.0,
            prefetches: 0.0,
        }
    }

    pub fn cycles(&self) -> f64 {
        let [rows, widths] = [self.lanes.side.other(), self.lanes.side].map(|side| self.runs(side));
        let shapes = rows.iter().flat_map(|&rows| widths.map(|widths| (rows, widths)));
        let (steps, splits) = (self.steps(), Side::BOTH.map(|side| self.split_share(side)));
        let of_shape = |((down, rows), (across, width)): ((u64, u64), (u64, u64))| {
            let tile =
                || steps * self.step(rows as f64, width, splits) + self.output(rows as f64, width);
            if down * across > 0 { (down * across) as f64 * tile() } else { 0.0 }
        };
        // The sums of B's columns are one more row.
        let sums = widths.map(|widths| ((self.lanes.offsets_a(self.problem).into(), 1), widths));
        shapes.chain(sums).map(of_shape).sum::<f64>() + self.fringe_cycles()
    }

    /// For packing all of an operand once, in a loop of its own.
    pub fn packing_cycles(&self, side: Side) -> f64 {
        let (element, tile) = (self.lanes.input(side).bytes(), side.settings(self.config).tile);
        let adjacent = match side.has_rows_along_k(self.problem) {
            true => self.config.tile_k,
            false if self.config.tile_k > 1 => 1,
            false => tile,
        };
        let per_byte = match (adjacent * element).min(self.lanes.bytes()) {
            unit @ SEGMENT.. => COPY_CYCLES / f64::from(1 << unit.ilog2()),
            unit => TRANSPOSE_CYCLES / f64::from((tile * unit).min(TRANSPOSED_BYTES)),
        };
        let bytes = self.size(side) as f64 * self.problem.k.largest() as f64 * f64::from(element);
        bytes * per_byte + self.k_blocks * PACKING_OVERHEAD
    }

    fn size(&self, side: Side) -> u64 {
        let fringe = if side == self.lanes.side { self.fringe } else { 0 };
        side.size(self.problem).largest() - u64::from(fringe)
    }

    /// The tiles along a side, as two runs of `(count, size)`.
    fn runs(&self, side: Side) -> [(u64, u64); 2] {
        let settings = side.settings(self.config);
        let (size, tile) = (self.size(side), u64::from(settings.tile));
        if settings.remainder != Remainder::Balance {
            return peeled_runs(size, tile);
        }
        let (tiles, per_vector) = (size.div_ceil(tile).max(1), self.lanes.per_vector(side).into());
        let vectors = size.div_ceil(per_vector);
        let (larger, small) = (vectors % tiles, vectors / tiles * per_vector);
        [(larger, small + per_vector), (tiles - larger, small)]
    }

    /// A last, partial step loads its values in pieces.
    fn steps(&self) -> f64 {
        let (k, depth) = (self.problem.k.largest(), u64::from(self.lanes.k_per_step()));
        (k / depth + u64::from((k % depth).count_ones())) as f64
    }

    /// The share of a side's loads that straddle two cache lines, because its stored rows are not
    /// whole vectors apart.
    fn split_share(&self, side: Side) -> f64 {
        let (operand, vector) = (side.operand(self.problem), self.lanes.bytes());
        let [_, rows, _] = operand.shape(self.problem.largest_sizes().to_array());
        let is_split = (self.lanes.is_dot || side == self.lanes.side)
            && side.settings(self.config).pack == Packing::None
            && !operand.is_constant
            && rows > 1
            && !pitch_of(self.problem, operand).is_multiple_of(vector.into());
        f64::from(is_split) * f64::from(vector) / f64::from(CACHE_LINE)
    }

    /// Of a tile with so many rows and lanes.
    fn step(&self, rows: f64, width: u64, splits: [f64; 2]) -> f64 {
        let (lanes, core) = (&self.lanes, &self.target.core);
        let vectors = width.div_ceil(lanes.per_vector(lanes.side).into()) as f64;
        let lane_loads = vectors * (1.0 + splits[lanes.side]);
        let row_loads = self.row_loads(rows, vectors) * (1.0 + splits[lanes.side.other()]);
        let loading = (row_loads + lane_loads + PREFETCH_LOADS * self.prefetches)
            / core.loads.rate(lanes.bytes());
        let latency = if lanes.mac.fused { f64::from(core.latency) } else { 1.0 };
        let waiting = latency / f64::from(self.config.accumulators);
        let busy = overlap(rows * self.multiply_add_cycles(width), loading, PORT_FRICTION);
        // Even vector loads that find a free port take cache bandwidth.
        let wide_loads = lane_loads + if lanes.is_dot { row_loads } else { 0.0 };
        overlap(busy, waiting, LATENCY_FRICTION) + WIDE_LOAD_CYCLES * (wide_loads + self.prefetches)
    }

    /// For one row. Its last vector may be a narrow one, which some cores take faster.
    fn multiply_add_cycles(&self, width: u64) -> f64 {
        let (bytes, per_vector) = (self.lanes.bytes(), self.lanes.per_vector(self.lanes.side));
        let (whole, left) = ((width as u32 - 1) / per_vector, (width as u32 - 1) % per_vector + 1);
        let last = (left * bytes / per_vector).next_power_of_two().max(SEGMENT);
        let arithmetic = Arithmetic::new(self.problem, self.lanes.mac, self.config.split_sums);
        let cycles = |bytes| product_cycles(&self.target.core, arithmetic, bytes, 0.0);
        f64::from(whole) * cycles(bytes) + cycles(last)
    }

    /// When multiplying by lane, a row with its own register loads one vector for several steps.
    fn row_loads(&self, rows: f64, vectors: f64) -> f64 {
        let capabilities = self.target.isa.capabilities();
        let keeps_rows = capabilities.multiplies_by_lane
            && self.lanes.per_sum == 1
            && rows * (vectors + 1.0) < capabilities.registers.into();
        if keeps_rows { rows / f64::from(self.lanes.count) } else { rows }
    }

    /// Summing the sets and the lanes of a tile, and storing it, for all blocks of K.
    fn output(&self, rows: f64, width: u64) -> f64 {
        let lanes = &self.lanes;
        let sums = rows * width.div_ceil(lanes.per_vector(lanes.side).into()) as f64;
        let results = rows * width.div_ceil(lanes.count.into()) as f64;
        let lane_sums = match lanes.per_sum {
            1 => 0.0,
            _ if lanes.is_dot => DOT_SUM_CYCLES * sums,
            per_sum => PAIR_SUM_CYCLES * (sums - results + f64::from(per_sum.ilog2()) * results),
        };
        let sets = f64::from(self.config.accumulators - 1) * sums;
        // A row of less than a vector is stored in pieces of a power of two of lanes.
        let stores =
            if width < lanes.count.into() { rows * f64::from(width.count_ones()) } else { results };
        let accesses = 2.0 * self.k_blocks - 1.0;
        self.k_blocks * (lane_sums + sets + ROW_CYCLES * rows + TILE_OVERHEAD)
            + accesses * STORE_CYCLES * stores
            + (self.k_blocks - 1.0) * K_BLOCK_OVERHEAD
            + if self.config.pack_c { 1.0 } else { accesses } * self.staging(rows, width, results)
    }

    /// Results go through a buffer if their lanes are not adjacent in C.
    fn staging(&self, rows: f64, width: u64, results: f64) -> f64 {
        let squares = (self.lanes.bytes().div_ceil(TRANSPOSED_BYTES)).pow(2);
        match (self.lanes.side == Side::A) != self.has_transposed_c {
            _ if self.config.cyclic_n => SCATTER_CYCLES * rows * width as f64 + STAGING_OVERHEAD,
            true => TRANSPOSED_STORE_CYCLES * f64::from(squares) * results + STAGING_OVERHEAD,
            false => 0.0,
        }
    }

    /// Gathering the fringe, and a load for each of its multiply-adds.
    fn fringe_cycles(&self) -> f64 {
        if self.fringe == 0 {
            return 0.0;
        }
        let (k, width) = (self.problem.k.largest(), self.fringe.next_power_of_two());
        let per_sum = self.lanes.count / width;
        let steps = k.div_ceil(per_sum.into()) as f64;
        let summing =
            if width == 1 { DOT_SUM_CYCLES } else { PAIR_SUM_CYCLES * f64::from(per_sum.ilog2()) };
        let stepping = FRINGE_STEP_LOADS / self.target.core.loads.rate(self.lanes.bytes());
        let per_row = steps * stepping + self.k_blocks * (summing + ROW_CYCLES + STORE_CYCLES);
        k as f64 + PACKING_OVERHEAD + self.size(self.lanes.side.other()) as f64 * per_row
    }
}
