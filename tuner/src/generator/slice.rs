//! A small part of a huge problem, on which a candidate that is far too slow shows that cheaply.
//!
//! Only an outer dimension is cut. K, the types and the strides that were given stay, so the
//! microkernel does the same work for each tile. Of a convolution, only the batch is cut.

use tilewright_kernels::{Problem, Size, internal::Dimension};

/// A slice has about this much arithmetic, or this many bytes of operands: a few milliseconds.
const SLICE_FLOPS: f64 = 2e8;
const SLICE_BYTES: f64 = 8e6;

/// A candidate that passes pays for the slice as well, so that must be a small share of the whole.
const LEAST_SAVING: u64 = 8;

/// With fewer rows or columns, packing the other operand would outweigh the product.
const LEAST_SIDE: u64 = 256;

/// A multiple of the common tile sizes, so that a slice leaves the remainder that the whole does.
const PERIOD: u64 = 96;

/// `None` unless the problem is huge, and has a long dimension of static size.
pub(super) fn of(problem: &Problem) -> Option<Problem> {
    let bytes = problem.operand_bytes().iter().map(|&bytes| bytes as f64).sum::<f64>();
    let excess = (problem.largest_sizes().flops() / SLICE_FLOPS).max(bytes / SLICE_BYTES);
    let mut dimensions = problem.dimensions();
    let cut = |dimension: Dimension| {
        let size = dimensions[dimension].fixed()?;
        let wanted = (size as f64 / excess) as u64;
        let cut = match dimension {
            Dimension::Batch => wanted.max(1),
            _ => wanted.max(LEAST_SIDE) / PERIOD * PERIOD + size % PERIOD,
        };
        Some((size / cut, dimension, cut))
    };
    let is_free = |&it: &Dimension| it == Dimension::Batch || problem.conv.is_none();
    let cuts =
        [Dimension::Batch, Dimension::M, Dimension::N].into_iter().filter(is_free).filter_map(cut);
    let (_, dimension, size) = cuts.max_by_key(|it| it.0).filter(|it| it.0 >= LEAST_SAVING)?;
    dimensions[dimension] = Size::Static(size);
    let mut slice = problem.clone();
    [slice.batch, slice.m, slice.n, slice.k] = dimensions;
    Some(slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_huge_problems_are_cut_along_their_longest_outer_dimension() {
        let slice = |text: &str| of(&text.parse().unwrap()).map(|it| it.to_string());
        assert_eq!(slice("43x50265x768").as_deref(), Some("43x2457x768 f32"));
        assert_eq!(slice("1..64x50265x768").as_deref(), Some("1..64x2073x768 f32"));
        assert_eq!(slice("4096x64x64x64").as_deref(), Some("162x64x64x64 f32"));
        assert_eq!([slice("1024x1024x1024"), slice("8x8x1000000")], [None, None]);
    }
}
