//! Translates a matmul or an inner product, without its attributes.

use tilewright_kernels::ElementType;

use super::{Memory, Primitive, scales};
use crate::workload::{
    findings::{Skip, Translation},
    strided::{Extent, Folding, Nest, Tensor},
};

type Folded = Result<(Translation, Folding), Skip>;

const NOT_PLAIN: &str = "a product of blocked or sparse activations, or of a tag of another rank";

pub(super) fn matmul(primitive: &Primitive, [a, b, c]: &[Vec<Extent>; 3], calls: usize) -> Folded {
    let [of_a, of_b, of_c] = primitive.memories;
    let weights = if of_b.is_blocked() { Some(Tensor::row_major(b)) } else { of_b.tensor(b) };
    let (Some(a), Some(b), Some(c)) = (of_a.tensor(a), weights, of_c.tensor(c)) else {
        return Err(Skip::new(NOT_PLAIN));
    };
    let (mut translation, folding) = Nest::of_tensors([&a, &b, &c]).fold(calls)?;
    if primitive.memories.iter().any(Memory::is_unknown) {
        translation.leave_out("strides that the log hides, and read that operand as row-major");
    }
    typed(primitive, translation, folding, of_b.is_blocked())
}

/// All dimensions after the first are K.
pub(super) fn inner_product(primitive: &Primitive, [source, weights]: &[Vec<Extent>; 2]) -> Folded {
    let [of_a, of_b, of_c] = primitive.memories;
    let plain = |memory: Memory, sizes: &[Extent]| match memory.is_blocked() {
        true => Some(Tensor::row_major(sizes)),
        false => memory.tensor(sizes),
    };
    let (a, b) =
        (plain(of_a, source).and_then(flattened), plain(of_b, weights).and_then(flattened));
    let (Some((a, a_order)), Some((mut b, b_order)), Some(c)) =
        (a, b, plain(of_c, &[source[0], weights[0]]))
    else {
        return Err(Skip::new("an inner product whose features are not evenly spaced"));
    };
    let leans_transposed = [false, of_b.is_free() || of_b.tag.starts_with(['a', 'o'])];
    b.sizes.reverse();
    b.strides.reverse();
    let nest = Nest { leans_transposed, ..Nest::of_tensors([&a, &b, &c]) };
    let (mut translation, folding) = nest.fold(0)?;
    if of_a.is_blocked() || of_c.is_blocked() {
        translation.leave_out("an inner product's blocked layout, and read it as row-major");
    } else if a_order != b_order && !of_a.is_free() && !of_b.is_free() {
        translation.leave_out("the order of an inner product's weights, unlike that of its source");
    }
    typed(primitive, translation, folding, primitive.is_inference || of_b.is_blocked())
}

/// The matrix in which all dimensions after the first are one, and their order, innermost first.
fn flattened(tensor: Tensor) -> Option<(Tensor, Vec<usize>)> {
    let Tensor { sizes, strides } = tensor;
    let mut order = Vec::from_iter((1..sizes.len()).filter(|&dim| sizes[dim] != Extent::ONE));
    order.sort_by_key(|&dim| strides[dim].least());
    let step = order.first().map_or(Extent::ONE, |&dim| strides[dim]);
    let extend =
        |length, &dim: &usize| (strides[dim] == step * length).then(|| length * sizes[dim]);
    let length = order.iter().try_fold(Extent::ONE, extend)?;
    Some((Tensor { sizes: vec![sizes[0], length], strides: vec![strides[0], step] }, order))
}

/// Sets the types, and checks the problem.
fn typed(
    primitive: &Primitive,
    mut translation: Translation,
    folding: Folding,
    has_constant_weights: bool,
) -> Folded {
    let [a, b, _] = primitive.memories;
    // Signed nibbles are unsigned ones with our default zero point.
    let weights = if b.dtype == "s4" { Some(ElementType::U4) } else { b.element() };
    let (Some(dtype), Some(b_dtype)) = (a.element(), weights) else {
        return Err(Skip(format!("a product of {} and {}", a.dtype, b.dtype)));
    };
    if folding.is_exchanged && dtype != b_dtype {
        return Err(Skip(format!(
            "a product of {} and {} with a transposed result",
            a.dtype, b.dtype
        )));
    }
    (translation.problem.dtype, translation.problem.b_dtype) = (dtype, b_dtype);
    translation.problem.const_b = has_constant_weights && !folding.is_exchanged;
    scales::group_weights(&mut translation, primitive, &folding);
    translation.problem = translation.problem.normalized()?;
    Ok((translation, folding))
}
