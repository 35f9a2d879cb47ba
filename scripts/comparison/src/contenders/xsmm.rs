//! LIBXSMM's generated kernels, for the small products that it is made for. Only a batch is
//! spread over threads.

use anyhow::Result;

use super::{Contender, blas};
use crate::{dtype::Real, operands::Operands, shared::Shared, team::Team};

/// Its kernels have no cache blocks, so beyond this they only lengthen the race.
const MOST_FLOPS: f64 = 3e8;

const SECOND_IS_TRANSPOSED: i32 = 2;
const NO_PREFETCH: i32 = 0;

type Kernel<T> = unsafe extern "C" fn(*const T, *const T, *mut T, ...);
type Dispatch<T> =
    unsafe extern "C" fn(i32, i32, i32, &i32, &i32, &i32, &T, &T, &i32, &i32) -> Option<Kernel<T>>;

/// It is column-major, so B comes first. A transposed first operand is beyond it.
pub fn kernels<'a, T: Real>(
    library: Shared,
    on: &'a Operands,
    team: Team,
) -> Result<Vec<Contender<'a>>> {
    let shape = on.shape;
    if shape.trans_b || shape.flops() / shape.batch as f64 > MOST_FLOPS {
        return Ok(Vec::new());
    }
    let ([m, n, k], [lda, ldb, ldc]) = (shape.sizes(), shape.leading());
    let flags = if shape.trans_a { SECOND_IS_TRANSPOSED } else { 0 };
    let [zero, one] = [0.0, 1.0].map(T::from);
    // SAFETY: these are the signatures in libxsmm.h, the sizes are those of the operands, and
    // the kernels are reentrant.
    unsafe {
        let dispatch: Dispatch<T> =
            library.function(&format!("libxsmm_{}mmdispatch", T::LETTER))?;
        let kernel = dispatch(n, m, k, &ldb, &lda, &ldc, &one, &zero, &flags, &NO_PREFETCH);
        let product = kernel.map(|kernel| move |[a, b, c]: [*mut T; 3]| kernel(b, a, c));
        Ok(product.map(|product| blas::forms("LIBXSMM", on, team, product)).unwrap_or_default())
    }
}
