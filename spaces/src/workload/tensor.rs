//! Turns a product of strided tensors of any rank, as oneDNN and benchdnn state it, into a problem.
//!
//! The last two dimensions are the matrix. The others are batch dimensions, in which a size of 1 is
//! broadcast. They are merged into M, or into the problem's one batch dimension, as far as their
//! strides allow. Those that remain multiply the number of calls.

use tilewright_kernels::{Problem, Size};

use super::findings::{Skip, Translation};

/// oneDNN's own limit.
const RANK_LIMIT: usize = 12;

pub(super) struct Tensor {
    sizes: Vec<u64>,
    /// In elements. They saturate, and the problem's own limits then refuse them.
    strides: Vec<u64>,
}

/// Numbers joined by `x`, two at least.
pub(super) fn numbers(text: &str) -> Option<Vec<u64>> {
    let numbers = text.split(['x', 'X']).map(|number| number.parse().ok());
    numbers.collect::<Option<Vec<_>>>().filter(|all| (2..=RANK_LIMIT).contains(&all.len()))
}

/// The sizes of C, if those of A and B are compatible.
pub(super) fn result_sizes(a: &[u64], b: &[u64]) -> Option<Vec<u64>> {
    let ((batch_a, &[m, k]), (batch_b, &[depth, n])) =
        (a.split_last_chunk()?, b.split_last_chunk()?);
    let broadcast = |(&a, &b)| if a == 1 { Some(b) } else { (a == b || b == 1).then_some(a) };
    let sizes = batch_a.iter().zip(batch_b).map(broadcast).chain([Some(m), Some(n)]);
    sizes.collect::<Option<_>>().filter(|_| k == depth && a.len() == b.len())
}

impl Tensor {
    pub fn row_major(sizes: &[u64]) -> Self {
        Self::dense(sizes, &Vec::from_iter(0..sizes.len()))
    }

    /// `order` is a permutation of the dimensions, outermost first.
    pub fn dense(sizes: &[u64], order: &[usize]) -> Self {
        let (mut strides, mut stride) = (vec![0; sizes.len()], 1u64);
        for &dim in order.iter().rev() {
            (strides[dim], stride) = (stride, stride.saturating_mul(sizes[dim]));
        }
        Self { sizes: sizes.to_vec(), strides }
    }

    pub fn strided(sizes: &[u64], strides: Vec<u64>) -> Option<Self> {
        (sizes.len() == strides.len()).then(|| Self { sizes: sizes.to_vec(), strides })
    }

    /// Whether its matrices are transposed, and their leading dimension.
    fn layout(&self) -> Option<(bool, u64)> {
        let (&[rows, columns], &[down, across]) =
            (self.sizes.last_chunk()?, self.strides.last_chunk()?);
        // The stride of a dimension of size 1 means nothing.
        if across == 1 || columns == 1 {
            Some((false, if rows == 1 { columns } else { down }))
        } else {
            (down == 1 || rows == 1).then_some((true, across))
        }
    }
}

/// A dimension of the batch, with its strides in A, B and C.
#[derive(Clone, Copy)]
struct BatchDim {
    count: u64,
    strides: [u64; 3],
}

impl BatchDim {
    /// Merges the next outer dimensions into this one, for as long as their strides continue it.
    /// They are popped from the end of `outer`.
    fn absorb(mut self, outer: &mut Vec<Self>) -> Self {
        while let Some(next) = outer
            .pop_if(|next| next.strides == self.strides.map(|it| it.saturating_mul(self.count)))
        {
            self.count = self.count.saturating_mul(next.count);
        }
        self
    }
}

/// The sizes of C are the [`result_sizes`] of A's and B's.
pub(super) fn product(tensors: [Tensor; 3]) -> Result<Translation, Skip> {
    let [a, _, c] = &tensors;
    let (Some((batch, &[m, n])), Some(&k), [Some(of_a), Some(of_b), Some((false, ldc))]) =
        (c.sizes.split_last_chunk(), a.sizes.last(), tensors.each_ref().map(Tensor::layout))
    else {
        return Err(Skip::new("a product with a transposed result, or with no stride of 1"));
    };
    let ((trans_a, lda), (trans_b, ldb)) = (of_a, of_b);
    let batch_dim = |(dim, &count): (usize, &u64)| {
        let stride = |tensor: &Tensor| if tensor.sizes[dim] == 1 { 0 } else { tensor.strides[dim] };
        (count != 1).then(|| BatchDim { count, strides: tensors.each_ref().map(stride) })
    };
    let mut outer: Vec<BatchDim> = batch.iter().enumerate().filter_map(batch_dim).collect();
    // Members that share B and follow one another in A and C are simply more rows.
    let rows = BatchDim { count: m, strides: [lda, 0, ldc] };
    let m = if trans_a { m } else { rows.absorb(&mut outer).count };
    let batch = outer.pop().map(|innermost| innermost.absorb(&mut outer));
    let mut problem = Problem::new(m, n, k);
    problem.batch = Size::Static(batch.map_or(1, |batch| batch.count));
    (problem.trans_a, problem.trans_b) = (trans_a, trans_b);
    [problem.lda, problem.ldb, problem.ldc] = [lda, ldb, ldc].map(Some);
    [problem.stride_a, problem.stride_b, problem.stride_c] =
        [0, 1, 2].map(|operand| batch.map(|batch| batch.strides[operand]));
    if tensors.iter().any(|tensor| tensor.sizes.contains(&0)) {
        return Err(Skip::new("an empty product"));
    }
    Ok(Translation { calls: outer.iter().map(|it| it.count as f64).product(), ..problem.into() })
}
