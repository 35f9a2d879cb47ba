//! Writes the `linalg.pack` and the transposition that give constant weights a kernel's layout.
//! IREE folds them as it compiles, so the module holds packed weights, and never calls `pack_b`.

use tilewright_kernels::{Encoding, TileSwizzle, TypedEncoding};

use super::tensor::{Tensor, Value, list};

/// Appends the operations to `body`, and returns their result. The weights may have a batch
/// dimension.
pub(super) fn pack(
    body: &mut Vec<String>,
    weights: Value,
    is_transposed: bool,
    TypedEncoding { encoding, element_type, .. }: &TypedEncoding,
) -> Value {
    let mut value = weights;
    if value.tensor.element != *element_type {
        let wide = Value::new("wide", Tensor { element: *element_type, ..value.tensor.clone() });
        let Value { name, tensor } = value;
        body.push(format!("{} = arith.extsi {name} : {tensor} to {}", wide.name, wide.tensor));
        value = wide;
    }
    let tiled = tile(body, &value, is_transposed, encoding);
    match &encoding.swizzle {
        Some(swizzle) => reorder(body, &tiled, swizzle),
        None => tiled,
    }
}

fn tile(body: &mut Vec<String>, from: &Value, is_transposed: bool, encoding: &Encoding) -> Value {
    // An encoding is over the logical [k,n] of one member.
    let batch_dims = from.tensor.shape.len() - 2;
    let stored = |&dim: &usize| batch_dims + if is_transposed { 1 - dim } else { dim };
    let order =
        if encoding.outer_dims_perm.is_empty() { &[0, 1] } else { &encoding.outer_dims_perm[..] };
    let outer: Vec<usize> = (0..batch_dims).chain(order.iter().map(stored)).collect();
    let inner: Vec<usize> = encoding.inner_dims_pos.iter().map(stored).collect();
    let tiles: Vec<u64> = encoding.inner_tiles.iter().map(|&tile| tile as u64).collect();

    let mut counts = from.tensor.shape.clone();
    inner.iter().zip(&tiles).for_each(|(&dim, &tile)| counts[dim] = counts[dim].div_ceil(tile));
    let shape = outer.iter().map(|&dim| counts[dim]).chain(tiles.iter().copied()).collect();
    let to = Tensor { shape, ..from.tensor };
    body.extend([
        format!("%padding = arith.constant {}", to.zero()),
        format!("%for_tiled = tensor.empty() : {to}"),
        format!("%tiled = linalg.pack {} padding_value(%padding : {})", from.name, to.element),
        format!(
            "    outer_dims_perm = {outer:?} inner_dims_pos = {inner:?} inner_tiles = {tiles:?}"
        ),
        format!("    into %for_tiled : {} -> {to}", from.tensor),
    ]);
    Value::new("tiled", to)
}

fn reorder(body: &mut Vec<String>, from: &Value, swizzle: &TileSwizzle) -> Value {
    let outer_dims = from.tensor.shape.len() - swizzle.expand_shape.len();
    let mut shape = from.tensor.shape[..outer_dims].to_vec();
    let mut groups: Vec<Vec<usize>> = (0..outer_dims).map(|dim| vec![dim]).collect();
    for factors in &swizzle.expand_shape {
        groups.push((shape.len()..shape.len() + factors.len()).collect());
        shape.extend(factors.iter().map(|&factor| factor as u64));
    }
    let within_tile = swizzle.permutation.iter().map(|dim| outer_dims + dim);
    let permutation: Vec<usize> = (0..outer_dims).chain(within_tile).collect();
    let to = Tensor { shape: permutation.iter().map(|&dim| shape[dim]).collect(), ..from.tensor };
    let (sizes, split) = (list(&shape), Tensor { shape, ..from.tensor });
    body.extend([
        format!("%split = tensor.expand_shape {} {groups:?} output_shape [{sizes}]", from.name),
        format!("    : {} into {split}", from.tensor),
        format!("%for_swizzled = tensor.empty() : {to}"),
        format!("%swizzled = linalg.transpose ins(%split : {split}) outs(%for_swizzled : {to})"),
        format!("    permutation = {permutation:?}"),
    ]);
    Value::new("swizzled", to)
}
