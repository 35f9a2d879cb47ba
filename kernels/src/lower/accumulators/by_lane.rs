//! The K step for instruction sets that multiply by one lane of a register, as NEON's `fmla` does.
//!
//! No value is broadcast. One load fills a register with the values of several rows, or with those
//! of one row for several steps.

use super::{Accumulators, ValidK};
use crate::{
    ir::{Builder, Source, Type},
    lower::{extent::Chunk, k_block::K, view::View},
};

impl Accumulators<'_> {
    /// Emits the step at `k`, of a straight sequence that ends at `end`. Each vector is loaded where
    /// it is first used, so the order of the products decides which side stays in registers.
    pub(super) fn update_by_lane(&mut self, b: &mut Builder, inputs: [View; 2], k: u32, end: u32) {
        let (lanes, view) = (self.plan.lanes, inputs[self.plan.lanes.side.other()]);
        let ty = Type {
            element: lanes.input(lanes.side.other()),
            bytes: self.plan.capabilities.vector_bytes,
        };
        let (row_groups, depth) = self.row_groups(view, ty.lanes() / lanes.k_per_step(), k, end);
        if k == depth.start {
            self.row_vectors = vec![None; row_groups.len()];
        }
        let mut lane_vectors = vec![None; self.ranges.len()];
        let mut pairs: Vec<(usize, usize)> = (0..self.ranges.len())
            .flat_map(|range| (0..row_groups.len()).map(move |row_group| (range, row_group)))
            .collect();
        if depth.len == lanes.k_per_step() && self.ranges.len() < row_groups.len() {
            pairs.sort_by_key(|&(_, row_group)| row_group);
        }
        for (range, row_group) in pairs {
            let left = *lane_vectors[range].get_or_insert_with(|| {
                let (source, ty) =
                    self.factor(b, lanes.side, inputs[lanes.side], range, k, ValidK::Whole { end });
                b.in_register(ty, source)
            });
            let rows = row_groups[row_group];
            let right = *self.row_vectors[row_group].get_or_insert_with(|| {
                let from = view.address(b, [rows.start, depth.start]);
                let source = b.read(from, view.element, rows.len * depth.len, ty);
                b.in_register(ty, source)
            });
            for (row, lane) in rows.indices().zip((k - depth.start) / lanes.k_per_step()..) {
                self.accumulate(b, row as usize, range, left, Source::Lane(right, lane));
            }
        }
    }

    /// Decides what one register of `room` lanes holds: adjacent rows for one step, or else one row
    /// for as many steps as are adjacent in memory. Returns the rows of each register, and the
    /// stretch of K that they cover.
    fn row_groups(&self, view: View, room: u32, k: u32, end: u32) -> (Vec<Chunk>, Chunk) {
        let (rows, step_depth) =
            (Chunk::first(self.microtile.rows.size), self.plan.lanes.k_per_step());
        let adjacent = view.dims[0].uniform_len(step_depth * view.element.bytes()).min(rows.len);
        let spans_steps = adjacent == 1 && self.plan.can_keep_rows();
        let len = if spans_steps {
            view.contiguous_len(K).clamp(step_depth, room * step_depth)
        } else {
            step_depth
        };
        let start = k / len * len;
        let row_groups = rows.split(adjacent).flat_map(|run| run.split(room)).collect();
        (row_groups, Chunk { start, len: len.min(end.next_multiple_of(step_depth) - start) })
    }
}
