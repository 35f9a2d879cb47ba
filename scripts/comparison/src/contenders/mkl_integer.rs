//! MKL's product of 8-bit integers. In row-major order it takes an unsigned A and a signed B.

use anyhow::Result;

use super::{
    Contender,
    blas::{ROW_MAJOR, forms, transposition},
    mkl::{B_MATRIX, PACKED, PackedBytes},
};
use crate::{
    dtype::Dtype,
    operands::{Memory, Operands},
    shape::Shape,
    shared::Shared,
    team::Team,
};

/// `CblasFixOffset`: one number is added to all of C.
const ONE_OFFSET: i32 = 173;

/// As a float `gemm`, with the kind of C's offset before M, and an offset after each operand.
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, i32, f32, *const u8, i32, i8, *const u8, i32, i8, f32, *mut u8, i32, &i32);
type Pack = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, *const u8, i32, *mut u8);

pub fn gemms<'a>(mkl: Shared, on: &'a Operands, team: Team) -> Result<Vec<Contender<'a>>> {
    if on.shape.dtype != Dtype::U8 {
        return Ok(Vec::new());
    }
    let of_b = transposition(on.shape.trans_b);
    // SAFETY: this is the signature in mkl_cblas.h, and the routine is reentrant.
    let mut field = unsafe {
        forms("MKL", on, team, product(mkl.function("cblas_gemm_s8u8s32")?, on.shape, of_b))
    };
    if on.shape.const_b && on.shape.batch == 1 {
        field.push(packed_gemm(mkl, on)?);
    }
    Ok(field)
}

fn packed_gemm<'a>(mkl: Shared, on: &'a Operands) -> Result<Contender<'a>> {
    let ([m, n, k], [_, ldb, _], [a, b, c]) = (on.shape.sizes(), on.shape.leading(), on.starts());
    // SAFETY: these are the signatures in mkl_cblas.h, and the memory has the size that MKL asks for.
    unsafe {
        let bytes: PackedBytes = mkl.function("cblas_gemm_s8u8s32_pack_get_size")?;
        let pack: Pack = mkl.function("cblas_gemm_s8u8s32_pack")?;
        let packed = Memory::new(bytes(B_MATRIX, m, n, k))?;
        pack(ROW_MAJOR, B_MATRIX, transposition(on.shape.trans_b), m, n, k, b, ldb, packed.start());
        let product = product(mkl.function("cblas_gemm_s8u8s32_compute")?, on.shape, PACKED);
        Ok(Contender::new("MKL", move || product([a, packed.start(), c])))
    }
}

/// # Safety
///
/// The result is only called on a member of that shape, whose B is as `of_b` says.
unsafe fn product(gemm: Gemm, shape: &Shape, of_b: i32) -> impl Fn([*mut u8; 3]) + Copy + use<> {
    let ([m, n, k], [lda, ldb, ldc]) = (shape.sizes(), shape.leading());
    let of_a = transposition(shape.trans_a);
    // SAFETY: the caller vouches for the operands.
    move |[a, b, c]| unsafe {
        gemm(
            ROW_MAJOR, of_a, of_b, ONE_OFFSET, m, n, k, 1.0, a, lda, 0, b, ldb, 0, 0.0, c, ldc, &0,
        );
    }
}
