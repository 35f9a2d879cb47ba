//! Column-major products, as BLAS has them.
//!
//! A column-major matrix is its own transpose in row-major order. So `C = A B` is the row-major
//! `C' = B' A'`: A and B change places, and so do M and N.

use std::mem::swap;

use tilewright_kernels::{Problem, Scale, Step};

use super::Cause;

/// The row-major form of a plain product whose fields describe a column-major one.
pub(super) fn exchanged(mut problem: Problem) -> Problem {
    swap(&mut problem.m, &mut problem.n);
    swap(&mut problem.trans_a, &mut problem.trans_b);
    swap(&mut problem.lda, &mut problem.ldb);
    swap(&mut problem.stride_a, &mut problem.stride_b);
    problem
}

/// The same for any product. What only B or only a column can have is refused.
pub(super) fn row_major(problem: &Problem) -> Result<Problem, Cause> {
    let of_b_alone = [
        (problem.const_b, "const_b"),
        (problem.b_scale != Scale::None, "b_scale"),
        (problem.b_bits == 7, "b_bits"),
        (problem.b_dtype != problem.dtype, "two types"),
    ];
    if let Some((_, what)) = of_b_alone.into_iter().find(|&(applies, _)| applies) {
        return Err(Cause::ColumnMajor(what.into()));
    }
    let mut problem = exchanged(problem.clone());
    for step in &mut problem.epilogue.0 {
        *step = match *step {
            Step::ScaleM => Step::ScaleN,
            Step::ScaleN => Step::ScaleM,
            Step::Add | Step::AddTransposed | Step::Mul => *step,
            Step::Relu | Step::Clamp { .. } | Step::Gelu | Step::GeluTanh | Step::Silu => *step,
            other => return Err(Cause::ColumnMajor(other.to_string())),
        };
    }
    problem.normalized().map_err(Cause::Exchanged)
}
