//! A window's results in registers, and elementwise operations on them.

use super::{
    view::View,
    window::{Slice, Window},
};
use crate::{
    ElementType,
    ir::{BinaryOp, Builder, Op, Source, Type, Vreg},
};

/// Every operation updates the registers in place, so it may stand in a branch. The views are
/// over lanes and rows, with lanes adjacent or all the same.
pub(super) struct Values {
    /// By row and slice.
    vectors: Vec<Vec<Vreg>>,
    slices: Vec<Slice>,
    mask: Option<Vreg>,
    element: ElementType,
}

impl Values {
    /// Vectors that hold nothing but padding are ignored.
    pub fn new(
        b: &mut Builder,
        window: &Window,
        lane_count: u32,
        element: ElementType,
        vectors: Vec<Vec<Vreg>>,
    ) -> Self {
        let slices = window.result_slices(lane_count);
        Self { mask: window.mask(b, &slices, element), vectors, slices, element }
    }

    pub fn load(b: &mut Builder, window: &Window, lane_count: u32, view: View) -> Self {
        let mut values = Self::new(b, window, lane_count, view.element, Vec::new());
        for row in 0..window.result_rows() {
            let load = |slice: &Slice| {
                let source = values.read(b, view, slice, row);
                b.in_register(values.type_of(slice), source)
            };
            let vectors = values.slices.iter().map(load).collect();
            values.vectors.push(vectors);
        }
        values
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn for_each(&self, b: &mut Builder, mut update: impl FnMut(&mut Builder, Vreg, Type)) {
        self.cells().for_each(|(value, slice, _)| update(b, value, self.type_of(slice)));
    }

    /// Applies `op` with the elements of a matrix, loading each only once.
    pub fn combine(&self, b: &mut Builder, op: BinaryOp, view: View) {
        let apply = |b: &mut Builder, value: Vreg, slice: &Slice, operand: Source| {
            b.update(value, self.type_of(slice), Op::Binary(op, value, operand));
        };
        if view.dims[0].is_zero() {
            for (row, vectors) in (0..).zip(&self.vectors) {
                let address = view.address(b, [0, row]);
                let operand = Source::Reg(b.in_register(self.widest(), Source::Broadcast(address)));
                vectors
                    .iter()
                    .zip(&self.slices)
                    .for_each(|(&value, slice)| apply(b, value, slice, operand));
            }
        } else if view.dims[1].is_zero() {
            for (index, slice) in self.slices.iter().enumerate() {
                let operand = self.read(b, view, slice, 0);
                let operand = Source::Reg(b.in_register(self.type_of(slice), operand));
                self.vectors.iter().for_each(|row| apply(b, row[index], slice, operand));
            }
        } else {
            for (value, slice, row) in self.cells() {
                let operand = self.read(b, view, slice, row);
                apply(b, value, slice, operand);
            }
        }
    }

    /// Applies `Min` or `Max` with a constant. A NaN stays one.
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

    /// Into a view of bytes, the values saturate.
    pub fn store(&self, b: &mut Builder, view: View) {
        for (value, slice, row) in self.cells() {
            let (ty, to) = (self.type_of(slice), view.address(b, [slice.start, row]));
            let value =
                if view.element.bytes() == 1 { b.vector(ty, Op::Narrow(value)) } else { value };
            match self.mask_for(view, slice) {
                Some(mask) => b.store_masked(value, to, ty, mask),
                None => b.store_bytes(value, to, slice.len * view.element.bytes()),
            }
        }
    }

    /// Each vector with its slice and row.
    fn cells(&self) -> impl Iterator<Item = (Vreg, &Slice, u32)> {
        (0..).zip(&self.vectors).flat_map(|(row, vectors)| {
            vectors.iter().zip(&self.slices).map(move |(&value, slice)| (value, slice, row))
        })
    }

    /// The view holds values of the current type, whatever it says: C holds partial sums.
    fn read(&self, b: &mut Builder, view: View, slice: &Slice, row: u32) -> Source {
        let (ty, from) = (self.type_of(slice), view.address(b, [slice.start, row]));
        match self.mask_for(view, slice) {
            Some(mask) => Source::Reg(b.vector(ty, Op::LoadMasked { from, mask })),
            None => b.read(from, self.element, slice.len, ty),
        }
    }

    fn mask_for(&self, view: View, slice: &Slice) -> Option<Vreg> {
        self.mask.filter(|_| slice.is_masked && !view.is_padded)
    }

    fn type_of(&self, slice: &Slice) -> Type {
        Type::holding(slice.len, self.element)
    }

    fn widest(&self) -> Type {
        self.type_of(&self.slices[0])
    }
}
