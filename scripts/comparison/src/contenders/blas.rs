//! The CBLAS routines, which three of the libraries have.

use anyhow::Result;

use super::Contender;
use crate::{
    dtype::Real,
    operands::Operands,
    shape::{A, B, C},
    shared::Shared,
    team::Team,
};

pub const ROW_MAJOR: i32 = 101;

/// The layout, then how to read A and B, then M, N and K.
#[rustfmt::skip]
type Gemm<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);
#[rustfmt::skip]
type Gemv<T> = unsafe extern "C" fn(i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);

pub fn transposition(is_transposed: bool) -> i32 {
    if is_transposed { 112 } else { 111 }
}

pub fn routine<T: Real>(name: &str) -> String {
    format!("cblas_{}{name}", T::LETTER)
}

/// The ways to run a routine on a batch. Inside a parallel region a library keeps to one thread.
///
/// # Safety
///
/// `product` may run on several members at once.
pub unsafe fn forms<'a, T: 'static>(
    name: &'static str,
    on: &'a Operands,
    team: Team,
    product: impl Fn([*mut T; 3]) + Copy + 'static,
) -> Vec<Contender<'a>> {
    // SAFETY: the caller vouches for `product`.
    let spreading = unsafe { Contender::spreading(name, on, team, product) };
    spreading.into_iter().chain([Contender::looping(name, on, product)]).collect()
}

pub fn gemms<'a, T: Real>(
    name: &'static str,
    library: Shared,
    on: &'a Operands,
    team: Team,
) -> Result<Vec<Contender<'a>>> {
    let ([m, n, k], [lda, ldb, ldc]) = (on.shape.sizes(), on.shape.leading());
    let [of_a, of_b] = [on.shape.trans_a, on.shape.trans_b].map(transposition);
    let [zero, one] = [0.0, 1.0].map(T::from);
    // SAFETY: this is the signature in cblas.h, the sizes are those of the operands, and BLAS
    // routines are reentrant.
    unsafe {
        let gemm: Gemm<T> = library.function(&routine::<T>("gemm"))?;
        let product = move |[a, b, c]: [*mut T; 3]| {
            gemm(ROW_MAJOR, of_a, of_b, m, n, k, one, a, lda, b, ldb, zero, c, ldc);
        };
        Ok(forms(name, on, team, product))
    }
}

/// For a C of one row or one column.
pub fn gemvs<'a, T: Real>(
    name: &'static str,
    library: Shared,
    on: &'a Operands,
    team: Team,
) -> Result<Vec<Contender<'a>>> {
    let [m, n, k] = on.shape.sizes();
    let (matrix, vector, results, has_rows_along_k) = match (m, n) {
        (1, _) => (B, A, n, on.shape.trans_b),
        (_, 1) => (A, B, m, !on.shape.trans_a),
        _ => return Ok(Vec::new()),
    };
    let ([of_a, of_b, of_c], leading) = (on.shape.strides(), on.shape.leading()[matrix]);
    let steps = if matrix == B { [of_a[1], of_c[1]] } else { [of_b[0], of_c[0]] };
    let [step_x, step_y] = steps.map(|step| step as i32);
    let (rows, columns) = if has_rows_along_k { (results, k) } else { (k, results) };
    let (how, [zero, one]) = (transposition(!has_rows_along_k), [0.0, 1.0].map(T::from));
    // SAFETY: as for `gemms`.
    unsafe {
        let gemv: Gemv<T> = library.function(&routine::<T>("gemv"))?;
        let product = move |all: [*mut T; 3]| {
            let (a, x, y) = (all[matrix], all[vector], all[C]);
            gemv(ROW_MAJOR, how, rows, columns, one, a, leading, x, step_x, zero, y, step_y);
        };
        Ok(forms(name, on, team, product))
    }
}
