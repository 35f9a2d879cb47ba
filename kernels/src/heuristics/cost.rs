//! Estimates the cycles of a call, only well enough to rank register tiles.
//!
//! A K step takes as long as the slowest of its multiply-adds, its loads, and one multiply-add's
//! latency. The other constants are rough figures for a recent core, not those of any one CPU.

use super::blocking::TileModel;
use crate::{Packing, Remainder, plan::Side};

/// Cycles from one multiply-add to the next on the same accumulator.
const LATENCY: f64 = 4.0;

/// How many multiply-adds can start in a cycle, and how many loads.
const PORTS: f64 = 2.0;

/// Cycles that a tile costs beside its inner loop and its stores.
const TILE_OVERHEAD: f64 = 6.0;

/// The slowdown of tiles that wait for memory.
const STALL_FACTOR: f64 = 1.6;

impl TileModel<'_> {
    pub fn cycles(&self) -> f64 {
        let lanes = &self.lanes;
        let [rows, widths] = [lanes.side.other(), lanes.side].map(|side| self.runs(side));
        let shapes = rows.iter().flat_map(|&rows| widths.map(|widths| (rows, widths)));
        let tiles = shapes.map(|((down, rows), (across, width))| {
            down as f64 * across as f64 * self.tile_cycles(rows, width)
        });
        let stalls =
            self.has_one_weight_stream() || Side::BOTH.into_iter().any(|side| self.thrashes(side));
        let packing = Side::BOTH.map(|side| self.packing_cycles(side));
        tiles.sum::<f64>() * if stalls { STALL_FACTOR } else { 1.0 } + packing.iter().sum::<f64>()
    }

    fn packing_cycles(&self, side: Side) -> f64 {
        let transposes = self.lanes.fills_lanes(side) == side.has_rows_along_k(self.problem);
        let bytes_in_a_cycle = match side.settings(&self.config).pack {
            Packing::None => return 0.0,
            Packing::Fused => 32.0,
            _ if transposes => 10.0,
            _ => 16.0,
        };
        self.bytes(side) as f64 / bytes_in_a_cycle
    }

    /// The tiles along a side, as two runs of `(count, size)`.
    fn runs(&self, side: Side) -> [(u64, u64); 2] {
        let (size, tile, tiles) = (self.size(side), self.tile(side), self.tiles(side));
        if side.settings(&self.config).remainder == Remainder::Balance {
            [(size % tiles, size / tiles + 1), (tiles - size % tiles, size / tiles)]
        } else {
            [(size / tile, tile), ((size % tile).min(1), size % tile)]
        }
    }

    /// For one tile of so many rows and lanes, over all of K.
    fn tile_cycles(&self, rows: u64, width: u64) -> f64 {
        let lanes = &self.lanes;
        let (rows, vectors) =
            (rows as f64, width.div_ceil(lanes.per_vector(lanes.side).into()) as f64);
        let (sums, capabilities) = (rows * vectors, self.target.isa.capabilities());
        // When multiplying by lane, a row with its own register loads one vector for several steps.
        let keeps_rows = capabilities.multiplies_by_lane
            && lanes.per_sum == 1
            && sums + rows < capabilities.registers.into();
        let (broadcasts, vector_loads) = if keeps_rows {
            (0.0, vectors + rows / f64::from(lanes.count))
        } else {
            (rows, vectors)
        };
        let loads = broadcasts + vector_loads;
        let steps = self.problem.k.largest().div_ceil(lanes.k_per_step().into()) as f64;
        // Even loads that find a free port cost cache bandwidth, whole vectors more than
        // broadcasts.
        let traffic = 0.05 * broadcasts + 0.1 * if lanes.is_dot { loads } else { vector_loads };
        let step = (sums / PORTS).max(loads / PORTS).max(LATENCY) + traffic;
        // Summing lanes takes horizontal adds for each accumulator, and a partial store for each
        // row.
        let lane_sums = if lanes.per_sum > 1 { 2.5 * sums + 4.0 * rows } else { 0.0 };
        let results = rows * width.div_ceil(lanes.count.into()) as f64;
        // Results along M are transposed on their way to C, at most eight lanes at a time.
        let shuffles = 5.0 * f64::from(lanes.count.div_ceil(8).pow(2));
        let transposing = if lanes.side == Side::A { shuffles * results + 20.0 } else { 0.0 };
        let blocks = match self.config.block_k {
            0 => 1.0,
            depth => self.problem.k.largest().div_ceil(depth.into()) as f64,
        };
        // Each row of C is another stream of stores.
        steps * step + transposing + blocks * (lane_sums + results + rows + TILE_OVERHEAD)
    }
}
