//! Packs and unpacks arrays in plain Rust, for any encoding. Generated kernels have their own
//! packing code, which tests compare with this.
//!
//! Both directions *gather*: a part of the work is a range of the output, filled from the whole
//! input. So threads borrow disjoint slices, and each element is written once wherever the cuts
//! fall.

use std::borrow::Cow;

use super::{Encoding, EncodingError, check::checked_product};

/// An encoding applied to row-major arrays of one shape.
///
/// ```
/// use tilewright_kernels::{Encoding, Tiling};
///
/// let columns = Encoding { inner_dims_pos: vec![0], inner_tiles: vec![2], ..Encoding::default() };
/// let tiling = Tiling::new(&columns, &[3, 2])?;
/// let packed = tiling.pack(&[1, 2, 3, 4, 5, 6], 0)?;
/// assert_eq!(*packed, [1, 3, 2, 4, 5, 0, 6, 0]);
/// assert_eq!(*tiling.unpack(&packed)?, [1, 2, 3, 4, 5, 6]);
/// # Ok::<(), tilewright_kernels::EncodingError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tiling {
    shape: Vec<usize>,
    /// The dimensions of the packed array, outermost first.
    axes: Vec<PackedDim>,
}

/// A dimension of the packed array. Its index is one mixed-radix digit of the index along a
/// dimension of the plain array.
#[derive(Clone, Copy, Debug)]
struct PackedDim {
    /// That dimension of the plain array.
    dim: usize,
    extent: usize,
    /// The digit's place value along `dim`.
    step: usize,
    /// Its stride in the packed array, in elements.
    packed_stride: usize,
}

/// Consecutive elements of the output that lie evenly spaced in the input, or are padding.
enum Run {
    Elements { len: usize, first: usize, stride: usize },
    Padding { len: usize },
}

impl Tiling {
    /// Checks `encoding` against the shape of the plain array.
    pub fn new(encoding: &Encoding, shape: &[usize]) -> Result<Self, EncodingError> {
        encoding.validate(shape.len())?;
        let axis = |dim, extent, step| PackedDim { dim, extent, step, packed_stride: 0 };
        let outer = (0..shape.len()).map(|position| {
            let dim = encoding.outer_dims_perm.get(position).copied().unwrap_or(position);
            let tiled = encoding.inner_dims_pos.iter().position(|&tiled| tiled == dim);
            let tile = tiled.map_or(1, |tile_dim| encoding.inner_tiles[tile_dim]);
            axis(dim, shape[dim].div_ceil(tile), tile)
        });
        let inner = encoding.factors().map(|factor| {
            axis(encoding.inner_dims_pos[factor.tile_dim], factor.extent, factor.step)
        });
        let mut axes: Vec<PackedDim> = outer.chain(inner).collect();
        // No other product of extents exceeds this one, even if the array is empty.
        checked_product(axes.iter().map(|axis| axis.extent.max(1)))
            .ok_or(EncodingError::TooLarge)?;
        let mut stride = 1;
        for axis in axes.iter_mut().rev() {
            axis.packed_stride = stride;
            stride *= axis.extent;
        }
        Ok(Self { shape: shape.to_vec(), axes })
    }

