//! The elementwise steps that follow the product.

use std::{
    fmt,
    hash::{Hash, Hasher},
    mem,
};

use serde::{Deserialize, Serialize};

use crate::ElementType;

/// The most steps in an epilogue.
pub(super) const STEP_LIMIT: usize = 16;

/// One step of an epilogue. Operands have the type of the running value, unless stated.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// Adds one value for each column.
    Bias,
    /// Multiplies by one value for each column.
    ScaleN,
    /// Multiplies by one value for each row.
    ScaleM,
    /// Adds a dense `[m,n]` matrix for each member of the batch.
    Add,
    /// Adds the transpose of a dense `[n,m]` matrix for each member of the batch.
    AddTransposed,
    /// Replaces negative values by zero.
    Relu,
    /// Limits values to a range.
    Clamp {
        /// The smallest result.
        low: f64,
        /// The largest result.
        high: f64,
    },
    /// `x (1 + erf(x / √2)) / 2`.
    Gelu,
    /// Turns `i32` into `f32`, times one `f32` for each column.
    Dequant,
    /// Multiplies by one `f32` for each column, rounds to the nearest even integer, adds an `i32`
    /// zero point and saturates to `i8`.
    Requant,
}

/// How the values of a step's operand correspond to the elements of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spread {
    Single,
    Columns,
    Rows,
    Matrix,
    TransposedMatrix,
}

/// An array that a step takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepOperand {
    pub step: Step,
    pub spread: Spread,
    pub element: ElementType,
}

impl Step {
    pub(crate) const NAMES: [(&str, Self); 9] = [
        ("bias", Self::Bias),
        ("scale_n", Self::ScaleN),
        ("scale_m", Self::ScaleM),
        ("add", Self::Add),
        ("add_t", Self::AddTransposed),
        ("relu", Self::Relu),
        ("gelu", Self::Gelu),
        ("dequant", Self::Dequant),
        ("requant", Self::Requant),
    ];

    /// The type of its result, if it applies to values of this type.
    pub(crate) fn result_type(self, input: ElementType) -> Option<ElementType> {
        use ElementType::{F32, I8, I32};
        match (self, input) {
            (Self::Dequant, I32) => Some(F32),
            (Self::Requant, I32 | F32) => Some(I8),
            (Self::Dequant | Self::Requant, _) => None,
            (Self::Gelu, _) => input.is_float().then_some(input),
            (Self::Clamp { low, high }, I32 | I8) => (low.ceil() <= high.floor()).then_some(input),
            (Self::Relu, _) => Some(input),
            _ => (input != I8).then_some(input),
        }
    }

    /// The operands that it takes when it is applied to values of this type.
    pub(crate) fn operands(self, input: ElementType) -> Vec<(Spread, ElementType)> {
        let scales = (Spread::Columns, ElementType::F32);
        match self {
            Self::Bias | Self::ScaleN => vec![(Spread::Columns, input)],
            Self::ScaleM => vec![(Spread::Rows, input)],
            Self::Add => vec![(Spread::Matrix, input)],
            Self::AddTransposed => vec![(Spread::TransposedMatrix, input)],
            Self::Relu | Self::Clamp { .. } | Self::Gelu => Vec::new(),
            Self::Dequant => vec![scales],
            Self::Requant => vec![scales, (Spread::Single, ElementType::I32)],
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::Clamp { low, high } => low <= high,
            _ => true,
        }
    }
}

// A valid clamp has no NaN.
impl Eq for Step {}

impl Hash for Step {
    fn hash<H: Hasher>(&self, state: &mut H) {
        mem::discriminant(self).hash(state);
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Clamp { low, high } = self {
            // Debug switches to an exponent where the digits would be many.
            let bound = |bound: &f64| format!("{bound:?}").trim_end_matches(".0").to_owned();
            return write!(f, "clamp({}:{})", bound(low), bound(high));
        }
        Self::NAMES.iter().filter(|(_, step)| step == self).try_for_each(|(name, _)| name.fmt(f))
    }
}

/// Steps that are applied once and in order. As text they are joined by `+`, or `none`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Epilogue(pub Vec<Step>);

impl fmt::Display for Epilogue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: Vec<String> = self.0.iter().map(Step::to_string).collect();
        f.write_str(&if steps.is_empty() { "none".to_owned() } else { steps.join("+") })
    }
}

impl From<Epilogue> for String {
    fn from(epilogue: Epilogue) -> Self {
        epilogue.to_string()
    }
}
