//! Writes the `linalg.pack` and the transposition that give constant weights a kernel's layout.
//! IREE folds them as it compiles, so the module holds packed weights, and never calls `pack_b`.

use indoc::formatdoc;
use tilewright_kernels::{Encoding, TileSwizzle, TypedEncoding};

use super::{
    pattern::Pattern,
    tensor::{Tensor, Value, list},
};

/// Winograd's F(2x2, 3x3) turns a filter `g` into `G g Gᵀ`. This is G.
const FILTER_TRANSFORM: [[f32; 3]; 4] =
    [[1.0, 0.0, 0.0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0.0, 0.0, 1.0]];

/// Appends the operations to `body`, and returns their result. The weights may have a batch
/// dimension.
pub(super) fn pack_matrix(
    body: &mut Pattern,
    mut weights: Value,
    is_transposed: bool,
    TypedEncoding { encoding, element_type, .. }: &TypedEncoding,
) -> Value {
    if weights.tensor.element != *element_type {
        let Value { name, tensor } = weights;
        let wide = Tensor { element: *element_type, ..tensor.clone() };
        weights =
            body.define("wide", wide.clone(), &format!("arith.extsi {name} : {tensor} to {wide}"));
    }
    // An encoding is over the logical [k,n] of one member.
    let batch_dims = weights.tensor.shape.len() - 2;
    let stored = |&dim: &usize| batch_dims + if is_transposed { 1 - dim } else { dim };
    let order =
        if encoding.outer_dims_perm.is_empty() { &[0, 1] } else { &encoding.outer_dims_perm[..] };
    let stored = Encoding {
        outer_dims_perm: (0..batch_dims).chain(order.iter().map(stored)).collect(),
        inner_dims_pos: encoding.inner_dims_pos.iter().map(stored).collect(),
        ..encoding.clone()
    };
    pack(body, &weights, &stored)
}

/// The same for a convolution's weights, which have the five dimensions of their encoding.
pub(super) fn pack_filters(
    body: &mut Pattern,
    weights: Value,
    is_winograd: bool,
    encoding: &TypedEncoding,
) -> Value {
    let weights = if is_winograd { transform(body, &weights) } else { weights };
    pack(body, &weights, &encoding.encoding)
}

/// One operation with G as two of its inputs. IREE would give a plain contraction a data-tiling
/// encoding, and then evaluate it only as the module loads.
fn transform(body: &mut Pattern, Value { name, tensor }: &Value) -> Value {
    let to = Tensor { shape: [&tensor.shape[..3], &[4, 4]].concat(), ..*tensor };
    let zeros = body.splat("untransformed", to.shape.clone(), 0.0);
    body.operations
        .push(format!("%g = arith.constant dense<{FILTER_TRANSFORM:?}> : tensor<4x3xf32>"));
    let map = |results| format!("affine_map<(g, f, c, i, j, y, x) -> ({results})>");
    let maps = list(["g, f, c, y, x", "i, y", "j, x", "g, f, c, i, j"].map(map));
    let kinds = [&["parallel"; 5][..], &["reduction"; 2]].concat();
    let operation = formatdoc! {"
        linalg.generic {{indexing_maps = [{maps}], iterator_types = {kinds:?}}}
            ins({name}, %g, %g : {tensor}, tensor<4x3xf32>, tensor<4x3xf32>) outs({zeros}) {{
        ^bb0(%weight: f32, %down: f32, %across: f32, %partial: f32):
          %factor = arith.mulf %down, %across : f32
          %term = arith.mulf %weight, %factor : f32
          %total = arith.addf %partial, %term : f32
          linalg.yield %total : f32
        }} -> {to}",
    };
    body.define("transformed", to, &operation)
}

/// The encoding is over the value's own dimensions, and has an order for all of them.
fn pack(body: &mut Pattern, from: &Value, encoding: &Encoding) -> Value {
    let Encoding { outer_dims_perm: outer, inner_dims_pos: inner, .. } = encoding;
    let tiles = Vec::from_iter(encoding.inner_tiles.iter().map(|&tile| tile as u64));
    let mut counts = from.tensor.shape.clone();
    inner.iter().zip(&tiles).for_each(|(&dim, &tile)| counts[dim] = counts[dim].div_ceil(tile));
    let shape = outer.iter().map(|&dim| counts[dim]).chain(tiles.iter().copied()).collect();
    let Value { name: space, tensor: to } =
        body.empty("for_tiled", Tensor { shape, ..from.tensor });
    body.operations.push(format!("%padding = arith.constant {}", to.zero()));
    let operation = formatdoc! {"
        linalg.pack {} padding_value(%padding : {})
            outer_dims_perm = {outer:?} inner_dims_pos = {inner:?} inner_tiles = {tiles:?}
            into {space} : {} -> {to}", from.name, to.element, from.tensor,
    };
    let tiled = body.define("tiled", to, &operation);
    encoding.swizzle.as_ref().map_or(tiled.clone(), |swizzle| reorder(body, &tiled, swizzle))
}

fn reorder(body: &mut Pattern, from: &Value, swizzle: &TileSwizzle) -> Value {
    let outer_dims = from.tensor.shape.len() - swizzle.expand_shape.len();
    let mut shape = from.tensor.shape[..outer_dims].to_vec();
    let mut groups: Vec<Vec<usize>> = (0..outer_dims).map(|dim| vec![dim]).collect();
    for factors in &swizzle.expand_shape {
        groups.push((shape.len()..shape.len() + factors.len()).collect());
        shape.extend(factors.iter().map(|&factor| factor as u64));
    }
    let split = body.expand("split", from, &groups, Tensor { shape, ..from.tensor });
    let within_tile = swizzle.permutation.iter().map(|dim| outer_dims + dim);
    body.transpose("swizzled", &split, &Vec::from_iter((0..outer_dims).chain(within_tile)))
}
