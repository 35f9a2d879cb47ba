//! The elementwise steps that follow the product, and are fused into its kernel.
//!
//! A step is declared here: its name, its types, its operands and its cost. `lower::epilogue` emits
//! it, and `run::reference` computes it independently, so that tests can compare the two.

use std::{
    fmt,
    hash::{Hash, Hasher},
    mem,
};

use serde::{Deserialize, Serialize};

use crate::{
    ElementType,
    operand::{
        Dimension::{M, N},
        Meaning, Operand, Role,
    },
};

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
    /// `x / (1 + exp(-x))`.
    Silu,
    /// `x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2`.
    GeluTanh,
    /// Multiplies by a dense `[m,n]` matrix for each member of the batch, element by element.
    Mul,
}

/// What a step costs in generated code, as the planner's budgets count it.
pub(crate) struct StepCost {
    /// Roughly, for each vector of results.
    pub instructions: u32,
    /// The most vector registers that it needs beside the results.
    pub temporaries: u32,
}

impl StepCost {
    /// An operation or two, with an operand that may have to be loaded in two pieces.
    pub const SIMPLE: Self = Self { instructions: 2, temporaries: 2 };

    /// Applying `alpha` and `beta`, which keeps a factor in a register beside that operand.
    pub const SCALING: Self = Self { instructions: 3, temporaries: 3 };
}

impl Step {
    /// Every step that has no parameters, with its name in a problem's text.
    pub(crate) const NAMES: [(&str, Self); 12] = [
        ("bias", Self::Bias),
        ("scale_n", Self::ScaleN),
        ("scale_m", Self::ScaleM),
        ("add", Self::Add),
        ("add_t", Self::AddTransposed),
        ("relu", Self::Relu),
        ("gelu", Self::Gelu),
        ("dequant", Self::Dequant),
        ("requant", Self::Requant),
        ("silu", Self::Silu),
        ("gelu_tanh", Self::GeluTanh),
        ("mul", Self::Mul),
    ];

    /// The type of its result, if it applies to values of this type.
    pub(crate) fn result_type(self, input: ElementType) -> Option<ElementType> {
        use ElementType::{F32, I8, I32};
        match (self, input) {
            (Self::Dequant, I32) => Some(F32),
            (Self::Requant, I32 | F32) => Some(I8),
            (Self::Dequant | Self::Requant, _) => None,
            (Self::Gelu | Self::Silu | Self::GeluTanh, _) => input.is_float().then_some(input),
            (Self::Clamp { low, high }, I32 | I8) => (low.ceil() <= high.floor()).then_some(input),
            (Self::Relu, _) => Some(input),
            _ => (input != I8).then_some(input),
        }
    }

    /// The operands that it takes when it is applied to values of type `input`.
    pub(super) fn operands(self, input: ElementType) -> Vec<Operand> {
        use ElementType::{F32, I32};
        let named = |name| Role::Epilogue { name, earlier: 0 };
        let role = named(self.name());
        let scales =
            |meaning, element, along| Operand { meaning, ..Operand::vector(role, element, along) };
        match self {
            Self::Bias => vec![Operand::vector(role, input, N)],
            Self::ScaleN => vec![scales(Meaning::Scales, input, N)],
            Self::ScaleM => vec![scales(Meaning::Scales, input, M)],
            Self::Add | Self::Mul => vec![Operand::matrix(role, input, [M, N])],
            Self::AddTransposed => vec![Operand::matrix(role, input, [N, M])],
            Self::Relu | Self::Clamp { .. } | Self::Gelu | Self::Silu | Self::GeluTanh => {
                Vec::new()
            }
            Self::Dequant => vec![scales(Meaning::QuantizationScales, F32, N)],
            Self::Requant => vec![
                scales(Meaning::QuantizationScales, F32, N),
                Operand::scalar(named("zero_point"), I32),
            ],
        }
    }

    pub(crate) fn cost(self) -> StepCost {
        match self {
            Self::Gelu | Self::Silu => StepCost { instructions: 32, temporaries: 3 },
            Self::GeluTanh => StepCost { instructions: 36, temporaries: 4 },
            _ => StepCost::SIMPLE,
        }
    }

    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|&&(_, step)| step == self).map_or("clamp", |&(name, _)| name)
    }

    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::Clamp { low, high } => low <= high,
            _ => true,
        }
    }
}

// The bounds of a valid clamp are not NaN, so equality is reflexive.
impl Eq for Step {}

impl Hash for Step {
    fn hash<H: Hasher>(&self, state: &mut H) {
        mem::discriminant(self).hash(state);
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Clamp { low, high } = self {
            return write!(f, "clamp({}:{})", shortest(*low), shortest(*high));
        }
        self.name().fmt(f)
    }
}

/// A number as a problem's text has it. `Debug` switches to an exponent where digits would be many.
pub(super) fn shortest(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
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
