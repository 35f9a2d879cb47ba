//! `alpha` and `beta` of `C = alpha A B + beta C`, known ahead or only at the call.

use std::{
    fmt,
    hash::{Hash, Hasher},
    mem,
};

use serde::{Serialize, Serializer};

use super::epilogue::shortest;
use crate::ElementType;

/// A factor of the product or of the old C. As text it is a number, or `?`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coefficient {
    /// Built into the kernel.
    Static(f64),
    /// An argument of the kernel, in the type of C.
    Dynamic,
}

impl Coefficient {
    /// The default `beta`.
    pub const ZERO: Self = Self::Static(0.0);
    /// The default `alpha`.
    pub const ONE: Self = Self::Static(1.0);

    /// The value, if it is static.
    #[doc(hidden)]
    pub fn fixed(self) -> Option<f64> {
        match self {
            Self::Static(value) => Some(value),
            Self::Dynamic => None,
        }
    }

    /// Whether the type holds it without overflow or underflow, and an integer type exactly.
    pub(super) fn fits(self, element: ElementType) -> bool {
        self.fixed().is_none_or(|value| match element {
            _ if value == 0.0 => true,
            ElementType::F64 => value.is_normal(),
            ElementType::F32 => (value as f32).is_normal(),
            _ => f64::from(value as i32) == value,
        })
    }

    // Serde's attributes take these four as functions.
    pub(super) fn zero() -> Self {
        Self::ZERO
    }

    pub(super) fn one() -> Self {
        Self::ONE
    }

    pub(super) fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    pub(super) fn is_one(&self) -> bool {
        *self == Self::ONE
    }
}

// A valid coefficient is not NaN, so equality is reflexive.
impl Eq for Coefficient {}

impl Hash for Coefficient {
    fn hash<H: Hasher>(&self, state: &mut H) {
        mem::discriminant(self).hash(state);
    }
}

impl fmt::Display for Coefficient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0, which it equals.
        f.write_str(&self.fixed().map_or("?".into(), |value| shortest(value + 0.0)))
    }
}

impl Serialize for Coefficient {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.fixed() {
            Some(value) => serializer.serialize_f64(value),
            None => serializer.collect_str(self),
        }
    }
}
