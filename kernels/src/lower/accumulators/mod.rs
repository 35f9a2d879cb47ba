//! A tile's accumulators, and the K step that adds products to them.
//!
//! All of a kernel's multiply-adds come from this one step: a rank-1 update of the tile, or a
//! rank-k update where a step takes several values of K. [`LaneLayout`](crate::plan::LaneLayout)
//! explains how that covers outer products, integer dot products and plain dot products.
//! [`factors`] loads what a step multiplies, and [`by_lane`] has its form for NEON.
//!
//! No step may keep more vectors live than `plan::budget` has counted, since vectors never spill.

mod by_lane;
mod factors;

use std::ops::Range;

use super::{
    decode::Decoder,
    extent::Chunk,
    lane_sums::sum_lanes,
    microtile::{LaneRange, Microtile},
    prefetch::Prefetcher,
    split_sums,
    view::View,
};
use crate::{
    ir::{BinaryOp, Builder, MacShape, Op, Source, Type, Vreg},
    plan::{Plan, Side},
};

/// Which of a step's values of K lie inside the operands.
#[derive(Clone, Copy)]
pub(super) enum ValidK {
    /// All of them. The step is one of a straight sequence over the same views, from 0 to `end`.
    Whole { end: u32 },
    /// Only so many.
    First(u32),
    /// Those that this mask selects.
    Masked(Vreg),
    /// Those of so many segments, which go to the segments of a dot product from `first` on.
    Segments { first: u32, count: u32 },
}

pub(super) struct Accumulators<'a> {
    plan: &'a Plan<'a>,
    microtile: &'a Microtile,
    ranges: Vec<LaneRange>,
    /// By set, row and lane range; `None` until the first product. Steps take the sets in turn,
    /// which hides the latency of a multiply-add in a small tile. Split sums take both of two sets.
    sums: Vec<Vec<Vec<Option<Vreg>>>>,
    next_set: usize,
    /// For the last lane range, if that is loaded under a mask.
    mask: Option<Vreg>,
    /// When multiplying by lane: the register that holds each row group's values, once it is
    /// loaded.
    row_vectors: Vec<Option<Vreg>>,
    /// If B is read as words of grouped weights.
    decoder: Option<Decoder<'a>>,
    /// The rows of A that the steps may read, unless that is all of them. The others are pixels
    /// whose present tap lies in a convolution's padding.
    restriction: Option<Range<u32>>,
}

impl<'a> Accumulators<'a> {
    pub fn new(plan: &'a Plan, microtile: &'a Microtile) -> Self {
        let ranges = microtile.ranges(microtile.lanes.size, plan.lanes.per_vector(plan.lanes.side));
        let set = vec![vec![None; ranges.len()]; microtile.rows.size as usize];
        let sums =
            vec![set; plan.config.accumulators as usize + usize::from(plan.config.split_sums)];
        let (mask, row_vectors, decoder, restriction) = Default::default();
        Self { plan, microtile, ranges, sums, next_set: 0, mask, row_vectors, decoder, restriction }
    }

    pub fn decoding(self, decoder: Option<Decoder<'a>>) -> Self {
        Self { decoder, ..self }
    }

    /// Makes the following steps take the other rows of A as zeros.
    pub fn restrict(&mut self, rows: Range<u32>) {
        self.restriction =
            Some(rows).filter(|rows| *rows != (0..self.microtile.extent(Side::A).size));
    }

    /// The lanes of each vector of a row.
    pub fn ranges(&self) -> Vec<LaneRange> {
        self.ranges.clone()
    }

    /// Zeroes the sums, except in straight-line code whose first products can start them.
    pub fn begin(&mut self, b: &mut Builder, is_straight: bool, has_padded_lanes: bool) {
        let mac = self.plan.lanes.mac;
        let can_start = mac.sum.is_float() || (!mac.fused && self.plan.groups.is_some());
        if !(is_straight && can_start) {
            let ty = Type::holding(1, mac.sum);
            for sum in self.sums.iter_mut().flatten().flatten() {
                *sum = Some(b.vector(ty, Op::Zero));
            }
        }
        if !has_padded_lanes {
            self.mask = self.microtile.mask(b, &self.ranges, mac.sum);
        }
    }

    /// One trip of a microkernel's loop: the steps over `depth` values of K, with their prefetches.
    pub fn trip(&mut self, b: &mut Builder, inputs: [View; 2], depth: u32) {
        let mut prefetcher = Prefetcher::new(self.plan, self.microtile);
        for k in (0..depth).step_by(self.plan.lanes.k_per_step() as usize) {
            for side in Side::BOTH {
                prefetcher.step(b, side, inputs[side], k);
            }
            self.update(b, inputs, k, ValidK::Whole { end: depth });
        }
    }

    /// Emits the step that starts `k` elements into the views.
    pub fn update(&mut self, b: &mut Builder, inputs: [View; 2], k: u32, valid_k: ValidK) {
        match valid_k {
            ValidK::Whole { end }
                if self.plan.multiplies_by_lane() && self.restriction.is_none() =>
            {
                self.update_by_lane(b, inputs, k, end)
            }
            _ => self.update_by_vector(b, inputs, k, valid_k),
        }
        self.next_set = (self.next_set + 1) % self.plan.config.accumulators as usize;
    }

