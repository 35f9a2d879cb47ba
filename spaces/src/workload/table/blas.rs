//! Notices rows that were probably copied from column-major BLAS calls, in a table that does not say
//! so.
//!
//! Such a row often reads as a valid row-major product with padded rows, which is the wrong one. Only
//! its leading dimensions tell, so a row without any is row-major.

use tilewright_kernels::Problem;

use super::Cause;
use crate::workload::layout;

const ADVICE: &str = "add a column layout, with column or row in it";

fn static_lds(problem: &Problem) -> usize {
    let lds = [problem.lda, problem.ldb, problem.ldc].into_iter().flatten();
    lds.filter(|&ld| ld != Problem::DYNAMIC_LD).count()
}

/// `None` if the row is dense as it stands, or cannot be column-major. Otherwise, whether it would
/// then be dense. One leading dimension alone is too little to say so.
fn is_dense_if_column_major(problem: &Problem) -> Option<bool> {
    let is_dense = |it: &Problem| static_lds(it) == 0;
    if is_dense(problem) || problem.clone().normalized().is_ok_and(|it| is_dense(&it)) {
        return None;
    }
    let exchanged = layout::exchanged(problem.clone()).normalized().ok()?;
    Some(is_dense(&exchanged) && static_lds(problem) > 1)
}

/// Whether a table that has this problem must state its layout, to read back without a doubt.
pub(super) fn is_doubtful(problem: &Problem) -> bool {
    is_dense_if_column_major(problem) == Some(true)
}

/// Checks a row that states no layout. `is_blas_table` says that its titles or its transpositions
/// are spelt as BLAS has them.
pub(super) fn check(
    problem: &Problem,
    is_blas_table: bool,
    warn: &mut dyn FnMut(&str),
) -> Result<(), Cause> {
    let Some(is_dense) = is_dense_if_column_major(problem) else { return Ok(()) };
    problem.clone().normalized().map_err(|error| Cause::OnlyColumnMajor(error, ADVICE))?;
    if is_dense && is_blas_table {
        return Err(Cause::LooksColumnMajor(ADVICE));
    } else if is_dense || is_blas_table {
        warn(&format!("read as row-major, though it may be a column-major call; {ADVICE}"));
    }
    Ok(())
}
