//! Integer arithmetic that folds as it is built.
//!
//! Lowering treats static and dynamic sizes alike. What is static disappears here.

use std::ops::{Add, Mul, Sub};

use super::{Address, Builder, IntOp, Reg, Scalar};

/// `reg * scale + offset`. Keeping the scale apart proves that an index times a tile is a
/// multiple of that tile, and keeping the offset apart turns it into a displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Int {
    term: Option<(Reg, i64)>,
    offset: i64,
}

impl Int {
    pub const ZERO: Self = Self { term: None, offset: 0 };
    pub const ONE: Self = Self { term: None, offset: 1 };

    pub fn constant(self) -> Option<i64> {
        self.term.is_none().then_some(self.offset)
    }

    /// The register with its scale, and the offset.
    pub(super) fn parts(self) -> (Option<(Reg, i64)>, i64) {
        (self.term, self.offset)
    }
}

impl From<i64> for Int {
    fn from(offset: i64) -> Self {
        Self { term: None, offset }
    }
}

impl From<u32> for Int {
    fn from(value: u32) -> Self {
        i64::from(value).into()
    }
}

/// For sizes and strides, which a valid problem keeps far below 2^63.
impl From<u64> for Int {
    fn from(value: u64) -> Self {
        value.cast_signed().into()
    }
}

impl From<Reg> for Int {
    fn from(reg: Reg) -> Self {
        Self { term: Some((reg, 1)), offset: 0 }
    }
}

impl<T: Into<i64>> Add<T> for Int {
    type Output = Self;

    fn add(self, addend: T) -> Self {
        Self { offset: self.offset.wrapping_add(addend.into()), ..self }
    }
}

impl<T: Into<i64>> Sub<T> for Int {
    type Output = Self;

    fn sub(self, subtrahend: T) -> Self {
        Self { offset: self.offset.wrapping_sub(subtrahend.into()), ..self }
    }
}

impl<T: Into<i64>> Mul<T> for Int {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        let factor = factor.into();
        let term = self.term.map(|(reg, scale)| (reg, scale.wrapping_mul(factor)));
        Self {
            term: term.filter(|&(_, scale)| scale != 0),
            offset: self.offset.wrapping_mul(factor),
        }
    }
}

/// The values that an integer can take, ends included.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub min: i64,
    pub max: i64,
}

impl Bounds {
    fn exactly(value: i64) -> Self {
        Self { min: value, max: value }
    }

