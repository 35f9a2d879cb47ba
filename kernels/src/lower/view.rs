//! Views: the addresses of a matrix's elements, whether it is plain or packed.
//!
//! A view is like a strided `memref` of MLIR, except that a coordinate is a mixed-radix number with
//! a stride for each digit. A plain matrix has one digit. Packing adds one for the position in the
//! tile, and a swizzle splits that in two. So one copy routine and one microkernel serve every
//! layout.

use crate::{
    ElementType, Encoding,
    ir::{Address, Builder, CACHE_LINE, Int},
};

/// The digits of a coordinate within a tile, least significant first, each as its radix and its
/// stride. An unused one has radix 1.
pub(super) type Digits = [(u32, u32); 2];

/// Maps a coordinate along one dimension to an offset in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stride {
    digits: Digits,
    /// The stride from one tile to the next.
    outer: Int,
}

impl Stride {
    pub fn plain(bytes: impl Into<Int>) -> Self {
        Self::every(1, bytes.into())
    }

    /// Advances by `bytes` once in `period` steps.
    pub fn every(period: u32, bytes: Int) -> Self {
        Self { digits: [(period, 0), (1, 0)], outer: bytes }
    }

    /// Deals the positions in turn to so many phases, which lie `phase_bytes` apart.
    pub fn in_phases(phases: u32, phase_bytes: u32, bytes: Int) -> Self {
        Self { digits: [(phases, phase_bytes), (1, 0)], outer: bytes }
    }

    pub fn offset(&self, b: &mut Builder, position: Int) -> Int {
        let (mut offset, mut left) = (Int::ZERO, position);
        for &(base, bytes) in self.digits.iter().filter(|(base, _)| *base > 1) {
            let digit = b.rem(left, base);
            offset = b.add(offset, digit * bytes);
            left = b.div(left, base);
        }
        let outer = b.mul(left, self.outer);
        b.add(offset, outer)
    }

    /// How many positions, from the start of a tile, lie `bytes` apart; `u32::MAX` if all do.
    pub fn uniform_len(&self, bytes: u32) -> u32 {
        match self.digits.iter().find(|(base, _)| *base > 1) {
            Some(&(base, step)) if step == bytes => base,
            None if self.outer == bytes.into() => u32::MAX,
            _ => 1,
        }
    }

    /// Whether the matrix is broadcast along this dimension.
    pub fn is_zero(&self) -> bool {
        self.uniform_len(0) == u32::MAX
    }
}

/// A matrix from some element on. The dimensions of A and B are M or N, then K.
///
/// Offsets add up only if no digit carries. So a view may be moved by whole tiles, or within a tile
/// as long as later offsets stay inside the same digit.
#[derive(Clone, Copy, Debug)]
pub(super) struct View {
    pub base: Int,
    pub element: ElementType,
    pub dims: [Stride; 2],
    /// Memory holds whole tiles, even where the matrix ends within one.
    pub is_padded: bool,
}

impl View {
    /// The strides are in elements.
    pub fn plain(base: Int, element: ElementType, strides: [Int; 2]) -> Self {
        let dims = strides.map(|stride| Stride::plain(stride * element.bytes()));
        Self { base, element, dims, is_padded: false }
    }

    /// `logical` gives the encoding's number for each of the view's dimensions, and `tiles` how
    /// many tiles there are along it.
    pub fn packed(
        base: Int,
        element: ElementType,
        encoding: &Encoding,
        logical: [usize; 2],
        tiles: [Int; 2],
    ) -> Self {
        let tile_bytes = encoding.inner_tiles.iter().product::<usize>() as u32 * element.bytes();
        let outermost = usize::from(encoding.outer_dims_perm[0] != logical[0]);
        let digits = logical.map(|dim| digits(encoding, dim, element));
        TileGrid { base, tile_bytes, tiles, outermost }.view(element, digits)
    }

    pub fn transposed(self) -> Self {
        Self { dims: [self.dims[1], self.dims[0]], ..self }
    }

