//! Integer arithmetic that is simplified as it is built.
//!
//! Lowering treats static and dynamic sizes alike. Here, whatever constants or bounds decide is
//! folded, and only the rest becomes instructions. Dividends are never negative, and divisors are
//! positive constants.

use num_integer::gcd;

use super::{Address, Builder, Int, IntOp, Reg, Scalar, int::Bounds};

impl Builder {
    pub fn bounds(&self, value: Int) -> Bounds {
        let Some((reg, scale)) = value.term else { return Bounds::exactly(value.offset) };
        let scaled = Bounds::of(IntOp::Mul, self.bounds_of(reg), Bounds::exactly(scale));
        Bounds::of(IntOp::Add, scaled, Bounds::exactly(value.offset))
    }

    /// Keeps the common factor of both scales outside the instruction, where later divisions can
    /// cancel it.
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

    /// The lowest `count` bits, of a value that may be negative.
    pub fn low_bits(&mut self, x: Int, count: u32) -> Int {
        self.compute(IntOp::LowBits, x, count.into())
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

    /// `base + offset` as an addressing mode, with as much as possible in its scale and
    /// displacement.
    pub fn address(&mut self, base: Int, offset: Int) -> Address {
        let displacement = base.offset.wrapping_add(offset.offset);
        // Only half of the 32 bits' range is used, so that the pieces of a partial access can add
        // to it.
        let near = if displacement.abs() < 1 << 30 { displacement } else { 0 };
        let base = self.register(Int { offset: displacement - near, ..base });
        let index = offset.term.map(|(reg, scale)| {
            let shift = scale.trailing_zeros().min(3);
            (self.register(Int::from(reg) * (scale >> shift)), 1 << shift)
        });
        Address { base, index, offset: near as i32 }
    }

    /// The value as the input of a statement.
    pub fn scalar(&mut self, value: Int) -> Scalar {
        value.constant().map_or_else(|| Scalar::Reg(self.register(value)), Scalar::Const)
    }

    /// Materialises the expression.
    pub fn register(&mut self, value: Int) -> Reg {
        match (value.term, value.offset) {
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
