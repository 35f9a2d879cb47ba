//! The three transforms of Winograd's F(2x2, 3x3). Each is `T X Tᵀ` for a small matrix T, where
//! every element of X is a vector of channels or filters.
//!
//! All factors are powers of two, so small integers stay exact.

use crate::ir::{BinaryOp, Builder, Op, Source, Type, Vreg};

/// A row of T: a factor, the columns in which it has +1, and those in which it has -1.
type Row = (f64, &'static [usize], &'static [usize]);

/// Lavin and Gray call these Bᵀ, G and Aᵀ.
pub(super) const INPUT: [Row; 4] =
    [(1.0, &[0], &[2]), (1.0, &[1, 2], &[]), (1.0, &[2], &[1]), (1.0, &[1], &[3])];
pub(super) const FILTER: [Row; 4] =
    [(1.0, &[0], &[]), (0.5, &[0, 1, 2], &[]), (0.5, &[0, 2], &[1]), (1.0, &[2], &[])];
pub(super) const OUTPUT: [Row; 2] = [(1.0, &[0, 1, 2], &[]), (1.0, &[1], &[2, 3])];

pub(super) struct Transform {
    pub matrix: &'static [Row],
    pub ty: Type,
}

impl Transform {
    /// Hands the first `count` elements of one row of `T X Tᵀ` to `take`, each with its column.
    /// `element` reads X by row and column. Six registers are enough.
    pub fn row(
        &self,
        b: &mut Builder,
        row: usize,
        count: usize,
        mut element: impl FnMut(&mut Builder, [usize; 2]) -> Source,
        mut take: impl FnMut(&mut Builder, usize, Vreg),
    ) {
        // The row of T X, as far as it is needed.
        let mut row_of_tx = [None; 4];
        for (column, &across @ (_, added, subtracted)) in self.matrix[..count].iter().enumerate() {
            for &inner in added.iter().chain(subtracted) {
                row_of_tx[inner].get_or_insert_with(|| {
                    self.combine(b, self.matrix[row], |b, outer| element(b, [outer, inner]))
                });
            }
            let known = |_: &mut Builder, inner: usize| {
                Source::Reg(row_of_tx[inner].expect("the loop above has computed it"))
            };
            let value = self.combine(b, across, known);
            take(b, column, value);
        }
    }

    fn combine(
        &self,
        b: &mut Builder,
        (factor, added, subtracted): Row,
        mut term: impl FnMut(&mut Builder, usize) -> Source,
    ) -> Vreg {
        let first = term(b, added[0]);
        let first = b.in_register(self.ty, first);
        let others = (added[1..].iter().map(|it| (BinaryOp::Add, it)))
            .chain(subtracted.iter().map(|it| (BinaryOp::Sub, it)));
        let sum = others.fold(first, |sum, (op, &index)| {
            let term = term(b, index);
            b.vector(self.ty, Op::Binary(op, sum, term))
        });
        if factor == 1.0 { sum } else { b.with_constant(self.ty, BinaryOp::Mul, factor, sum) }
    }
}
