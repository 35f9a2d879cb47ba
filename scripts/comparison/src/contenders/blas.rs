//! The CBLAS routines, and MKL's extension for weights that are packed ahead.

use anyhow::Result;

use super::{Contender, Shared};
use crate::operands::{Memory, Operands, Real};

const ROW_MAJOR: i32 = 101;
const PACKED: i32 = 151;
const B_MATRIX: i32 = 162;

/// The layout, then how to read A and B, then M, N and K.
#[rustfmt::skip]
type Gemm<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);
#[rustfmt::skip]
type Compute<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, *const T, i32, *const T, i32, T, *mut T, i32);
#[rustfmt::skip]
type Gemv<T> = unsafe extern "C" fn(i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);
type PackedBytes = unsafe extern "C" fn(i32, i32, i32, i32) -> usize;
type Pack<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, T, *const T, i32, *mut T);

fn transposition(is_transposed: bool) -> i32 {
    if is_transposed { 112 } else { 111 }
}

fn routine<T: Real>(name: &str) -> String {
    format!("cblas_{}{name}", T::LETTER)
}

pub fn gemm<'a, T: Real>(
    name: &'static str,
    library: Shared,
    on: &'a Operands<T>,
) -> Result<Contender<'a>> {
    let ([m, n, k], [lda, ldb, ldc]) = (on.shape.sizes(), on.shape.leading());
    let [of_a, of_b] = [on.shape.trans_a, on.shape.trans_b].map(transposition);
    let [zero, one] = [0.0, 1.0].map(T::from);
    // SAFETY: this is the signature in cblas.h, and the sizes are those of the operands.
    unsafe {
        let gemm: Gemm<T> = library.function(&routine::<T>("gemm"))?;
        let product = move |[a, b, c]: [*mut T; 3]| {
            gemm(ROW_MAJOR, of_a, of_b, m, n, k, one, a, lda, b, ldb, zero, c, ldc);
        };
        Ok(Contender::new(name, on.for_each_member(product)))
    }
}

/// For a C of one row or one column.
pub fn gemv<'a, T: Real>(
    name: &'static str,
    library: Shared,
    on: &'a Operands<T>,
) -> Result<Option<Contender<'a>>> {
    let [m, n, k] = on.shape.sizes();
    let (matrix, results, has_rows_along_k) = match (m, n) {
        (1, _) => (1, n, on.shape.trans_b),
        (_, 1) => (0, m, !on.shape.trans_a),
        _ => return Ok(None),
    };
    let (rows, columns) = if has_rows_along_k { (results, k) } else { (k, results) };
    let (how, [zero, one]) = (transposition(!has_rows_along_k), [0.0, 1.0].map(T::from));
    // SAFETY: as for `gemm`.
    unsafe {
        let gemv: Gemv<T> = library.function(&routine::<T>("gemv"))?;
        let product = move |all: [*mut T; 3]| {
            let (matrix, vector) = (all[matrix], all[1 - matrix]);
            gemv(ROW_MAJOR, how, rows, columns, one, matrix, columns, vector, 1, zero, all[2], 1);
        };
        Ok(Some(Contender::new(name, on.for_each_member(product))))
    }
}

/// For a single constant B.
pub fn packed_gemm<'a, T: Real>(mkl: Shared, on: &'a Operands<T>) -> Result<Option<Contender<'a>>> {
    if !on.shape.const_b || on.shape.batch > 1 {
        return Ok(None);
    }
    let ([m, n, k], [lda, ldb, ldc], [a, b, c]) = (on.shape.sizes(), on.shape.leading(), on.starts);
    let [of_a, of_b] = [on.shape.trans_a, on.shape.trans_b].map(transposition);
    let [zero, one] = [0.0, 1.0].map(T::from);
    // SAFETY: these are the signatures in mkl_cblas.h, and the memory has the size that MKL asks for.
    unsafe {
        let bytes: PackedBytes = mkl.function(&routine::<T>("gemm_pack_get_size"))?;
        let pack: Pack<T> = mkl.function(&routine::<T>("gemm_pack"))?;
        let compute: Compute<T> = mkl.function(&routine::<T>("gemm_compute"))?;
        let packed = Memory::new(bytes(B_MATRIX, m, n, k))?;
        pack(ROW_MAJOR, B_MATRIX, of_b, m, n, k, one, b, ldb, packed.start());
        let product = move || {
            compute(ROW_MAJOR, of_a, PACKED, m, n, k, a, lda, packed.start(), ldb, zero, c, ldc);
        };
        Ok(Some(Contender::new("MKL", product)))
    }
}
