//! A tile's accumulators, and the one step that multiplies into them.
//!
//! Every kernel's arithmetic is this step. [`LaneLayout`](crate::plan::LaneLayout) says what it means for
//! outer products, interleaved K and dot products.

use super::{
    extent::Chunk,
    k_block::K,
    microtile::{LaneRange, Microtile},
    view::View,
};
use crate::{
    ElementType,
    ir::{Address, BinaryOp, Builder, Op, Source, Type, Vreg},
    plan::{Plan, Side},
};

/// How many of a step's values of K exist.
#[derive(Clone, Copy)]
pub(super) enum ValidK {
    /// All, as in the other steps over these views, which run in order from 0 to `end`.
    Whole {
        end: u32,
    },
    First(u32),
    Masked(Vreg),
}

pub(super) struct Accumulators<'a> {
    plan: &'a Plan<'a>,
    microtile: &'a Microtile,
    ranges: Vec<LaneRange>,
    /// By set, row and slice. `None` until the first product.
    sums: Vec<Vec<Vec<Option<Vreg>>>>,
    next_set: usize,
    mask: Option<Vreg>,
    /// The registers whose lanes the rows' values come from, once they are loaded.
    row_vectors: Vec<Option<Vreg>>,
}

impl<'a> Accumulators<'a> {
    pub fn new(plan: &'a Plan, microtile: &'a Microtile) -> Self {
        let ranges = microtile.ranges(microtile.lanes.size, plan.lanes.per_vector(plan.lanes.side));
        let set = vec![vec![None; ranges.len()]; microtile.rows.size as usize];
        let sums = vec![set; plan.config.accumulators as usize];
        Self { plan, microtile, ranges, sums, next_set: 0, mask: None, row_vectors: Vec::new() }
    }

    /// In straight code, the first products start the sums, which saves zeroing them.
    pub fn begin(&mut self, b: &mut Builder, is_straight: bool, has_padded_lanes: bool) {
        let mac = self.plan.lanes.mac;
        if !(is_straight && mac.sum.is_float()) {
            let ty = Type::holding(1, mac.sum);
            self.sums
                .iter_mut()
                .flatten()
                .flatten()
                .for_each(|sum| *sum = Some(b.vector(ty, Op::Zero)));
        }
        if !has_padded_lanes {
            self.mask = self.microtile.mask(b, &self.ranges, mac.sum);
        }
    }

    pub fn update(&mut self, b: &mut Builder, inputs: [View; 2], k: u32, valid_k: ValidK) {
        match valid_k {
            ValidK::Whole { end } if self.plan.multiplies_by_lane() => {
                self.update_by_lane(b, inputs, k, end)
            }
            _ => self.update_by_vector(b, inputs, k, valid_k),
        }
        self.next_set = (self.next_set + 1) % self.sums.len();
    }

