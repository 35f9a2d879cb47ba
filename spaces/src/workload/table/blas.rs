//! Notices rows that were probably copied from column-major BLAS calls, in a table that does not
//! say so.
//!
//! Such a row often reads as a valid row-major product with padded rows, which is the wrong one.
//! Its leading dimensions and its spellings are all that tell.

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

/// How much of a row is spelt as BLAS has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    Ours,
    /// Such as `transA`.
    BlasTitles,
    /// Such as `N`, `NT` or `dgemm`.
    BlasCells,
}

/// Checks a row that states no layout. It is refused if only the column-major reading is valid, or
/// if that is dense and the row is spelt as a call. A lesser doubt is a warning.
pub(super) fn check(
    problem: &Problem,
    spelling: Spelling,
    warn: &mut dyn FnMut(&str),
) -> Result<(), Cause> {
    let is_dense = is_dense_if_column_major(problem);
    if is_dense.is_some() {
        problem.clone().normalized().map_err(|error| Cause::OnlyColumnMajor(error, ADVICE))?;
    }
    let is_possible = || layout::exchanged(problem.clone()).normalized().is_ok();
    let is_doubtful = match (is_dense, spelling) {
        (Some(is_dense), Spelling::Ours) => is_dense,
        (Some(true), _) => return Err(Cause::LooksColumnMajor(ADVICE)),
        (Some(false), _) => true,
        (None, _) => spelling == Spelling::BlasCells && is_possible(),
    };
    if is_doubtful {
        warn(&format!("read as row-major, though it may be a column-major call; {ADVICE}"));
    }
    Ok(())
}
