//! The smooth activations, on one vector of results.
//!
//! Each is `max(x, 0)` minus a tail that depends on `|x|` alone and falls off quickly. A tail is a
//! quotient with the 16th power of a polynomial, so it needs no exponent arithmetic and no table.
//! Its error is absolute, and its argument is clamped, so that nothing overflows.

use std::f64::consts::FRAC_2_PI;

use crate::{
    ElementType::F64,
    ir::{BinaryOp, Builder, MacShape, Op, Source, Type, Vreg},
};

/// `exp(u)` is the 16th power of a Taylor polynomial in `u / 16`, of this degree for `f32` and `f64`.
const EXPONENTIAL_DEGREES: [u32; 2] = [7, 14];

/// Bounds on `|x|` for which that power stays far below the largest `f32`.
const SILU_LIMIT: f64 = 64.0;
const GELU_TANH_LIMIT: f64 = 9.0;

/// The factor of `x³` in the definition of `gelu_tanh`.
const CUBIC: f64 = 0.044715;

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

/// `max(x, 0) - |x| erfc(|x| / √2) / 2`, in three more registers.
pub(super) fn gelu(b: &mut Builder, x: Vreg, ty: Type) {
    let fit = if ty.element == F64 { DOUBLE_FIT } else { SINGLE_FIT };
    let t = magnitude(b, ty, x, fit.limit);
    let power = sixteenth_power(b, ty, fit.coefficients, t);
    let doubled = b.binary(ty, BinaryOp::Add, power, power);
    subtract_tail(b, ty, x, [t, doubled]);
}

/// `max(x, 0) - |x| / (1 + exp(|x|))`, in three more registers.
pub(super) fn silu(b: &mut Builder, x: Vreg, ty: Type) {
    let t = magnitude(b, ty, x, SILU_LIMIT);
    let divisor = one_plus_exponential(b, ty, t);
    subtract_tail(b, ty, x, [t, divisor]);
}

/// Like [`silu`], since `(1 + tanh(y)) / 2 = 1 / (1 + exp(-2y))`. It takes four more registers.
pub(super) fn gelu_tanh(b: &mut Builder, x: Vreg, ty: Type) {
    let (t, linear) = (magnitude(b, ty, x, GELU_TANH_LIMIT), 2.0 * FRAC_2_PI.sqrt());
    let square = b.binary(ty, BinaryOp::Mul, t, t);
    let factor = polynomial(b, ty, &[linear * CUBIC, linear], square);
    let exponent = b.binary(ty, BinaryOp::Mul, factor, t);
    let divisor = one_plus_exponential(b, ty, exponent);
    subtract_tail(b, ty, x, [t, divisor]);
}

/// `min(|x|, limit)`.
fn magnitude(b: &mut Builder, ty: Type, x: Vreg, limit: f64) -> Vreg {
    let negated = b.with_constant(ty, BinaryOp::Sub, 0.0, x);
    let magnitude = b.binary(ty, BinaryOp::Max, negated, x);
    b.with_constant(ty, BinaryOp::Min, limit, magnitude)
}

fn one_plus_exponential(b: &mut Builder, ty: Type, u: Vreg) -> Vreg {
    let degree = EXPONENTIAL_DEGREES[usize::from(ty.element == F64)];
    let taylor = |power| (1..=power).fold(1.0, |term, factor| term / f64::from(16 * factor));
    let power = sixteenth_power(b, ty, &Vec::from_iter((0..=degree).rev().map(taylor)), u);
    b.with_constant(ty, BinaryOp::Add, 1.0, power)
}

fn sixteenth_power(b: &mut Builder, ty: Type, coefficients: &[f64], t: Vreg) -> Vreg {
    let base = polynomial(b, ty, coefficients, t);
    (0..4).fold(base, |power, _| b.binary(ty, BinaryOp::Mul, power, power))
}

/// By Horner's rule, with the highest power first.
fn polynomial(b: &mut Builder, ty: Type, coefficients: &[f64], t: Vreg) -> Vreg {
    let highest = b.splat(ty, coefficients[0]);
    coefficients[1..].iter().fold(highest, |higher, &coefficient| {
        let sum = b.splat(ty, coefficient);
        b.update(sum, ty, Op::MulAdd(MacShape::float(ty.element), higher, Source::Reg(t)));
        sum
    })
}

fn subtract_tail(b: &mut Builder, ty: Type, x: Vreg, [dividend, divisor]: [Vreg; 2]) {
    let tail = b.binary(ty, BinaryOp::Div, dividend, divisor);
    let positive = b.with_constant(ty, BinaryOp::Max, 0.0, x);
    b.update(x, ty, Op::Binary(BinaryOp::Sub, positive, Source::Reg(tail)));
}
