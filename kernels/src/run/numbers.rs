//! Arrays of any element type as bytes. An `f64` holds every value of every type exactly.

use half::{bf16, f16};

use crate::ElementType;

impl ElementType {
    pub(super) fn read(self, array: &[u8], index: usize) -> f64 {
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
        }
    }

    /// Floats round, and integers saturate.
    pub(super) fn write(self, array: &mut [u8], index: usize, value: f64) {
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
        }
    }

    /// The result of an operation in this type, given the exact one: `i32` wraps.
    pub(super) fn round(self, exact: f64) -> f64 {
        match self {
            Self::F32 => (exact as f32).into(),
            Self::I32 => (exact as i64 as i32).into(),
            Self::I8 => (exact as i8).into(),
            _ => exact,
        }
    }

    /// The relative error of one rounding, twice over.
    pub(super) fn epsilon(self) -> f64 {
        match self {
            Self::F32 => f32::EPSILON.into(),
            Self::F64 => f64::EPSILON,
            _ => 0.0,
        }
    }
}