    /// The shape of the packed array.
    pub fn packed_shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.extent).collect()
    }

    /// The number of elements of the plain array.
    pub fn plain_len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of elements of the packed array, padding included.
    pub fn packed_len(&self) -> usize {
        self.axes.iter().map(|axis| axis.extent).product()
    }

    /// Whether the packed array has the same elements in the same order as the plain one.
    pub fn is_identity(&self) -> bool {
        let in_place = |axis: &PackedDim| axis.packed_stride == self.plain_stride(axis);
        self.packed_len() == self.plain_len()
            && (self.plain_len() == 0 || self.nontrivial_axes().all(in_place))
    }

    /// The packed array. An identity layout borrows its input.
    pub fn pack<'a, T: Copy>(
        &self,
        plain: &'a [T],
        padding: T,
    ) -> Result<Cow<'a, [T]>, EncodingError> {
        check_length(plain, self.plain_len())?;
        if self.is_identity() {
            return Ok(Cow::Borrowed(plain));
        }
        let mut packed = filled(self.packed_len(), padding)?;
        self.pack_part(plain, padding, 0, &mut packed)?;
        Ok(Cow::Owned(packed))
    }

    /// The plain array, without the padding. An identity layout borrows its input.
    pub fn unpack<'a, T: Copy>(&self, packed: &'a [T]) -> Result<Cow<'a, [T]>, EncodingError> {
        check_length(packed, self.packed_len())?;
        if self.is_identity() {
            return Ok(Cow::Borrowed(packed));
        }
        let mut plain = filled(self.plain_len(), packed[0])?;
        self.unpack_part(packed, 0, &mut plain)?;
        Ok(Cow::Owned(plain))
    }

    /// Fills `part` with the elements of the packed array from `start` on.
    pub fn pack_part<T: Copy>(
        &self,
        plain: &[T],
        padding: T,
        start: usize,
        part: &mut [T],
    ) -> Result<(), EncodingError> {
        check_length(plain, self.plain_len())?;
        check_part(start, part.len(), self.packed_len())?;
        let mut index = vec![0; self.shape.len()];
        gather(plain, padding, start, part, |position| self.packed_run(position, &mut index));
        Ok(())
    }

    /// Fills `part` with the elements of the plain array from `start` on.
    pub fn unpack_part<T: Copy>(
        &self,
        packed: &[T],
        start: usize,
        part: &mut [T],
    ) -> Result<(), EncodingError> {
        check_length(packed, self.packed_len())?;
        check_part(start, part.len(), self.plain_len())?;
        let mut index = vec![0; self.shape.len()];
        if let Some(&any) = packed.first() {
            gather(packed, any, start, part, |position| self.plain_run(position, &mut index));
        }
        Ok(())
    }

    /// The run that starts at `position` in the packed array. `index` is scratch.
    fn packed_run(&self, position: usize, index: &mut [usize]) -> Run {
        let Some(inner) = self.nontrivial_axes().next_back() else { return Run::SINGLE };
        index.fill(0);
        for axis in self.nontrivial_axes() {
            index[axis.dim] += position / axis.packed_stride % axis.extent * axis.step;
        }
        let len = inner.extent - position % inner.extent;
        if index.iter().zip(&self.shape).any(|(index, size)| index >= size) {
            return Run::Padding { len };
        }
        let inside = (self.shape[inner.dim] - index[inner.dim]).div_ceil(inner.step);
        let first = index.iter().zip(&self.shape).fold(0, |offset, (i, size)| offset * size + i);
        Run::Elements { len: len.min(inside), first, stride: self.plain_stride(inner) }
    }

    /// The run that starts at `position` in the plain array. `index` is scratch.
    fn plain_run(&self, mut position: usize, index: &mut [usize]) -> Run {
        let last = self.shape.iter().rposition(|&size| size > 1);
        let inner = self.nontrivial_axes().find(|axis| Some(axis.dim) == last && axis.step == 1);
        let Some(inner) = inner else { return Run::SINGLE };
        for (index, size) in index.iter_mut().zip(&self.shape).rev() {
            (*index, position) = (position % size, position / size);
        }
        let digit = |axis: &PackedDim| index[axis.dim] / axis.step % axis.extent;
        Run::Elements {
            len: (inner.extent - digit(inner)).min(self.shape[inner.dim] - index[inner.dim]),
            first: self.nontrivial_axes().map(|axis| digit(axis) * axis.packed_stride).sum(),
            stride: inner.packed_stride,
        }
    }

    /// The packed dimensions that have more than one position.
    fn nontrivial_axes(&self) -> impl DoubleEndedIterator<Item = &PackedDim> {
        self.axes.iter().filter(|axis| axis.extent > 1)
    }

    /// A packed dimension's stride in the plain array, in elements.
    fn plain_stride(&self, axis: &PackedDim) -> usize {
        axis.step * self.shape[axis.dim + 1..].iter().product::<usize>()
    }
}

impl Run {
    /// All of an array that has one element.
    const SINGLE: Self = Self::Elements { len: 1, first: 0, stride: 1 };
}

/// Fills `part`, the output from `position` on, run by run. No run is empty, so this ends.
fn gather<T: Copy>(
    input: &[T],
    padding: T,
    mut position: usize,
    mut part: &mut [T],
    mut run_at: impl FnMut(usize) -> Run,
) {
    while !part.is_empty() {
        let run = run_at(position);
        let (Run::Elements { len, .. } | Run::Padding { len }) = run;
        let (slots, rest) = part.split_at_mut(len.min(part.len()));
        match run {
            Run::Padding { .. } => slots.fill(padding),
            Run::Elements { first, stride: 1, .. } => {
                slots.copy_from_slice(&input[first..][..slots.len()]);
            }
            Run::Elements { first, stride, .. } => {
                let elements = input[first..].iter().step_by(stride);
                slots.iter_mut().zip(elements).for_each(|(slot, &element)| *slot = element);
            }
        }
        position += slots.len();
        part = rest;
    }
}

fn filled<T: Copy>(len: usize, value: T) -> Result<Vec<T>, EncodingError> {
    let mut array = Vec::new();
    array.try_reserve_exact(len).map_err(|_| EncodingError::OutOfMemory(len))?;
    array.resize(len, value);
    Ok(array)
}

fn check_length<T>(array: &[T], expected: usize) -> Result<(), EncodingError> {
    if array.len() != expected {
        return Err(EncodingError::Length { expected, found: array.len() });
    }
    Ok(())
}

fn check_part(start: usize, len: usize, total: usize) -> Result<(), EncodingError> {
    if start.checked_add(len).is_none_or(|end| end > total) {
        return Err(EncodingError::PartOutside { start, len, total });
    }
    Ok(())
}
