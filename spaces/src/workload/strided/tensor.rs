//! A tensor as its sizes and its strides.

use super::Extent;

/// It has a stride for each size, in elements.
#[derive(Clone)]
pub(in crate::workload) struct Tensor {
    pub sizes: Vec<Extent>,
    pub strides: Vec<Extent>,
}

impl Tensor {
    pub fn row_major(sizes: &[Extent]) -> Self {
        Self::dense(sizes, &Vec::from_iter(0..sizes.len()))
    }

    /// `order` is a permutation of the dimensions, outermost first.
    pub fn dense(sizes: &[Extent], order: &[usize]) -> Self {
        let (mut strides, mut stride) = (vec![Extent::ZERO; sizes.len()], Extent::ONE);
        for &dim in order.iter().rev() {
            (strides[dim], stride) = (stride, stride * sizes[dim]);
        }
        Self { sizes: sizes.to_vec(), strides }
    }

    pub fn strided(sizes: &[Extent], strides: Vec<Extent>) -> Option<Self> {
        (sizes.len() == strides.len()).then(|| Self { sizes: sizes.to_vec(), strides })
    }

    /// Whether these dimensions, innermost first, make one run of elements without gaps.
    pub fn is_contiguous(&self, dims: impl IntoIterator<Item = usize>) -> bool {
        // The stride of a dimension of size 1 means nothing.
        let mut extended = dims.into_iter().filter(|&dim| self.sizes[dim] != Extent::ONE);
        let run =
            |length, dim: usize| (self.strides[dim] == length).then(|| length * self.sizes[dim]);
        extended.try_fold(Extent::ONE, run).is_some()
    }
}
