//! faer's `matmul`.

use faer::{Accum, MatMut, MatRef, Par, linalg::matmul};

use super::Contender;
use crate::{dtype::Real, operands::Operands, shape::Shape, team::Team};

const NAME: &str = "faer";

/// The caller chooses faer's threads, so with several it races on one too.
pub fn matmuls<'a, T: Real>(on: &'a Operands, team: Team) -> Vec<Contender<'a>> {
    let sequential = product::<T>(on.shape, Par::Seq);
    let mut field = vec![Contender::looping(NAME, on, sequential)];
    if team.threads > 1 {
        field.push(Contender::looping(NAME, on, product::<T>(on.shape, Par::rayon(team.threads))));
    }
    // SAFETY: a call writes only its own member of C.
    field.extend(unsafe { Contender::spreading(NAME, on, team, sequential) });
    field
}

fn product<T: Real>(shape: &Shape, threads: Par) -> impl Fn([*mut T; 3]) + Copy + use<T> {
    let (m, n, k) = (shape.m, shape.n, shape.k);
    let [of_a, of_b, of_c] = shape.strides().map(|pair| pair.map(usize::cast_signed));
    move |[a, b, c]| {
        // SAFETY: the three are distinct matrices with these sizes and strides.
        let (a, b, c) = unsafe {
            (
                MatRef::from_raw_parts(a.cast_const(), m, k, of_a[0], of_a[1]),
                MatRef::from_raw_parts(b.cast_const(), k, n, of_b[0], of_b[1]),
                MatMut::from_raw_parts_mut(c, m, n, of_c[0], of_c[1]),
            )
        };
        matmul::matmul(c, Accum::Replace, a, b, T::from(1.0), threads);
    }
}
