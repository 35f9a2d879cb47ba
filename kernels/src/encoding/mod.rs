//! Tiled layouts of arrays of any rank, in the terms of MLIR's `linalg.pack` and IREE's swizzles.
//!
//! An [`Encoding`] is plain data that suits arrays of many shapes. A [`Tiling`] is an encoding
//! checked against one shape, and moves the data.

mod check;
#[cfg(test)]
mod tests;
mod tiling;

use serde::{Deserialize, Serialize};

pub use self::{check::EncodingError, tiling::Tiling};

/// A tiled layout. The default one has no tiles and changes nothing.
///
/// Packing cuts dimensions into tiles, fills the incomplete ones with a padding value, orders the
/// outer dimensions, and appends the dimensions of a tile, swizzled if there is a swizzle.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Encoding {
    /// The dimensions that are cut into tiles, in their order within a tile.
    pub inner_dims_pos: Vec<usize>,
    /// The size of a tile along each of those.
    pub inner_tiles: Vec<usize>,
    /// The dimension that each outer position holds; empty for the plain order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outer_dims_perm: Vec<usize>,
    /// The order of the elements within a tile; `None` for row-major.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub swizzle: Option<TileSwizzle>,
}

/// A reordering of the elements within each tile.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TileSwizzle {
    /// The factors that each dimension of the tile is split into, outermost first.
    pub expand_shape: Vec<Vec<usize>>,
    /// The factor that each position holds, counting through all of `expand_shape`.
    pub permutation: Vec<usize>,
}

/// One dimension of a swizzled tile.
#[derive(Clone, Copy)]
struct Factor {
    /// The dimension of the plain tile that it is a factor of.
    tile_dim: usize,
    extent: usize,
    /// Its place value along `tile_dim`.
    step: usize,
}

impl Encoding {
    /// Whether packing an array of `shape` adds no padding and leaves every element where it is.
    /// An encoding that does not suit the shape is no identity.
    pub(crate) fn is_identity(&self, shape: &[usize]) -> bool {
        Tiling::new(self, shape).is_ok_and(|tiling| tiling.is_identity())
    }

    /// How many elements into its tile the element at `index` lies, swizzle included.
    /// `index` is in the order of `inner_dims_pos`, and the encoding is valid.
    pub(crate) fn offset_in_tile(&self, index: &[usize]) -> usize {
        self.factors().fold(0, |offset, Factor { tile_dim, extent, step }| {
            offset * extent + index[tile_dim] / step % extent
        })
    }

    /// The dimensions of a packed tile, outermost first.
    fn factors(&self) -> impl Iterator<Item = Factor> {
        let count = self.swizzle.as_ref().map_or(self.inner_tiles.len(), |s| s.permutation.len());
        (0..count).map(|position| match &self.swizzle {
            Some(swizzle) => swizzle.factor_at(position),
            None => Factor { tile_dim: position, extent: self.inner_tiles[position], step: 1 },
        })
    }
}

impl TileSwizzle {
    fn factor_at(&self, position: usize) -> Factor {
        let (mut tile_dim, mut index) = (0, self.permutation[position]);
        while index >= self.expand_shape[tile_dim].len() {
            index -= self.expand_shape[tile_dim].len();
            tile_dim += 1;
        }
        let extents = &self.expand_shape[tile_dim];
        Factor { tile_dim, extent: extents[index], step: extents[index + 1..].iter().product() }
    }
}
