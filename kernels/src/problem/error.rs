//! Why a text or a set of fields is not a problem.

use super::{Coefficient, Size, Step, epilogue::STEP_LIMIT};
use crate::{ElementType, UnknownName, element::TYPE_PAIRS};

/// Why a problem makes no sense. Further causes have only their message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum ProblemError {
    #[error(
        "{0:?} is not a size: expected a number from 1 to {limit}, a rising range such as 1..512, or ?",
        limit = Size::LIMIT
    )]
    Size(String),
    #[error("a shape is MxNxK or BxMxNxK, but this one has {0} sizes")]
    Rank(usize),
    #[error("expected {expected}, not {found:?}")]
    Word { expected: &'static str, found: String },
    #[error("{0:?} is not a clamp: expected clamp(LO:HI), with LO at most HI")]
    Clamp(String),
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error("ld{operand} is {ld}, but a stored row has {row} elements")]
    ShortRows { operand: char, ld: u64, row: u64 },
    #[error("stride_c is {0}, so the members of C would overlap")]
    OverlappingResults(u64),
    #[error("operand {} would span more than 16 TiB", .0.to_ascii_uppercase())]
    TooLarge(char),
    #[error("dtype {0} with b_dtype {1} is not supported; the pairs are {pairs}", pairs = type_pairs())]
    Types(ElementType, ElementType),
    #[error("b_scale needs dtype f32")]
    ScaleType,
    #[error("b_scale const needs const_b; use b_scale runtime for a B that changes")]
    ScaleWithoutConstB,
    #[error("an epilogue has at most {STEP_LIMIT} steps")]
    LongEpilogue,
    #[error("the epilogue step {0} does not apply to {1} values")]
    StepType(Step, ElementType),
    #[error("accumulate adds the old C to a product of {0}, but the epilogue makes C {1}")]
    AccumulateType(ElementType, ElementType),
    #[doc(hidden)]
    #[error("alpha and beta scale a product of {0} and the old C, but the epilogue makes C {1}")]
    CoefficientType(ElementType, ElementType),
    #[doc(hidden)]
    #[error("{0} is {1}, which {2} cannot hold")]
    Coefficient(&'static str, Coefficient, ElementType),
    #[doc(hidden)]
    #[error("accumulate is a beta of 1, but beta is {0}")]
    TwoBetas(Coefficient),
    #[doc(hidden)]
    #[error("with ldc ?, the members of C follow one another, so there can be no stride_c")]
    StrideWithDynamicLd,
    #[doc(hidden)]
    #[error("{field} is {found}, but must be {allowed}")]
    Setting { field: &'static str, found: String, allowed: &'static str },
    #[doc(hidden)]
    #[error("{field} needs {needed}")]
    Needs { field: &'static str, needed: &'static str },
    #[doc(hidden)]
    #[error("{field} is {found}, but must be from {min} to {max}")]
    Range { field: &'static str, found: u32, min: u32, max: u32 },
    #[doc(hidden)]
    #[error("groups is {groups}, which does not divide the {found} {field}")]
    Groups { groups: u32, field: &'static str, found: u32 },
    #[doc(hidden)]
    #[error("it has no output: a window's {side} is {window}, and the padded input's only {input}")]
    NoOutput { side: &'static str, window: u64, input: u64 },
    #[doc(hidden)]
    #[error("it has {count} {what}, and the limit is {}", Size::LIMIT)]
    TooMany { what: &'static str, count: u64 },
    #[doc(hidden)]
    #[error("a convolution has a batch and an epilogue, but no other field of a product")]
    ConvolutionFields,
    #[doc(hidden)]
    #[error("a convolution gives f32, but the epilogue makes it {0}")]
    ConvolutionType(ElementType),
}

fn type_pairs() -> String {
    TYPE_PAIRS.map(|(a, b)| format!("{a} x {b}")).join(", ")
}
