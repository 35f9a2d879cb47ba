//! Sizes of dimensions, known ahead or only at the call.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// What may stand between the sizes of a shape, as in `128x768x768`.
pub(super) const TIMES_SIGNS: [char; 3] = ['x', 'X', '×'];

/// The size of one dimension. As text it is `128`, `1..512` or `?`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    /// Built into the kernel.
    Static(u64),
    /// An argument of the kernel. Any value is correct; the range, ends included, is tuned for.
    Dynamic {
        /// The smallest size to tune for.
        min: u64,
        /// The largest size to tune for.
        max: u64,
    },
}

impl Size {
    /// The largest size of a dimension, which is also the limit of a 32-bit BLAS.
    pub const LIMIT: u64 = i32::MAX as u64;

    /// What `?` stands for.
    pub const UNKNOWN: Self = Self::Dynamic { min: 1, max: 512 };

    /// The size, if it is static.
    pub fn fixed(self) -> Option<u64> {
        match self {
            Self::Static(size) => Some(size),
            Self::Dynamic { .. } => None,
        }
    }

    /// Whether the size is an argument of the kernel.
    pub fn is_dynamic(self) -> bool {
        self.fixed().is_none()
    }

    /// The static size, or the upper end of the range.
    pub fn largest(self) -> u64 {
        match self {
            Self::Static(max) | Self::Dynamic { max, .. } => max,
        }
    }

    /// The static size, or an odd one near the geometric middle of the range, which leaves
    /// remainders. Kernels are timed there, and at the largest.
    #[doc(hidden)]
    pub fn middle(self) -> u64 {
        match self {
            Self::Static(size) => size,
            Self::Dynamic { min, max } => ((min * max).isqrt() | 1).clamp(min, max),
        }
    }

    /// The static size, or the lower end of the range.
    pub(crate) fn smallest(self) -> u64 {
        match self {
            Self::Static(min) | Self::Dynamic { min, .. } => min,
        }
    }

    pub(super) fn is_valid(self) -> bool {
        let ordered = !matches!(self, Self::Dynamic { min, max } if min > max);
        ordered && (1..=Self::LIMIT).contains(&self.largest())
    }
}

impl From<u64> for Size {
    fn from(size: u64) -> Self {
        Self::Static(size)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Static(size) => write!(f, "{size}"),
            Self::Dynamic { min, max } => write!(f, "{min}..{max}"),
        }
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.fixed() {
            Some(size) => serializer.serialize_u64(size),
            None => serializer.collect_str(self),
        }
    }
}

/// The sizes of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sizes {
    /// The number of products.
    pub batch: u64,
    /// The rows of A and C.
    pub m: u64,
    /// The columns of B and C.
    pub n: u64,
    /// The columns of A and the rows of B.
    pub k: u64,
}

impl From<[u64; 4]> for Sizes {
    fn from([batch, m, n, k]: [u64; 4]) -> Self {
        Self { batch, m, n, k }
    }
}

impl Sizes {
    /// Batch, M, N and K.
    pub fn to_array(self) -> [u64; 4] {
        [self.batch, self.m, self.n, self.k]
    }

    /// The multiplications and additions of the product.
    pub fn flops(self) -> f64 {
        2.0 * self.batch as f64 * self.m as f64 * self.n as f64 * self.k as f64
    }
}
