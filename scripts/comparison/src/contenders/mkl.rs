//! MKL's extensions to CBLAS for floats: weights packed ahead, batches, and generated kernels.

use std::{ffi::c_void, ptr};

use anyhow::Result;

use super::{
    Contender,
    blas::{self, ROW_MAJOR, routine, transposition},
};
use crate::{
    dtype::Real,
    operands::{Memory, Operands},
    shared::Shared,
    team::Team,
};

pub const PACKED: i32 = 151;
pub const B_MATRIX: i32 = 162;

/// `MKL_JIT_SUCCESS`. Where MKL generates no kernel, it would only call `gemm`.
const GENERATED: i32 = 0;

pub type PackedBytes = unsafe extern "C" fn(i32, i32, i32, i32) -> usize;
type Pack<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, T, *const T, i32, *mut T);
#[rustfmt::skip]
type Compute<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, *const T, i32, *const T, i32, T, *mut T, i32);
#[rustfmt::skip]
type Batch<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, T, *const T, i32, i32, *const T, i32, i32, T, *mut T, i32, i32, i32);
#[rustfmt::skip]
type Generate<T> = unsafe extern "C" fn(&mut *mut c_void, i32, i32, i32, i32, i32, i32, T, i32, i32, T, i32) -> i32;
type Kernel<T> = unsafe extern "C" fn(*mut c_void, *mut T, *mut T, *mut T);
type GetKernel<T> = unsafe extern "C" fn(*mut c_void) -> Kernel<T>;

pub fn extensions<'a, T: Real>(
    mkl: Shared,
    on: &'a Operands,
    team: Team,
) -> Result<Vec<Contender<'a>>> {
    let mut field = generated::<T>(mkl, on, team)?;
    field.extend(packed::<T>(mkl, on)?);
    field.extend(batched::<T>(mkl, on)?);
    Ok(field)
}

/// For a single constant B.
fn packed<'a, T: Real>(mkl: Shared, on: &'a Operands) -> Result<Option<Contender<'a>>> {
    if !on.shape.const_b || on.shape.batch > 1 {
        return Ok(None);
    }
    let ([m, n, k], [lda, ldb, ldc], [a, b, c]) =
        (on.shape.sizes(), on.shape.leading(), on.starts());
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

fn batched<'a, T: Real>(mkl: Shared, on: &'a Operands) -> Result<Option<Contender<'a>>> {
    let strides = on.shape.storage().map(|it| i32::try_from(it.rows * it.leading));
    let (batch @ 2.., [Ok(to_a), Ok(to_b), Ok(to_c)]) = (on.shape.batch as i32, strides) else {
        return Ok(None);
    };
    let ([m, n, k], [lda, ldb, ldc], [a, b, c]) =
        (on.shape.sizes(), on.shape.leading(), on.starts());
    let [of_a, of_b] = [on.shape.trans_a, on.shape.trans_b].map(transposition);
    let [zero, one] = [0.0, 1.0].map(T::from);
    // SAFETY: this is the signature in mkl_cblas.h, and the sizes are those of the operands.
    unsafe {
        let gemm: Batch<T> = mkl.function(&routine::<T>("gemm_batch_strided"))?;
        #[rustfmt::skip]
        let product = move || gemm(
            ROW_MAJOR, of_a, of_b, m, n, k, one, a, lda, to_a, b, ldb, to_b, zero, c, ldc, to_c, batch,
        );
        Ok(Some(Contender::new("MKL", product)))
    }
}

/// The kernel stays until the process ends.
fn generated<'a, T: Real>(mkl: Shared, on: &'a Operands, team: Team) -> Result<Vec<Contender<'a>>> {
    let ([m, n, k], [lda, ldb, ldc]) = (on.shape.sizes(), on.shape.leading());
    let [of_a, of_b] = [on.shape.trans_a, on.shape.trans_b].map(transposition);
    let ([zero, one], mut jitter) = ([0.0, 1.0].map(T::from), ptr::null_mut());
    // SAFETY: these are the signatures in mkl_blas.h, the sizes are those of the operands, and a
    // generated kernel is reentrant.
    unsafe {
        let generate: Generate<T> =
            mkl.function(&format!("mkl_cblas_jit_create_{}gemm", T::LETTER))?;
        let get: GetKernel<T> = mkl.function(&format!("mkl_jit_get_{}gemm_ptr", T::LETTER))?;
        if generate(&mut jitter, ROW_MAJOR, of_a, of_b, m, n, k, one, lda, ldb, zero, ldc)
            != GENERATED
        {
            return Ok(Vec::new());
        }
        let kernel = get(jitter);
        Ok(blas::forms("MKL", on, team, move |[a, b, c]| kernel(jitter, a, b, c)))
    }
}