    /// Holds the inputs of the side that has fewer in registers, and streams the others by.
    fn update_by_vector(&mut self, b: &mut Builder, inputs: [View; 2], k: u32, valid_k: ValidK) {
        let lanes = self.plan.lanes;
        let mut counts = [self.microtile.rows.size as usize; 2];
        counts[lanes.side] = self.ranges.len();
        let holds_lanes = counts[lanes.side] <= counts[lanes.side.other()];
        let held = if holds_lanes { lanes.side } else { lanes.side.other() };
        let streamed = held.other();
        // Only the last input of a multiply-add can come from memory, and bytes do not commute.
        let swaps = lanes.mac.a != lanes.mac.b && streamed == Side::A;

        let hold = |index| {
            let (source, ty) = self.input(b, held, inputs[held], index, k, valid_k);
            b.in_register(ty, source)
        };
        let values: Vec<Vreg> = (0..counts[held]).map(hold).collect();
        for outer in 0..counts[streamed] {
            let (source, ty) = self.input(b, streamed, inputs[streamed], outer, k, valid_k);
            let folds = values.len() == 1 && !swaps && self.can_fold(source);
            let source = if folds { source } else { Source::Reg(b.in_register(ty, source)) };
            for (inner, &value) in values.iter().enumerate() {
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

    /// Loads each vector where it is first used, so the order of the products decides which side
    /// is held.
    fn update_by_lane(&mut self, b: &mut Builder, inputs: [View; 2], k: u32, end: u32) {
        let (lanes, view) = (self.plan.lanes, inputs[self.plan.lanes.side.other()]);
        let ty = Type {
            element: lanes.input(lanes.side.other()),
            bytes: self.plan.capabilities.vector_bytes,
        };
        let (row_groups, depth) = self.row_groups(view, ty.lanes() / lanes.k_per_step(), k, end);
        if k == depth.start {
            self.row_vectors = vec![None; row_groups.len()];
        }
        let mut ranges = vec![None; self.ranges.len()];
        let mut pairs: Vec<(usize, usize)> = (0..ranges.len())
            .flat_map(|range| (0..row_groups.len()).map(move |row_group| (range, row_group)))
            .collect();
        if depth.len == lanes.k_per_step() && ranges.len() < row_groups.len() {
            pairs.sort_by_key(|&(_, row_group)| row_group);
        }
        for (range, row_group) in pairs {
            let left = *ranges[range].get_or_insert_with(|| {
                let (source, ty) =
                    self.input(b, lanes.side, inputs[lanes.side], range, k, ValidK::Whole { end });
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

    /// The rows that share each register of `room` lanes, and the stretch of K that they cover:
    /// adjacent rows for one step, or else single rows for as many steps as lie adjacent.
    fn row_groups(&self, view: View, room: u32, k: u32, end: u32) -> (Vec<Chunk>, Chunk) {
        let (rows, group) = (Chunk::first(self.microtile.rows.size), self.plan.lanes.k_per_step());
        let adjacent = view.dims[0].uniform_len(group * view.element.bytes()).min(rows.len);
        let spans_steps = adjacent == 1 && self.plan.can_keep_rows();
        let len =
            if spans_steps { view.contiguous_len(K).clamp(group, room * group) } else { group };
        let start = k / len * len;
        let row_groups = rows.split(adjacent).flat_map(|run| run.split(room)).collect();
        (row_groups, Chunk { start, len: len.min(end.next_multiple_of(group) - start) })
    }

    fn can_fold(&self, source: Source) -> bool {
        !matches!(source, Source::Broadcast(_))
            || (self.plan.capabilities.folds_broadcasts && self.plan.lanes.mac.fused)
    }

    fn accumulate(&mut self, b: &mut Builder, row: usize, range: usize, left: Vreg, right: Source) {
        let (mac, ty) = (self.plan.lanes.mac, self.sum_type(range));
        match &mut self.sums[self.next_set][row][range] {
            Some(sum) if mac.fused => b.update(*sum, ty, Op::MulAdd(mac, left, right)),
            Some(sum) => {
                let products = b.vector(ty, Op::Product(mac, left, right));
                b.update(*sum, ty, Op::Binary(BinaryOp::Add, *sum, Source::Reg(products)));
            }
            sum => *sum = Some(b.vector(ty, Op::Product(mac, left, right))),
        }
    }

    fn sum_type(&self, range: usize) -> Type {
        Type::holding(self.ranges[range].len * self.plan.lanes.per_sum, self.plan.lanes.mac.sum)
    }

    /// The vector that a side gives for one slice or row.
    fn input(
        &self,
        b: &mut Builder,
        side: Side,
        view: View,
        index: usize,
        k: u32,
        valid_k: ValidK,
    ) -> (Source, Type) {
        let lanes = self.plan.lanes;
        let range = (side == lanes.side).then(|| self.ranges[index]);
        let width = self.sum_type(range.map_or(0, |_| index)).lanes() * lanes.mac.depth;
        let ty = Type::holding(width, lanes.input(side));
        let from = view.address(b, [range.map_or(index as u32, |range| range.start), k]);
        let source = match (range.filter(|_| !lanes.is_dot), valid_k) {
            (Some(range), _) => match self.mask.filter(|_| range.is_masked) {
                Some(mask) => Source::Reg(b.vector(ty, Op::LoadMasked { from, mask })),
                None => {
                    let len =
                        if view.is_padded { range.len.next_power_of_two() } else { range.len };
                    b.read(from, view.element, len * lanes.k_per_step(), ty)
                }
            },
            (None, ValidK::Masked(mask)) => {
                Source::Reg(b.vector(ty, Op::LoadMasked { from, mask }))
            }
            (None, ValidK::First(count)) if lanes.is_dot => b.read(from, view.element, count, ty),
            (None, ValidK::Whole { .. }) if lanes.is_dot => {
                b.read(from, view.element, lanes.k_per_step(), ty)
            }
            (None, _) => self.repeated_group(b, from, view.element, valid_k, ty),
        };
        (source, ty)
    }

    /// A row's values of K for this step, over and over.
    fn repeated_group(
        &self,
        b: &mut Builder,
        from: Address,
        element: ElementType,
        valid_k: ValidK,
        ty: Type,
    ) -> Source {
        let lanes = self.plan.lanes;
        let (stored, bytes) =
            (Type::holding(ty.lanes(), element), lanes.k_per_step() * element.bytes());
        let repeated = match valid_k {
            ValidK::First(count) => {
                let values = b.load_bytes(from, count * element.bytes());
                Source::Reg(b.repeat_bytes(values, bytes, stored))
            }
            _ if stored == ty && bytes == lanes.mac.sum.bytes() => Source::Broadcast(from),
            _ => Source::Reg(b.vector(stored, Op::Broadcast { from: Source::Memory(from), bytes })),
        };
        b.converted(repeated, element, ty)
    }

    /// Adds up the sets, then the lanes that belong to one element of C.
    pub fn reduce(self, b: &mut Builder) -> Vec<Vec<Vreg>> {
        let row = |row: usize| {
            let total = |range: usize| {
                let (sets, ty) =
                    (self.sums.iter().filter_map(|set| set[row][range]), self.sum_type(range));
                let sum = sets.reduce(|sum, set| {
                    b.vector(ty, Op::Binary(BinaryOp::Add, sum, Source::Reg(set)))
                });
                sum.map(|sum| (sum, self.ranges[range].len * self.plan.lanes.per_sum))
            };
            let totals = (0..self.ranges.len()).filter_map(total).collect();
            self.sum_adjacent_lanes(b, totals)
        };
        (0..self.microtile.result_rows() as usize).map(row).collect()
    }

    /// Each vector comes with the number of its lanes that are in use.
    fn sum_adjacent_lanes(&self, b: &mut Builder, mut vectors: Vec<(Vreg, u32)>) -> Vec<Vreg> {
        for _ in 0..self.plan.lanes.per_sum.ilog2() {
            let halve = |pair: &[(Vreg, u32)]| {
                let ((left, used), (right, _)) = (pair[0], pair[pair.len() - 1]);
                let sums = b
                    .vector(Type::holding(used, self.plan.lanes.mac.sum), Op::PairSum(left, right));
                (sums, pair.iter().map(|(_, used)| used / 2).sum())
            };
            vectors = vectors.chunks(2).map(halve).collect();
        }
        vectors.into_iter().map(|(vector, _)| vector).collect()
    }
}
