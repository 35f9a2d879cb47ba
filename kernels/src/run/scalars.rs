//! The arguments of a checked or timed call that are not pointers.

use super::{
    call::Argument,
    data::{TestValues, coefficients},
};
use crate::{ElementType, Problem, Sizes, entry::ArgumentKind};

/// The calling conventions leave the upper half of a 32-bit argument's register undefined. This
/// garbage goes there, to catch a kernel that reads it.
const UPPER_HALF: u64 = 0x5a5a_5a5a << 32;

/// `None` for a pointer, and for the number of a part.
pub(super) fn argument(
    problem: &Problem,
    kind: ArgumentKind,
    sizes: Sizes,
    values: TestValues,
) -> Option<Argument> {
    let coefficient =
        |index: usize| number(problem.sum_dtype(), coefficients(problem, values)[index]);
    Some(match kind {
        ArgumentKind::Size(dimension) => (sizes.to_array()[dimension] as usize).into(),
        ArgumentKind::Ld(operand) => (operand.tuned_ld(sizes.to_array()) as usize).into(),
        ArgumentKind::Alpha => coefficient(0),
        ArgumentKind::Beta => coefficient(1),
        _ => return None,
    })
}

/// A value that is passed in this type.
fn number(element: ElementType, value: f64) -> Argument {
    match element {
        ElementType::F64 => Argument::Float(value.to_bits()),
        ElementType::F32 => Argument::Float(UPPER_HALF | u64::from((value as f32).to_bits())),
        _ => Argument::Word((UPPER_HALF | u64::from((value as i32).cast_unsigned())) as usize),
    }
}