    /// Loads all vectors of the side that has fewer, then streams the other side's through one
    /// register.
    fn update_by_vector(&mut self, b: &mut Builder, inputs: [View; 2], k: u32, valid_k: ValidK) {
        let lanes = self.plan.lanes;
        let indices = Side::BOTH.map(|side| self.indices(side));
        let holds_lanes = indices[lanes.side].len() <= indices[lanes.side.other()].len();
        let held = if holds_lanes { lanes.side } else { lanes.side.other() };
        let streamed = held.other();
        // Only a multiply-add's last input can come from memory. If the inputs differ in type, as
        // with `u8` by `i8`, their order is fixed, so the first has to go through a register.
        let swaps = lanes.mac.a != lanes.mac.b && streamed == lanes.first;

        let hold = |index| {
            let (source, ty) = self.factor(b, held, inputs[held], index, k, valid_k);
            (index, b.in_register(ty, source))
        };
        let values = Vec::from_iter(indices[held].iter().copied().map(hold));
        for &outer in &indices[streamed] {
            let (source, ty) = self.factor(b, streamed, inputs[streamed], outer, k, valid_k);
            let folds = values.len() == 1 && !swaps && self.can_fold(source);
            let source = if folds { source } else { Source::Reg(b.in_register(ty, source)) };
            for &(inner, value) in &values {
                let (row, range) = if holds_lanes { (outer, inner) } else { (inner, outer) };
                match source {
                    Source::Reg(first) if swaps => {
                        self.accumulate(b, row, range, first, Source::Reg(value))
                    }
                    _ => self.accumulate(b, row, range, value, source),
                }
            }
        }
    }

    /// The side's rows or lane ranges that take part in a step.
    fn indices(&self, side: Side) -> Vec<usize> {
        let has_lanes = side == self.plan.lanes.side;
        let count = if has_lanes { self.ranges.len() } else { self.microtile.rows.size as usize };
        let rows = |index: usize| match has_lanes {
            true => Chunk { start: self.ranges[index].start, len: self.ranges[index].len },
            false => Chunk { start: index as u32, len: 1 },
        };
        (0..count)
            .filter(|&index| self.readable(side, rows(index)).is_none_or(|it| !it.is_empty()))
            .collect()
    }

    /// The part of these rows of A that may be read, counted from their start, unless that is all.
    fn readable(&self, side: Side, rows: Chunk) -> Option<Range<u32>> {
        let allowed = self.restriction.as_ref().filter(|_| side == Side::A)?;
        let within = |edge: u32| edge.saturating_sub(rows.start).min(rows.len);
        Some(within(allowed.start)..within(allowed.end)).filter(|it| *it != (0..rows.len))
    }

    /// Whether the multiply-add can take this source as its memory operand.
    fn can_fold(&self, source: Source) -> bool {
        let (capabilities, is_fused) = (self.plan.capabilities, self.plan.lanes.mac.fused);
        match source {
            Source::Broadcast(_) => capabilities.folds_broadcasts && is_fused,
            // NEON loads a memory operand into its one spare register, which an unfused product
            // needs for itself.
            _ => is_fused || !capabilities.multiplies_by_lane,
        }
    }

    /// The shape of the products that are summed in 16 bits, if they are.
    fn short_mac(&self) -> Option<MacShape> {
        let is_short = self.plan.groups.as_ref().is_some_and(|groups| groups.has_short_sums);
        self.plan.lanes.mac.pairs().filter(|_| is_short)
    }

    /// One multiply-add.
    pub fn accumulate(
        &mut self,
        b: &mut Builder,
        row: usize,
        range: usize,
        left: Vreg,
        right: Source,
    ) {
        if let Some((halves, pairs)) = self.halves(row, range).zip(self.plan.lanes.mac.pairs()) {
            return split_sums::add(b, self.sum_type(range), halves, pairs, (left, right));
        }
        let mac = self.short_mac().unwrap_or(self.plan.lanes.mac);
        let ty = Type { element: mac.sum, ..self.sum_type(range) };
        match &mut self.sums[self.next_set][row][range] {
            Some(sum) => b.multiply_add(*sum, ty, mac, left, right),
            sum => *sum = Some(b.products(ty, mac, left, right)),
        }
    }

    /// The two accumulators of a split sum.
    fn halves(&self, row: usize, range: usize) -> Option<[Vreg; 2]> {
        let sets = self.sums.first_chunk::<2>().filter(|_| self.plan.config.split_sums)?;
        Some([sets[0][row][range]?, sets[1][row][range]?])
    }

    fn sum_type(&self, range: usize) -> Type {
        Type::holding(self.ranges[range].len * self.plan.lanes.per_sum, self.plan.lanes.mac.sum)
    }

    /// Adds up the sets, and then the lanes that belong to one element of C. Returns each row's
    /// vectors.
    pub fn reduce(self, b: &mut Builder) -> Vec<Vec<Vreg>> {
        let row = |row: usize| {
            let total = |range: usize| {
                Some((self.total(b, row, range)?, self.ranges[range].len * self.plan.lanes.per_sum))
            };
            (0..self.ranges.len()).filter_map(total).collect()
        };
        let rows = (0..self.microtile.result_rows() as usize).map(row).collect();
        sum_lanes(b, &self.plan.lanes, rows)
    }

    /// The sum of the sets, in the type of the multiply-add's sums.
    fn total(&self, b: &mut Builder, row: usize, range: usize) -> Option<Vreg> {
        let ty = self.sum_type(range);
        if let Some(halves) = self.halves(row, range) {
            return Some(split_sums::total(b, ty, halves));
        }
        let sets = self.sums.iter().filter_map(|set| set[row][range]);
        let sum = sets.reduce(|sum, set| b.binary(ty, BinaryOp::Add, sum, set))?;
        let sum = if self.plan.reads_every_other() { b.sort_lanes(ty, sum) } else { sum };
        Some(self.short_mac().map_or(sum, |_| b.vector(ty, Op::WideningPairSum(sum))))
    }
}
