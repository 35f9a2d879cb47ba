//! The types of elements, and all that the generator knows of each outside its back ends.
//!
//! A new type needs its lines here, and its conversion to the type of the sums in each back end's
//! `vector.rs`.

use half::{bf16, f16};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// The types of A and B that a problem may have together.
pub(crate) const TYPE_PAIRS: [(ElementType, ElementType); 8] = [
    (ElementType::F32, ElementType::F32),
    (ElementType::F64, ElementType::F64),
    (ElementType::F32, ElementType::I8),
    (ElementType::F32, ElementType::Bf16),
    (ElementType::F32, ElementType::F16),
    (ElementType::I8, ElementType::I8),
    (ElementType::U8, ElementType::I8),
    (ElementType::F32, ElementType::U4),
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
    /// An unsigned nibble. A byte holds two, the first in its low bits.
    U4,
}

/// How the bits of an element are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Float,
    Signed,
    Unsigned,
}

struct Properties {
    class: Class,
    bits: u32,
    c_name: &'static str,
    rust_name: &'static str,
}

impl ElementType {
    /// Neither C99 nor stable Rust has nibbles or 16-bit floats, so those are passed as their bits.
    fn properties(self) -> Properties {
        let (class, bits, c_name, rust_name) = match self {
            Self::F32 => (Class::Float, 32, "float", "f32"),
            Self::F64 => (Class::Float, 64, "double", "f64"),
            Self::I8 => (Class::Signed, 8, "int8_t", "i8"),
            Self::U8 => (Class::Unsigned, 8, "uint8_t", "u8"),
            Self::I16 => (Class::Signed, 16, "int16_t", "i16"),
            Self::I32 => (Class::Signed, 32, "int32_t", "i32"),
            Self::Bf16 | Self::F16 => (Class::Float, 16, "uint16_t", "u16"),
            Self::U4 => (Class::Unsigned, 4, "uint8_t", "u8"),
        };
        Properties { class, bits, c_name, rust_name }
    }

    /// The size of one element, rounded up to whole bytes.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The size of one element.
    #[doc(hidden)]
    pub fn bits(self) -> u32 {
        self.properties().bits
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        self.properties().class == Class::Float
    }

    /// The type of an element in a C header.
    #[doc(hidden)]
    pub fn c_name(self) -> &'static str {
        self.properties().c_name
    }

    /// The type of an element in Rust bindings.
    #[doc(hidden)]
    pub fn rust_name(self) -> &'static str {
        self.properties().rust_name
    }

    /// The least and greatest value of an integer type.
    pub(crate) fn integer_limits(self) -> Option<(i64, i64)> {
        let Properties { class, bits, .. } = self.properties();
        let half = || 1 << (bits - 1);
        match class {
            Class::Float => None,
            Class::Signed => Some((-half(), half() - 1)),
            Class::Unsigned => Some((0, 2 * half() - 1)),
        }
    }

    /// An element of an array of bytes. An `f64` holds every value of every type exactly.
    pub(crate) fn read(self, array: &[u8], index: usize) -> f64 {
        fn at<const N: usize>(array: &[u8], index: usize) -> [u8; N] {
            array.as_chunks().0[index]
        }
        match self {
            Self::F32 => f32::from_ne_bytes(at(array, index)).into(),
            Self::F64 => f64::from_ne_bytes(at(array, index)),
            Self::I8 => i8::from_ne_bytes(at(array, index)).into(),
            Self::U8 => array[index].into(),
            Self::I16 => i16::from_ne_bytes(at(array, index)).into(),
            Self::I32 => i32::from_ne_bytes(at(array, index)).into(),
            Self::Bf16 => bf16::from_ne_bytes(at(array, index)).into(),
            Self::F16 => f16::from_ne_bytes(at(array, index)).into(),
            Self::U4 => (array[index / 2] >> (index % 2 * 4) & 15).into(),
        }
    }

    /// The result of an operation in this type, given the exact one: `i32` wraps.
    pub(crate) fn round(self, exact: f64) -> f64 {
        match self {
            Self::F32 => (exact as f32).into(),
            Self::I32 => (exact as i64 as i32).into(),
            Self::I8 => (exact as i8).into(),
            _ => exact,
        }
    }

    /// Sets an element of an array of bytes. Floats round, and integers saturate.
    pub(crate) fn write(self, array: &mut [u8], index: usize, value: f64) {
        fn put<const N: usize>(array: &mut [u8], index: usize, bytes: [u8; N]) {
            array.as_chunks_mut().0[index] = bytes;
        }
        match self {
            Self::F32 => put(array, index, (value as f32).to_ne_bytes()),
            Self::F64 => put(array, index, value.to_ne_bytes()),
            Self::I8 => put(array, index, (value as i8).to_ne_bytes()),
            Self::U8 => array[index] = value as u8,
            Self::I16 => put(array, index, (value as i16).to_ne_bytes()),
            Self::I32 => put(array, index, (value as i32).to_ne_bytes()),
            Self::Bf16 => put(array, index, bf16::from_f64(value).to_ne_bytes()),
            Self::F16 => put(array, index, f16::from_f64(value).to_ne_bytes()),
            Self::U4 => {
                let (byte, shift) = (&mut array[index / 2], index % 2 * 4);
                *byte = *byte & !(15 << shift) | (value as u8).min(15) << shift;
            }
        }
    }
}
