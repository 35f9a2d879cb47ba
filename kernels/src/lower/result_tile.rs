//! A microtile's results while they are in registers, and elementwise operations on them.
//!
//! Every operation updates the registers in place, so it may stand in one arm of a branch. Views
//! are by lanes and rows, and their lanes are either adjacent or broadcast.

use super::{
    coefficient::Factor,
    microtile::{LaneRange, Microtile},
    view::View,
};
use crate::{
    ElementType,
    ir::{BinaryOp, Builder, Op, Source, Type, Vreg},
};

/// The vectors of results, all of one element type.
pub(super) struct ResultTile {
    /// By row and lane range.
    vectors: Vec<Vec<Vreg>>,
    ranges: Vec<LaneRange>,
    mask: Option<Vreg>,
    element: ElementType,
}

impl ResultTile {
    /// Vectors that hold nothing but padding are ignored.
    pub fn new(
        b: &mut Builder,
        microtile: &Microtile,
        lane_count: u32,
        element: ElementType,
        vectors: Vec<Vec<Vreg>>,
    ) -> Self {
        let ranges = microtile.result_ranges(lane_count);
        Self { mask: microtile.mask(b, &ranges, element), vectors, ranges, element }
    }

    pub fn load(b: &mut Builder, microtile: &Microtile, lane_count: u32, view: View) -> Self {
        let mut values = Self::new(b, microtile, lane_count, view.element, Vec::new());
        for row in 0..microtile.result_rows() {
            let load = |range: &LaneRange| {
                let source = values.read(b, view, range, row);
                b.in_register(values.type_of(range), source)
            };
            let vectors = values.ranges.iter().map(load).collect();
            values.vectors.push(vectors);
        }
        values
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn for_each(&self, b: &mut Builder, mut update: impl FnMut(&mut Builder, Vreg, Type)) {
        self.cells().for_each(|(value, range, _)| update(b, value, self.type_of(range)));
    }

    /// Applies `op` with the elements of a matrix. A broadcast value is loaded once, not for each
    /// use.
    pub fn combine(&self, b: &mut Builder, op: BinaryOp, view: View) {
        let apply = |b: &mut Builder, value: Vreg, range: &LaneRange, operand: Source| {
            b.update(value, self.type_of(range), Op::Binary(op, value, operand));
        };
        if view.dims[0].is_zero() {
            for (row, vectors) in (0..).zip(&self.vectors) {
                let address = view.address(b, [0, row]);
                let operand = Source::Reg(b.in_register(self.widest(), Source::Broadcast(address)));
                for (&value, range) in vectors.iter().zip(&self.ranges) {
                    apply(b, value, range, operand);
                }
            }
        } else if view.dims[1].is_zero() {
            for (index, range) in self.ranges.iter().enumerate() {
                let operand = self.read(b, view, range, 0);
                let operand = Source::Reg(b.in_register(self.type_of(range), operand));
                self.vectors.iter().for_each(|row| apply(b, row[index], range, operand));
            }
        } else {
            for (value, range, row) in self.cells() {
                let operand = self.read(b, view, range, row);
                apply(b, value, range, operand);
            }
        }
    }

    pub fn scale(&self, b: &mut Builder, factor: Factor) {
        if !factor.is_one() {
            let factor = Source::Reg(factor.splat(b, self.widest()));
            self.for_each(b, |b, value, ty| {
                b.update(value, ty, Op::Binary(BinaryOp::Mul, value, factor))
            });
        }
    }

    /// Adds a multiple of a matrix.
    pub fn add_scaled(&self, b: &mut Builder, factor: Factor, view: View) {
        if factor.is_one() {
            return self.combine(b, BinaryOp::Add, view);
        }
        let factor = factor.splat(b, self.widest());
        for (value, range, row) in self.cells() {
            let (ty, operand) = (self.type_of(range), self.read(b, view, range, row));
            let term = Source::Reg(b.vector(ty, Op::Binary(BinaryOp::Mul, factor, operand)));
            b.update(value, ty, Op::Binary(BinaryOp::Add, value, term));
        }
    }

    /// Applies `Min` or `Max` with a constant. A NaN stays a NaN.
    pub fn limit(&self, b: &mut Builder, op: BinaryOp, bound: f64) {
        let bound = b.splat(self.widest(), bound);
        self.for_each(b, |b, value, ty| {
            b.update(value, ty, Op::Binary(op, bound, Source::Reg(value)))
        });
    }

    pub fn convert(&mut self, b: &mut Builder, to: ElementType) {
        let from = std::mem::replace(&mut self.element, to);
        if from != to {
            self.for_each(b, |b, value, ty| {
                b.update(value, ty, Op::Convert { from, source: Source::Reg(value) })
            });
        }
    }

    /// Stores the results. If the view holds bytes, they saturate.
    pub fn store(&self, b: &mut Builder, view: View) {
        for (value, range, row) in self.cells() {
            let ty = self.type_of(range);
            if let Some(wrap) = range.wrap {
                let segments = wrap.segments(b, view, [range.start, row], ty.bytes);
                b.store_segments(value, &segments);
                continue;
            }
            let to = view.address(b, [range.start, row]);
            let narrow = Op::Narrow(value, ElementType::I8);
            let value = if view.element.bytes() == 1 { b.vector(ty, narrow) } else { value };
            match self.mask_for(view, range) {
                Some(mask) => b.store_masked(value, to, ty, mask),
                None => b.store_bytes(value, to, range.len * view.element.bytes()),
            }
        }
    }

    /// Each vector with its lane range and row.
    fn cells(&self) -> impl Iterator<Item = (Vreg, &LaneRange, u32)> {
        (0..).zip(&self.vectors).flat_map(|(row, vectors)| {
            vectors.iter().zip(&self.ranges).map(move |(&value, range)| (value, range, row))
        })
    }

    /// Reads values of the tile's current type, whatever the view's: C may hold partial sums, whose
    /// type differs from that of its results.
    fn read(&self, b: &mut Builder, view: View, range: &LaneRange, row: u32) -> Source {
        let ty = self.type_of(range);
        if let Some(wrap) = range.wrap {
            let segments = wrap.segments(b, view, [range.start, row], ty.bytes);
            return Source::Reg(b.load_segments(ty, 0, &segments));
        }
        let from = view.address(b, [range.start, row]);
        match self.mask_for(view, range) {
            Some(mask) => Source::Reg(b.vector(ty, Op::LoadMasked { from, mask })),
            None => b.read(from, self.element, range.len, ty),
        }
    }

    fn mask_for(&self, view: View, range: &LaneRange) -> Option<Vreg> {
        self.mask.filter(|_| range.is_masked && !view.is_padded)
    }

    fn type_of(&self, range: &LaneRange) -> Type {
        Type::holding(range.len, self.element)
    }

    fn widest(&self) -> Type {
        self.type_of(&self.ranges[0])
    }
}
