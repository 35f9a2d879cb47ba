//! How well the hardware's prefetchers serve a pattern of accesses beyond the second-level cache.
//!
//! They follow a limited number of sequential streams, and take some lines to get ahead of each. So
//! a few long streams are best. A single one leaves the memory system partly idle.

use super::{constants::*, footprint::Footprint, nest::Nest};
use crate::{
    Target,
    plan::{PackingMode, Side},
};

/// So many streams advance side by side, each for so many bytes.
#[derive(Clone, Copy)]
pub(super) struct Streams {
    count: f64,
    bytes: f64,
}

impl Streams {
    pub const SEQUENTIAL: Self = Self { count: 1.0, bytes: f64::INFINITY };

    /// The rows of `window`, as it moves along those of `whole`. A small window without gaps is
    /// one stream, in whatever order its bytes are read.
    fn along(window: Footprint, whole: Footprint) -> Self {
        let span = window.rows as f64 * window.pitch as f64;
        if whole.is_dense() && (window.rows == 1 || span <= SHORT_SPAN_BYTES) {
            return Self::SEQUENTIAL;
        }
        Self { count: window.rows as f64, bytes: whole.row_bytes as f64 }
    }

    /// With cyclic tiles, each row runs on into the next.
    fn joined(self, whole: Footprint, is_cyclic: bool) -> Self {
        if is_cyclic && whole.is_dense() { Self { bytes: f64::INFINITY, ..self } } else { self }
    }

    pub fn of_input(nest: &Nest, side: Side) -> Self {
        let (input, axis) = (&nest.plan.inputs[side], &nest.plan.axes[side]);
        let panel = nest.given_panel(side);
        let block = nest.given(side, [nest.block[side], nest.depth]);
        match input.mode {
            PackingMode::Prepacked => {
                let count = f64::from(axis.tile / input.panel);
                let is_one_stream = count == 1.0 && nest.k_blocks() == 1.0;
                let bytes = panel.row_bytes as f64 / count;
                if is_one_stream { Self::SEQUENTIAL } else { Self { count, bytes } }
            }
            _ if nest.has_rows_along_k(side) => {
                Self::along(panel, block).joined(block, axis.is_cyclic())
            }
            PackingMode::Block | PackingMode::Whole => {
                Self::along(Footprint { rows: nest.plan.packing_k(side).into(), ..block }, block)
            }
            _ if panel.is_dense() => Self::SEQUENTIAL,
            // Tiles that prefetch down their columns make a compact block arrive as one stream.
            _ if side.settings(&nest.plan.config).prefetch > 0 && block.is_compact() => {
                Self::SEQUENTIAL
            }
            _ => Self::along(panel, block),
        }
    }

    pub fn of_results(nest: &Nest) -> Self {
        let block = nest.results(nest.block);
        Self::along(nest.swept_results(), block).joined(block, nest.plan.axes[Side::A].is_cyclic())
    }

    /// The share of their lines that no prefetcher foresees.
    pub fn unpredicted(self, target: &Target) -> f64 {
        let untracked = 1.0 - (f64::from(target.core.streams) / self.count).min(1.0);
        let starting = RAMP_BYTES / (RAMP_BYTES + self.bytes);
        1.0 - (1.0 - untracked) * (1.0 - starting)
    }

    /// What a line costs more, as a share, because too few are in flight.
    pub fn idleness(self) -> f64 {
        SINGLE_STREAM_PENALTY / self.count
    }
}
