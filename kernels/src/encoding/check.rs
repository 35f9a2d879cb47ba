//! Validates an encoding. The rest of the module indexes by its fields without checking them again.

use super::{Encoding, TileSwizzle};

/// Why an encoding cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum EncodingError {
    #[error("{field} needs one entry for each of the {expected} in inner_dims_pos, not {found}")]
    EntryCount { field: &'static str, expected: usize, found: usize },
    #[error("inner_dims_pos names dimension {dim}, but the array has rank {rank}")]
    NoSuchDimension { dim: usize, rank: usize },
    #[error("inner_dims_pos names dimension {0} twice")]
    RepeatedDimension(usize),
    #[error("inner_tiles has a tile of 0 for dimension {0}")]
    EmptyTile(usize),
    #[error("{field} {found:?} is not a permutation of the {count} numbers from 0 up")]
    NotAPermutation { field: &'static str, found: Vec<usize>, count: usize },
    #[error("the swizzle's factors {factors:?} do not multiply to their tile of {tile}")]
    Factors { factors: Vec<usize>, tile: usize },
    #[error("the packed array would have more elements than memory can address")]
    TooLarge,
    #[error("there is not enough memory for an array of {0} elements")]
    OutOfMemory(usize),
    #[error("the array has {found} elements, but its shape has {expected}")]
    Length { expected: usize, found: usize },
    #[error("a part of {len} elements from {start} on does not lie in an array of {total}")]
    PartOutside { start: usize, len: usize, total: usize },
}

impl Encoding {
    /// Checks that the encoding makes sense for arrays of this rank.
    pub(super) fn validate(&self, rank: usize) -> Result<(), EncodingError> {
        check_count("inner_tiles", self.inner_tiles.len(), self.inner_dims_pos.len())?;
        for (position, &dim) in self.inner_dims_pos.iter().enumerate() {
            if dim >= rank {
                return Err(EncodingError::NoSuchDimension { dim, rank });
            } else if self.inner_dims_pos[..position].contains(&dim) {
                return Err(EncodingError::RepeatedDimension(dim));
            } else if self.inner_tiles[position] == 0 {
                return Err(EncodingError::EmptyTile(dim));
            }
        }
        if !self.outer_dims_perm.is_empty() {
            check_permutation("outer_dims_perm", &self.outer_dims_perm, rank)?;
        }
        self.swizzle.iter().try_for_each(|swizzle| swizzle.validate(&self.inner_tiles))
    }
}

impl TileSwizzle {
    fn validate(&self, tiles: &[usize]) -> Result<(), EncodingError> {
        check_count("expand_shape", self.expand_shape.len(), tiles.len())?;
        for (factors, &tile) in self.expand_shape.iter().zip(tiles) {
            if checked_product(factors.iter().copied()) != Some(tile) {
                return Err(EncodingError::Factors { factors: factors.clone(), tile });
            }
        }
        let count = self.expand_shape.iter().map(Vec::len).sum();
        check_permutation("the swizzle's permutation", &self.permutation, count)
    }
}

pub(super) fn checked_product(mut factors: impl Iterator<Item = usize>) -> Option<usize> {
    factors.try_fold(1, usize::checked_mul)
}

fn check_count(field: &'static str, found: usize, expected: usize) -> Result<(), EncodingError> {
    if found != expected {
        return Err(EncodingError::EntryCount { field, expected, found });
    }
    Ok(())
}

fn check_permutation(
    field: &'static str,
    found: &[usize],
    count: usize,
) -> Result<(), EncodingError> {
    let mut sorted = found.to_vec();
    sorted.sort_unstable();
    if !sorted.into_iter().eq(0..count) {
        return Err(EncodingError::NotAPermutation { field, found: found.to_vec(), count });
    }
    Ok(())
}
