//! The types of matrix elements.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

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
pub enum ElementType {
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// A signed byte.
    I8,
}

impl ElementType {
    /// The size of one element.
    pub fn bytes(self) -> u32 {
        match self {
            Self::I8 => 1,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The name of the type in C.
    pub fn c_name(self) -> &'static str {
        match self {
            Self::F32 => "float",
            Self::F64 => "double",
            Self::I8 => "int8_t",
        }
    }
}