    fn of(op: IntOp, left: Self, right: Self) -> Self {
        let apply = |x: i64, y: i64| match op {
            IntOp::Add => x.saturating_add(y),
            IntOp::Sub => x.saturating_sub(y),
            IntOp::Mul => x.saturating_mul(y),
            IntOp::Div => x.max(0) / y,
            IntOp::Rem => x.clamp(0, y - 1),
            IntOp::Min => x.min(y),
            IntOp::Max => x.max(y),
        };
        let corners = [left.min, left.max].map(|x| [right.min, right.max].map(|y| apply(x, y)));
        let [[a, b], [c, d]] = corners;
        let min = if op == IntOp::Rem { 0 } else { a.min(b).min(c).min(d) };
        Self { min, max: a.max(b).max(c).max(d) }
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Builder {
    pub fn bounds(&self, value: Int) -> Bounds {
        let Some((reg, scale)) = value.term else { return Bounds::exactly(value.offset) };
        let scaled = Bounds::of(IntOp::Mul, self.bounds_of(reg), Bounds::exactly(scale));
        Bounds::of(IntOp::Add, scaled, Bounds::exactly(value.offset))
    }

    pub fn add(&mut self, x: Int, y: Int) -> Int {
        let offset = x.offset.wrapping_add(y.offset);
        let ((left, left_scale), (right, right_scale)) = match (x.term, y.term) {
            (None, term) | (term, None) => return Int { term, offset },
            (Some(x), Some(y)) if x.0 == y.0 => return Int::from(x.0) * (x.1 + y.1) + offset,
            (Some(x), Some(y)) if x.1 < 0 => (y, x),
            (Some(x), Some(y)) => (x, y),
        };
        let common = gcd(left_scale, right_scale);
        let op = if right_scale < 0 { IntOp::Sub } else { IntOp::Add };
        let (left, right) = (Int::from(left), Int::from(right));
        self.compute(op, left * (left_scale / common), right * (right_scale.abs() / common))
            * common
            + offset
    }

    pub fn sub(&mut self, x: Int, y: Int) -> Int {
        self.add(x, y * -1)
    }

    pub fn mul(&mut self, x: Int, y: Int) -> Int {
        match (x.constant(), y.constant()) {
            (Some(factor), _) => y * factor,
            (_, Some(factor)) => x * factor,
            _ => self.compute(IntOp::Mul, x, y),
        }
    }

    pub fn div(&mut self, x: Int, divisor: impl Into<i64>) -> Int {
        let divisor = divisor.into();
        let Bounds { min, max } = self.bounds(x);
        match x.term {
            _ if min.div_euclid(divisor) == max.div_euclid(divisor) => {
                min.div_euclid(divisor).into()
            }
            Some((reg, scale)) if scale % divisor == 0 => {
                Int::from(reg) * (scale / divisor) + x.offset.div_euclid(divisor)
            }
            _ => self.compute(IntOp::Div, x, divisor.into()),
        }
    }

    pub fn div_ceil(&mut self, x: Int, divisor: impl Into<i64>) -> Int {
        let divisor = divisor.into();
        self.div(x + (divisor - 1), divisor)
    }

    pub fn rem(&mut self, x: Int, divisor: impl Into<i64>) -> Int {
        let divisor = divisor.into();
        match x.term {
            Some((_, scale)) if scale % divisor != 0 => self.compute(IntOp::Rem, x, divisor.into()),
            _ => x.offset.rem_euclid(divisor).into(),
        }
    }

    pub fn min(&mut self, x: Int, y: Int) -> Int {
        self.ordered(x, y).map_or_else(|| self.compute(IntOp::Min, x, y), |[low, _]| low)
    }

    pub fn max(&mut self, x: Int, y: Int) -> Int {
        self.ordered(x, y).map_or_else(|| self.compute(IntOp::Max, x, y), |[_, high]| high)
    }

    /// Both values in rising order, if that is known.
    fn ordered(&self, x: Int, y: Int) -> Option<[Int; 2]> {
        [[x, y], [y, x]].into_iter().find(|&[low, high]| {
            (low.term == high.term && low.offset <= high.offset)
                || self.bounds(low).max <= self.bounds(high).min
        })
    }

    pub fn address(&mut self, base: Int, offset: Int) -> Address {
        let displacement = base.offset.wrapping_add(offset.offset);
        // Half of the range is left for the pieces of a partial access.
        let near = if displacement.abs() < 1 << 30 { displacement } else { 0 };
        let base = self.register(Int { offset: displacement - near, ..base });
        let index = offset.term.map(|(reg, scale)| {
            let shift = scale.trailing_zeros().min(3);
            (self.register(Int::from(reg) * (scale >> shift)), 1 << shift)
        });
        Address { base, index, offset: near as i32 }
    }

    pub fn scalar(&mut self, value: Int) -> Scalar {
        value.constant().map_or_else(|| Scalar::Reg(self.register(value)), Scalar::Const)
    }

    fn register(&mut self, value: Int) -> Reg {
        match value.parts() {
            (Some((reg, 1)), 0) => reg,
            (Some((reg, scale)), 0) => self.instruction(IntOp::Mul, reg.into(), scale.into()),
            (_, offset) => self.instruction(IntOp::Add, value - offset, offset.into()),
        }
    }

    fn compute(&mut self, op: IntOp, left: Int, right: Int) -> Int {
        self.instruction(op, left, right).into()
    }

    fn instruction(&mut self, op: IntOp, left: Int, right: Int) -> Reg {
        let bounds = Bounds::of(op, self.bounds(left), self.bounds(right));
        let (left, right) = (self.scalar(left), self.scalar(right));
        self.intern((op, left, right), bounds)
    }
}
