//! Packs A for products of bytes: rounds each span of each row, with a scale of its own.
//!
//! The scale maps the span's largest magnitude to 127. A span that has a NaN or an infinity gets a
//! NaN as its scale, which then reaches every result of its row.

use crate::{
    ElementType::{self, F32, I32},
    ir::{BinaryOp, Builder, Int, Op, SEGMENT, Source, Type, Vreg},
    lower::{
        copy::{Transfer, copy_tile},
        extent::{Chunk, Extent},
        input::Input,
        k_block::{K, KBlock},
        pack::PanelPacker,
        pointer_loop::PointerLoop,
        view::View,
    },
    plan::{GroupPlan, Plan, ROUNDED_LIMIT},
};

/// Clears the sign of an `f32`.
const MAGNITUDE: u32 = 0x7fff_ffff;

/// A span with a smaller maximum is scaled as if it had this one, so that its factor stays finite.
const LEAST_MAGNITUDE: f64 = 1e-31;

/// Fills a buffer with these panels: by a plain copy, or by rounding if the buffer has scales.
pub(in crate::lower) fn pack_or_round(
    b: &mut Builder,
    panels: &PanelPacker,
    from: View,
    to: Input,
    staging: Option<View>,
) {
    let (Some(groups), Some(staging), Some(_)) = (&panels.plan.groups, staging, to.scales) else {
        return panels.pack(b, from, to.view, None);
    };
    let (rounding, inputs) = (Rounding { plan: panels.plan, groups, staging }, [from.into(), to]);
    panels.for_each(b, &Input::views(&inputs), |b, views, rows| {
        rounding.rows(b, rows.valid, panels.k_block, Input::with_views(inputs, views));
    });
}

struct Rounding<'a> {
    plan: &'a Plan<'a>,
    groups: &'a GroupPlan,
    /// Scratch for one group of floats that is partial, or whose values lie apart.
    staging: View,
}

