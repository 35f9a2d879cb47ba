//! faer's `matmul`.

use faer::{Accum, MatMut, MatRef, Par, linalg::matmul};

use super::Contender;
use crate::operands::{Operands, Real};

pub fn matmul<'a, T: Real>(on: &'a Operands<T>) -> Contender<'a> {
    let (m, n, k) = (on.shape.m, on.shape.n, on.shape.k);
    let [of_a, of_b, of_c] = on.shape.strides().map(|pair| pair.map(usize::cast_signed));
    let product = move |[a, b, c]: [*mut T; 3]| {
        // SAFETY: the three are distinct matrices with these sizes and strides.
        let (a, b, c) = unsafe {
            (
                MatRef::from_raw_parts(a.cast_const(), m, k, of_a[0], of_a[1]),
                MatRef::from_raw_parts(b.cast_const(), k, n, of_b[0], of_b[1]),
                MatMut::from_raw_parts_mut(c, m, n, of_c[0], of_c[1]),
            )
        };
        matmul::matmul(c, Accum::Replace, a, b, T::from(1.0), Par::Seq);
    };
    Contender::new("faer", on.for_each_member(product))
}
