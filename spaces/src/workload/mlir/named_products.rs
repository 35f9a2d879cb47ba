//! linalg's named products, and the indexing maps of any contraction.

use super::{affine::AffineMap, statement::Statement};

/// Each with the dimensions of A, B and C, unless its `indexing_maps` say otherwise. `b` is the
/// batch, and a capital is the inner dimension of a tile.
const PRODUCTS: [(&str, [&str; 3]); 17] = [
    ("matmul", ["mk", "kn", "mn"]),
    ("matmul_unsigned", ["mk", "kn", "mn"]),
    ("matmul_transpose_a", ["km", "kn", "mn"]),
    ("matmul_transpose_b", ["mk", "nk", "mn"]),
    ("quantized_matmul", ["mk", "kn", "mn"]),
    ("batch_matmul", ["bmk", "bkn", "bmn"]),
    ("batch_matmul_transpose_a", ["bkm", "bkn", "bmn"]),
    ("batch_matmul_transpose_b", ["bmk", "bnk", "bmn"]),
    ("quantized_batch_matmul", ["bmk", "bkn", "bmn"]),
    ("batch_reduce_matmul", ["bmk", "bkn", "mn"]),
    ("matvec", ["mk", "k", "m"]),
    ("vecmat", ["k", "kn", "n"]),
    ("batch_matvec", ["bmk", "bk", "bm"]),
    ("batch_vecmat", ["bk", "bkn", "bn"]),
    ("dot", ["k", "k", ""]),
    ("mmt4d", ["mkMK", "nkNK", "mnMN"]),
    ("batch_mmt4d", ["bmkMK", "bnkNK", "bmnMN"]),
];

/// The number of a named product's loop is the place of its letter here. Its maps, if it has any,
/// number the batch alike.
const LOOPS: &str = "bmnkMNK";

/// For A, B and C: the loop that indexes each dimension, or none for the index 0.
pub(super) type Maps = [Vec<Option<usize>>; 3];

/// The usual maps of a named product.
pub(super) fn usual_maps(name: &str) -> Option<Maps> {
    let (_, dims) = PRODUCTS.iter().find(|&&(known, _)| known == name)?;
    Some(dims.map(|letters| letters.chars().map(|letter| LOOPS.find(letter)).collect()))
}

/// Those that the operation states. `None` unless there are three, which only select loops.
pub(super) fn stated_maps(statement: &Statement) -> Option<Maps> {
    let (_, rest) = statement.text.split_once("indexing_maps")?;
    AffineMap::projections(rest.split(']').next()?)
}
