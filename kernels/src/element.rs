//! The types of matrix elements.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// The supported types of A and B.
pub(crate) const TYPE_PAIRS: [(ElementType, ElementType); 7] = [
    (ElementType::F32, ElementType::F32),
    (ElementType::F64, ElementType::F64),
    (ElementType::F32, ElementType::I8),
    (ElementType::F32, ElementType::Bf16),
    (ElementType::F32, ElementType::F16),
    (ElementType::I8, ElementType::I8),
    (ElementType::U8, ElementType::I8),
];

/// The type of a matrix's elements.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum ElementType {
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// A signed byte.
    I8,
    /// An unsigned byte.
    U8,
    /// A signed 16-bit integer, to which bytes are widened where that multiplies faster.
    I16,
    /// A signed 32-bit integer.
    I32,
    /// The upper half of an `f32`.
    Bf16,
    /// IEEE half precision.
    F16,
}

impl ElementType {
    /// The size of one element.
    pub fn bytes(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::Bf16 | Self::F16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::F64 => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::Bf16 | Self::F16)
    }

    /// The name of the type in C, where a 16-bit float is passed as its bits.
    #[doc(hidden)]
    pub fn c_name(self) -> &'static str {
        match self {
            Self::F32 => "float",
            Self::F64 => "double",
            Self::I8 => "int8_t",
            Self::U8 => "uint8_t",
            Self::I16 => "int16_t",
            Self::I32 => "int32_t",
            Self::Bf16 | Self::F16 => "uint16_t",
        }
    }
}
