//! Predicts whether `rten-shape-inference` can fold an expression's constants.
//!
//! It folds them in `i32` without a check, so an overflow would give a wrong size. An expression
//! that might overflow is therefore never handed to it.

use rten_shape_inference::SymExpr;

pub(super) fn can_fold(expression: &SymExpr) -> bool {
    fold(expression).is_some()
}

/// What folding leaves of an expression.
#[derive(Clone, Copy)]
enum Folded {
    Number(i32),
    /// Bounds on the constants that can still combine with outer ones: that of the dividend, and
    /// that of the divisor.
    Symbolic([i32; 2]),
}

use Folded::{Number, Symbolic};

impl Folded {
    fn bounds(self) -> [i32; 2] {
        match self {
            Number(value) => [value.saturating_abs().max(1), 1],
            Symbolic(bounds) => bounds,
        }
    }
}

/// `None` if it may overflow.
fn fold(expression: &SymExpr) -> Option<Folded> {
    use SymExpr::{Add, Broadcast, Div, DivCeil, Max, Min, Mul, Neg, Sub, Value, Var};
    let (left, right) = match expression {
        Value(value) => return Some(Number(*value)),
        Var(_) => return Some(Symbolic([1, 1])),
        Neg(inner) => {
            let inner = fold(inner)?;
            return if let Number(it) = inner { it.checked_neg().map(Number) } else { Some(inner) };
        }
        Add(x, y) | Sub(x, y) | Mul(x, y) | Div(x, y) | DivCeil(x, y) => (fold(x)?, fold(y)?),
        Max(x, y) | Min(x, y) | Broadcast(x, y) => (fold(x)?, fold(y)?),
    };
    let ([a, b], [c, d]) = (left.bounds(), right.bounds());
    Some(match (expression, left, right) {
        (Add(..), Number(x), Number(y)) => Number(x.checked_add(y)?),
        // The crate adds the negated operand.
        (Sub(..), Number(x), Number(y)) => Number(x.checked_add(y.checked_neg()?)?),
        (Mul(..), Number(x), Number(y)) => Number(x.checked_mul(y)?),
        (Div(..), Number(x), Number(y)) if y != 0 => Number(x.checked_div(y)?),
        (Min(..), Number(x), Number(y)) => Number(x.min(y)),
        (Max(..), Number(x), Number(y)) => Number(x.max(y)),
        (Add(..) | Sub(..), ..) => Symbolic([a.checked_add(c)?, b.max(d)]),
        (Mul(..), ..) => Symbolic([a.checked_mul(c)?, b.checked_mul(d)?]),
        (Div(..) | DivCeil(..), ..) => Symbolic([a, b.checked_mul(c)?]),
        // The open end of a slice stays inside its minimum.
        (Min(..) | Max(..), ..) => Symbolic([1, 1]),
        _ => Symbolic([a.max(c), b.max(d)]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_count_across_symbols_but_not_across_a_minimum() {
        let (x, number) = (|| SymExpr::pos_var("x"), SymExpr::Value);
        for (factor, fits) in [(32767, true), (32768, false)] {
            assert_eq!(can_fold(&(number(65536) * number(factor))), fits);
            assert_eq!(can_fold(&(number(65536) * x() * number(factor))), fits);
            assert_eq!(can_fold(&(x() / number(65536) / number(factor))), fits);
        }
        assert!(can_fold(&(x().min(&number(i32::MAX)) - number(1))));
        assert!(!can_fold(&(number(i32::MIN) / number(-1))));
    }
}