impl Rounding<'_> {
    /// Emits the loops over so many rows of one panel.
    fn rows(&self, b: &mut Builder, rows: Int, k_block: KBlock, inputs: [Input; 2]) {
        let GroupPlan { size, span, .. } = *self.groups;
        let each_row = PointerLoop { label: "rows", dim: 0, step: 1, trips: rows };
        each_row.emit(b, &Input::views(&inputs), |b, views| {
            k_block.walk(b, [size; 2], views, |b, views, extent| {
                let mut views = views.to_vec();
                views[0] = self.whole_group(b, views[0], extent);
                PointerLoop::along_k("spans of the group", size, span).emit(
                    b,
                    &views,
                    |b, views| {
                        let [from, to] = Input::with_views(inputs, views);
                        self.span(b, from.view, to);
                    },
                );
            });
        });
    }

    /// The group as contiguous floats: in place if it is so already, and else in a zero-padded
    /// copy.
    fn whole_group(&self, b: &mut Builder, from: View, extent: Extent) -> View {
        if extent.is_exact() && from.contiguous_len(K) >= extent.size {
            return from;
        }
        let transfer = Transfer::new(from, self.staging, self.plan.lanes.bytes());
        copy_tile(b, transfer, [Extent::exact(1), extent]);
        self.staging
    }

    fn span(&self, b: &mut Builder, from: View, to: Input) {
        let largest = self.largest_magnitude(b, from);
        if let Some(scales) = to.scales {
            let scale = self.scale(b, largest);
            store_first_lane(b, scale, scales);
        }
        let factors = self.factors(b, largest);
        let mut sum = None;
        for piece in self.vectors() {
            let levels = self.round(b, factors, [from, to.view], piece);
            if to.corrections.is_some() {
                sum = Some(sum.map_or(levels, |sum| {
                    b.binary(self.vector_type(I32), BinaryOp::Add, sum, levels)
                }));
            }
        }
        if let Some((sum, sums)) = sum.zip(to.corrections) {
            let correction = self.correction(b, sum);
            store_first_lane(b, correction, sums);
        }
    }

    /// In the first lane. The bits are compared as integers, among which a NaN is the largest.
    fn largest_magnitude(&self, b: &mut Builder, from: View) -> Vreg {
        let ty = self.vector_type(I32);
        let (mask, mut largest) = (b.pattern(ty.bytes, MAGNITUDE), b.vector(ty, Op::Zero));
        for piece in self.vectors() {
            let values = Source::Memory(from.address(b, [0, piece.start]));
            let magnitudes = b.vector(ty.untyped(), Op::Binary(BinaryOp::And, mask, values));
            largest = b.binary(ty, BinaryOp::Max, largest, magnitudes);
        }
        let largest = reduce_lanes(b, ty, BinaryOp::Max, largest);
        b.repeat_bytes(largest, F32.bytes(), Type::holding(1, F32).untyped())
    }

    fn scale(&self, b: &mut Builder, largest: Vreg) -> Vreg {
        let ty = Type::holding(1, F32);
        let steps = b.splat(ty, (ROUNDED_LIMIT * self.groups.gain).into());
        let scale = b.binary(ty, BinaryOp::Div, largest, steps);
        // This is zero, unless the scale is infinite.
        let poison = b.binary(ty, BinaryOp::Sub, scale, scale);
        b.binary(ty, BinaryOp::Add, scale, poison)
    }

    fn factors(&self, b: &mut Builder, largest: Vreg) -> Vreg {
        let ty = Type::holding(1, F32);
        let divisor = b.with_constant(ty, BinaryOp::Max, LEAST_MAGNITUDE, largest);
        let factor = b.with_constant(ty, BinaryOp::Div, ROUNDED_LIMIT.into(), divisor);
        b.repeat_bytes(factor, F32.bytes(), self.vector_type(F32))
    }

    /// Stores the levels of one vector, and returns them as `i32`.
    fn round(&self, b: &mut Builder, factors: Vreg, [from, to]: [View; 2], piece: Chunk) -> Vreg {
        let values = Source::Memory(from.address(b, [0, piece.start]));
        let scaled = Source::Reg(
            b.vector(self.vector_type(F32), Op::Binary(BinaryOp::Mul, factors, values)),
        );
        let levels = b.vector(self.vector_type(I32), Op::Convert { from: F32, source: scaled });
        let narrow = b.vector(self.vector_type(I32), Op::Narrow(levels, to.element));
        let address = to.address(b, [0, piece.start]);
        b.store_bytes(narrow, address, piece.len * to.element.bytes());
        levels
    }

    /// The zero point's share of a partial sum: the sum of the span's levels, times minus the
    /// common zero point. If each group has its own, that factor is left to the fold.
    fn correction(&self, b: &mut Builder, sums: Vreg) -> Vreg {
        let (ty, sum) =
            (Type::holding(1, F32), reduce_lanes(b, self.vector_type(I32), BinaryOp::Add, sums));
        let sum = b.vector(ty, Op::Convert { from: I32, source: Source::Reg(sum) });
        let zero = self.groups.common_zero_point(&self.plan.problem).unwrap_or(1);
        b.with_constant(ty, BinaryOp::Mul, -f64::from(zero * self.groups.gain), sum)
    }

    fn vectors(&self) -> impl Iterator<Item = Chunk> {
        Chunk::first(self.groups.span).split(self.plan.lanes.count)
    }

    fn vector_type(&self, element: ElementType) -> Type {
        Type::holding(self.plan.lanes.count, element)
    }
}

/// Combines all lanes of 32 bits into the first.
fn reduce_lanes(b: &mut Builder, mut ty: Type, op: BinaryOp, mut value: Vreg) -> Vreg {
    while ty.bytes > SEGMENT {
        ty.bytes /= 2;
        let upper = b.vector(ty, Op::UpperHalf(value));
        value = b.binary(ty, op, value, upper);
    }
    let upper = b.vector(ty, Op::Zip { left: value, right: value, unit: 8, high: true });
    let pair = b.binary(ty, op, value, upper);
    let spread = b.vector(ty, Op::Zip { left: pair, right: pair, unit: 4, high: false });
    let second = b.vector(ty, Op::Zip { left: spread, right: spread, unit: 8, high: true });
    b.binary(ty, op, spread, second)
}

fn store_first_lane(b: &mut Builder, value: Vreg, to: View) {
    let address = to.address(b, [0, 0]);
    b.store_bytes(value, address, F32.bytes());
}
