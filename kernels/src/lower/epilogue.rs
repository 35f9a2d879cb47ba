//! Lowers the steps of an epilogue. They work on a tile while it is in registers.
//!
//! Each step takes its operands in the order of `Step::operands`, and may use as many further
//! registers as `Step::cost` states.

use super::{result_tile::ResultTile, view::View};
use crate::{
    ElementType::{F32, F64, I32},
    Problem, Step,
    ir::{BinaryOp, Builder, MacShape, Op, Source, Type, Vreg},
};

/// Bounds a value before its conversion to `i32`: far beyond where a byte saturates, and with room
/// to add a zero point.
const REQUANT_LIMIT: f64 = (1 << 30) as f64;

/// `erfc(t / √2) ≈ P(t)^-16` for `t` from 0 to `limit`, beyond which it no longer matters.
/// The coefficients, highest power first, are a minimax fit for the error of `gelu` itself.
struct TailFit {
    limit: f64,
    coefficients: &'static [f64],
}

const SINGLE_FIT: TailFit = TailFit {
    limit: 6.0,
    coefficients: &[
        7.978621162551255e-7,
        -1.8701738457309153e-6,
        7.394222996190617e-5,
        -3.4244490227235863e-6,
        3.311491677116667e-3,
        2.1128424321562297e-2,
        4.986892971035834e-2,
        1.0,
    ],
};

const DOUBLE_FIT: TailFit = TailFit {
    limit: 9.0,
    coefficients: &[
        -4.21352933052336e-14,
        1.8563124210616234e-12,
        -3.7559396556163717e-11,
        4.624035348407235e-10,
        -3.8396862052953655e-9,
        2.234030074261847e-8,
        -8.835541226040544e-8,
        1.961584283686224e-7,
        1.9134490980209635e-7,
        -2.8838982242099104e-6,
        1.3235929296461974e-5,
        4.108027639762474e-5,
        3.725072800777524e-5,
        3.2837322409293235e-3,
        2.1137765829479672e-2,
        4.986778505197387e-2,
        1.0,
    ],
};

/// Applies all steps. After `requant` the values stay `i32`, and saturate only as they are stored.
/// That is why only steps that commute with saturation may follow it.
pub(super) fn apply(
    b: &mut Builder,
    problem: &Problem,
    values: &mut ResultTile,
    operands: &[View],
) {
    let mut operands = operands.iter();
    let mut combine = |b: &mut Builder, values: &ResultTile, op| {
        operands.next().inspect(|&&operand| values.combine(b, op, operand));
    };
    for &step in &problem.epilogue.0 {
        match step {
            Step::Bias | Step::Add | Step::AddTransposed => combine(b, values, BinaryOp::Add),
            Step::ScaleN | Step::ScaleM => combine(b, values, BinaryOp::Mul),
            Step::Relu => values.limit(b, BinaryOp::Max, 0.0),
            Step::Clamp { low, high } if values.element() == I32 => {
                clamp(b, values, low.ceil(), high.floor())
            }
            Step::Clamp { low, high } => clamp(b, values, low, high),
            Step::Gelu => values.for_each(b, gelu),
            Step::Dequant | Step::Requant => {
                values.convert(b, F32);
                combine(b, values, BinaryOp::Mul);
                if step == Step::Requant {
                    clamp(b, values, -REQUANT_LIMIT, REQUANT_LIMIT);
                    values.convert(b, I32);
                    combine(b, values, BinaryOp::Add);
                }
            }
        }
    }
}

fn clamp(b: &mut Builder, values: &ResultTile, low: f64, high: f64) {
    values.limit(b, BinaryOp::Max, low);
    values.limit(b, BinaryOp::Min, high);
}

/// `max(x, 0) - |x| erfc(|x| / √2) / 2`, in three more registers.
fn gelu(b: &mut Builder, x: Vreg, ty: Type) {
    let fit = if ty.element == F64 { DOUBLE_FIT } else { SINGLE_FIT };
    let binary =
        |b: &mut Builder, op, left, right| b.vector(ty, Op::Binary(op, left, Source::Reg(right)));
    let with_constant = |b: &mut Builder, op, constant, right| {
        let left = b.splat(ty, constant);
        binary(b, op, left, right)
    };
    let negated = with_constant(b, BinaryOp::Sub, 0.0, x);
    let magnitude = binary(b, BinaryOp::Max, negated, x);
    let t = with_constant(b, BinaryOp::Min, fit.limit, magnitude);

    let highest = b.splat(ty, fit.coefficients[0]);
    let polynomial = fit.coefficients[1..].iter().fold(highest, |higher, &coefficient| {
        let sum = b.splat(ty, coefficient);
        b.update(sum, ty, Op::MulAdd(MacShape::float(ty.element), higher, Source::Reg(t)));
        sum
    });
    let power = (0..4).fold(polynomial, |power, _| binary(b, BinaryOp::Mul, power, power));
    let doubled = binary(b, BinaryOp::Add, power, power);
    let tail = binary(b, BinaryOp::Div, t, doubled);
    let positive = with_constant(b, BinaryOp::Max, 0.0, x);
    b.update(x, ty, Op::Binary(BinaryOp::Sub, positive, Source::Reg(tail)));
}
