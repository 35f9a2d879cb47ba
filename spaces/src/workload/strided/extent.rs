//! Sizes and strides that may be dynamic.
//!
//! Two extents are equal only if they are equal in every call. So the rows of a dense `?x?` matrix
//! are known to follow one another, though neither its size nor its stride is known.

use std::ops::Mul;

use tilewright_kernels::Size;

/// A number times some distinct symbols, each of which is known only at run time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::workload) struct Extent {
    /// It saturates, and the problem's own limits then refuse it.
    factor: u64,
    /// A bit for each symbol.
    symbols: u64,
}

impl Extent {
    pub const ZERO: Self = Self { factor: 0, symbols: 0 };
    pub const ONE: Self = Self { factor: 1, symbols: 0 };

    /// The number if there is one, and else this symbol, which is below 64.
    pub fn known_or(number: Option<u64>, symbol: usize) -> Self {
        number.map_or(Self { factor: 1, symbols: 1 << symbol }, Self::from)
    }

    pub fn fixed(self) -> Option<u64> {
        (self.symbols == 0).then_some(self.factor)
    }

    /// Its value if every symbol is 1.
    pub fn least(self) -> u64 {
        self.factor
    }

    /// Several dynamic sizes together get the range of one, which keeps the operands small enough
    /// to tune.
    pub fn size(self) -> Size {
        let max = Size::UNKNOWN.largest().max(self.factor.saturating_mul(2));
        self.fixed().map_or(Size::Dynamic { min: self.factor, max }, Size::Static)
    }
}

impl From<u64> for Extent {
    fn from(factor: u64) -> Self {
        Self { factor, symbols: 0 }
    }
}

impl Mul for Extent {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "the product has the symbols of both")]
    fn mul(self, other: Self) -> Self {
        match self.factor.saturating_mul(other.factor) {
            0 => Self::ZERO,
            factor => Self { factor, symbols: self.symbols | other.symbols },
        }
    }
}
