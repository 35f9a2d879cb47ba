//! Lowers the steps of an epilogue. They work on a tile while it is in registers.
//!
//! Each step takes its operands in the order of `Step::operands`, and may use as many further
//! registers as `Step::cost` states.

use super::{activation, result_tile::ResultTile, view::View};
use crate::{
    ElementType::{F32, I32},
    Problem, Step,
    ir::{BinaryOp, Builder},
};

/// Bounds a value before its conversion to `i32`: far beyond where a byte saturates, and with room
/// to add a zero point.
const REQUANT_LIMIT: f64 = (1 << 30) as f64;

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
            Step::ScaleN | Step::ScaleM | Step::Mul => combine(b, values, BinaryOp::Mul),
            Step::Relu => values.limit(b, BinaryOp::Max, 0.0),
            Step::Clamp { low, high } if values.element() == I32 => {
                clamp(b, values, low.ceil(), high.floor())
            }
            Step::Clamp { low, high } => clamp(b, values, low, high),
            Step::Gelu => values.for_each(b, activation::gelu),
            Step::Silu => values.for_each(b, activation::silu),
            Step::GeluTanh => values.for_each(b, activation::gelu_tanh),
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
