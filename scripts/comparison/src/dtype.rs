//! The element types of A and B, and the type of C that each gives.

use std::fmt;

use rand::{RngExt, rngs::StdRng};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    F32,
    F64,
    I8,
    U8,
    I32,
}

impl Dtype {
    /// The types of A, B and C, where this is that of A.
    pub fn of_operands(self) -> [Self; 3] {
        match self {
            Self::I8 | Self::U8 => [self, Self::I8, Self::I32],
            _ => [self; 3],
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F32 | Self::I32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Integers are exact.
    pub fn epsilon(self) -> f64 {
        match self {
            Self::F32 => f32::EPSILON.into(),
            Self::F64 => f64::EPSILON,
            _ => 0.0,
        }
    }

    pub fn decode(self, element: &[u8]) -> f64 {
        match self {
            Self::F32 => bytemuck::pod_read_unaligned::<f32>(element).into(),
            Self::F64 => bytemuck::pod_read_unaligned(element),
            Self::I8 => element[0].cast_signed().into(),
            Self::U8 => element[0].into(),
            Self::I32 => bytemuck::pod_read_unaligned::<i32>(element).into(),
        }
    }

    /// Integers take their whole range, so that a library whose sums saturate is found out.
    pub fn randomize(self, elements: &mut [u8], rng: &mut StdRng) {
        use bytemuck::cast_slice_mut;
        match self {
            Self::F32 => cast_slice_mut(elements).fill_with(|| rng.random_range(-1.0..1.0f32)),
            Self::F64 => cast_slice_mut(elements).fill_with(|| rng.random_range(-1.0..1.0f64)),
            _ => rng.fill(elements),
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// `f32` or `f64`.
pub trait Real: Copy + From<f32> + faer::traits::ComplexField + 'static {
    /// Its letter in the names of BLAS routines.
    const LETTER: char;
}

impl Real for f32 {
    const LETTER: char = 's';
}

impl Real for f64 {
    const LETTER: char = 'd';
}
