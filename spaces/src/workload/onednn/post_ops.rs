//! Translates one post-op: a sum, an activation, or a sum or a product with another operand.
//!
//! A log omits parameters from the end as long as they have their defaults. benchdnn omits the
//! `eltwise_` and `binary_` before a name.

use tilewright_kernels::{Coefficient, ElementType, Step};

use super::{Memory, Primitive, attributes, operands::Operands};
use crate::workload::{findings::Translation, strided::Folding};

/// Appends the post-op, or notes that it is left out, and why.
pub(super) fn apply(
    translation: &mut Translation,
    text: &str,
    primitive: &Primitive,
    folding: &Folding,
) {
    let (name, rest) = text.split_once(':').unwrap_or((text, ""));
    let fields = Vec::from_iter(rest.split_terminator(':'));
    let lower = name.to_lowercase();
    let outcome = match lower.trim_start_matches("eltwise_").trim_start_matches("binary_") {
        "sum" => Ok(sum(translation, &fields, primitive.memories[2])),
        kind @ ("add" | "mul") => binary(translation, kind == "add", &fields, folding),
        kind => Ok(eltwise(translation, kind, &fields)),
    };
    match outcome {
        Ok(true) => {}
        Ok(false) => translation.leave_out(format!("the post-op {text}")),
        Err(reason) => translation.leave_out(format!("the post-op {name}, whose operand {reason}")),
    }
}

/// Its fields are a scale, a zero point and a type.
fn sum(translation: &mut Translation, fields: &[&str], result: Memory) -> bool {
    let field = |at: usize, default| fields.get(at).copied().unwrap_or(default);
    let problem = &translation.problem;
    let is_plain = field(1, "0") == "0" && field(2, result.dtype) == result.dtype;
    let (beta, conv) = (coefficient(field(0, "1")), problem.conv);
    let is_sum = |step: &Step| matches!(step, Step::Bias | Step::Add | Step::AddTransposed);
    if !is_plain || result.element() != Some(problem.c_dtype()) {
        false
    } else if let Some(conv) = conv {
        beta == Coefficient::ONE && translation.push(conv.layout.residual())
    } else if problem.epilogue.0.iter().all(is_sum)
        && problem.coefficients()[1] == Coefficient::ZERO
    {
        translation.change(|problem| problem.beta = beta)
    } else {
        let is_added = beta == Coefficient::ONE && translation.push(Step::Add);
        if is_added {
            translation.note("read the post-op sum as add, which takes a dense copy of the old C");
        }
        is_added
    }
}

/// Its fields are `alpha`, `beta` and, before version 3, a scale.
fn eltwise(translation: &mut Translation, kind: &str, fields: &[&str]) -> bool {
    let number = |at: usize, default| fields.get(at).map_or(Some(default), |it| it.parse().ok());
    let (Some(alpha), Some(beta), Some(1.0)) = (number(0, 0.0), number(1, 0.0), number(2, 1.0))
    else {
        return false;
    };
    let step =
        match (kind.trim_end_matches("_use_dst_for_bwd").trim_end_matches("_dst"), alpha, beta) {
            ("relu", 0.0, _) => Step::Relu,
            ("gelu_erf", ..) => Step::Gelu,
            // Version 1 had only this form at first.
            ("gelu_tanh" | "gelu", ..) => Step::GeluTanh,
            ("swish", 1.0, _) => Step::Silu,
            ("clip" | "clip_v2", low, high) => Step::Clamp { low, high },
            ("bounded_relu" | "brelu", high, _) => Step::Clamp { low: 0.0, high },
            ("linear", 1.0, 0.0) => return true,
            ("linear", _, 0.0) => return multiply(translation, fields.first().unwrap_or(&"0")),
            _ => return false,
        };
    translation.push(step)
}

/// Its fields are the operand's type, mask, tag and strides.
fn binary(
    translation: &mut Translation,
    adds: bool,
    fields: &[&str],
    folding: &Folding,
) -> Result<bool, String> {
    let field = |at: usize, default| fields.get(at).copied().unwrap_or(default);
    let Some(mask) = attributes::mask(field(1, "0")) else { return Ok(false) };
    let (dtype, tag, strides) = (field(0, ""), field(2, Memory::ANY), field(3, ""));
    let operand = Memory { dtype, tag, strides, mask: None };
    if operand.element() != Some(translation.problem.c_dtype()) {
        return Err(format!("is of {dtype}"));
    }
    let operands = Operands::new(&translation.problem, folding);
    let step =
        if adds { operands.addition(operand, mask) } else { operands.product(operand, mask) };
    match step {
        Ok(step) => Ok(translation.push(step)),
        Err(_) if !adds && folding.spans(mask, &[]) && multiply(translation, "") => Ok(true),
        Err(reason) => Err(reason.into()),
    }
}

/// Multiplies by a scalar, which only `alpha` can do, and says whether it did.
pub(super) fn multiply(translation: &mut Translation, value: &str) -> bool {
    let problem = &translation.problem;
    let only_scales = problem.epilogue.0.iter().all(|it| matches!(it, Step::ScaleM | Step::ScaleN));
    let is_float = matches!(problem.dtype, ElementType::F32 | ElementType::F64);
    let alpha = match (problem.alpha, coefficient(value)) {
        (Coefficient::Static(a), Coefficient::Static(b)) => Coefficient::Static(a * b),
        _ => Coefficient::Dynamic,
    };
    let is_first = only_scales && problem.coefficients()[1] == Coefficient::ZERO;
    is_float && is_first && translation.change(|problem| problem.alpha = alpha)
}

/// A log rounds to six digits. So only a short binary fraction, such as 0.125, is taken as exact.
fn coefficient(text: &str) -> Coefficient {
    let is_exact = |value: &f64| (value * 1024.0).fract() == 0.0 && value.abs() < 100.0;
    text.parse().ok().filter(is_exact).map_or(Coefficient::Dynamic, Coefficient::Static)
}