    pub fn moved(self, b: &mut Builder, dim: usize, distance: Int) -> Self {
        let offset = self.dims[dim].offset(b, distance);
        self.plus_bytes(b, offset)
    }

    /// The same layout, so many bytes further on.
    pub fn plus_bytes(self, b: &mut Builder, bytes: Int) -> Self {
        Self { base: b.add(self.base, bytes), ..self }
    }

    /// The view that keeps every `pitch`-th strip of `strip` positions along a dimension.
    ///
    /// Unless the pitch is 1, that dimension must be plain or have tiles of one strip. A plain one
    /// with a strip above 1 must have a static stride.
    pub fn strided(mut self, dim: usize, strip: u32, pitch: u32) -> Self {
        let stride = &mut self.dims[dim];
        let is_plain = stride.digits.iter().all(|&(base, _)| base == 1);
        if let Some(bytes @ 1..) = stride.outer.constant().filter(|_| is_plain && strip > 1) {
            *stride =
                Stride { digits: [(strip, bytes as u32), (1, 0)], outer: stride.outer * strip };
        }
        stride.outer = stride.outer * pitch;
        self
    }

    /// The view in which this one's first element has the coordinate `start`. It lets a buffer for
    /// one block be indexed like the whole matrix.
    pub fn with_origin(self, b: &mut Builder, dim: usize, start: Int) -> Self {
        let offset = self.dims[dim].offset(b, start);
        Self { base: b.sub(self.base, offset), ..self }
    }

    pub fn offset(&self, b: &mut Builder, position: [u32; 2]) -> Int {
        let [first, second] = [0, 1].map(|dim| self.dims[dim].offset(b, position[dim].into()));
        b.add(first, second)
    }

    pub fn address(&self, b: &mut Builder, position: [u32; 2]) -> Address {
        let offset = self.offset(b, position);
        b.address(self.base, offset)
    }

    /// Prefetches `bytes` adjacent bytes, from the offset `start` on.
    pub fn prefetch(&self, b: &mut Builder, start: Int, bytes: u32) {
        for offset in (0..bytes).step_by(CACHE_LINE as usize) {
            let address = b.address(self.base, start + offset);
            b.prefetch(address);
        }
    }

    /// How many elements along a dimension are adjacent in memory.
    pub fn contiguous_len(&self, dim: usize) -> u32 {
        self.dims[dim].uniform_len(self.element.bytes())
    }
}

/// Where the tiles of a packed matrix lie.
pub(super) struct TileGrid {
    pub base: Int,
    /// From one tile to the next.
    pub tile_bytes: u32,
    /// How many there are along each of the view's dimensions.
    pub tiles: [Int; 2],
    /// The dimension along which they lie far apart.
    pub outermost: usize,
}

impl TileGrid {
    pub fn view(&self, element: ElementType, digits: [Digits; 2]) -> View {
        let dims = [0, 1].map(|dim| {
            let tiles_per_step = if dim == self.outermost { self.tiles[1 - dim] } else { Int::ONE };
            Stride { digits: digits[dim], outer: tiles_per_step * self.tile_bytes }
        });
        View { base: self.base, element, dims, is_padded: true }
    }
}

/// Reads a dimension's digits off an encoding.
fn digits(encoding: &Encoding, dim: usize, element: ElementType) -> Digits {
    let place = usize::from(encoding.inner_dims_pos[0] != dim);
    let whole = &encoding.inner_tiles[place..=place];
    let factors = encoding.swizzle.as_ref().map_or(whole, |swizzle| &swizzle.expand_shape[place]);
    let (mut digits, mut index) = ([(1, 0); 2], [0; 2]);
    index[place] = 1;
    for (digit, &base) in digits.iter_mut().zip(factors.iter().rev()) {
        *digit = (base as u32, encoding.offset_in_tile(&index) as u32 * element.bytes());
        index[place] *= base;
    }
    digits
}
