//! Models of one product, with B in the form that each operator takes.

use super::proto::{self, Element, Node, Tensor};
use crate::{
    groups::Weights,
    operands::Operands,
    shape::{B, Shape},
};

/// Flipping this bit of a signed byte adds 128, and makes it unsigned.
const SIGN: u8 = 0x80;

/// `MatMulNBits`. Its levels are unsigned, and its scales have the type of A.
pub fn grouped(shape: &Shape, weights: &Weights, accuracy_level: i64) -> Vec<u8> {
    let (groups, n) = (weights.groups, shape.n);
    let flip = if groups.has_nibbles { 0 } else { SIGN };
    let levels = weights.levels.iter().map(|byte| byte ^ flip).collect();
    let starts = (0..n).flat_map(|j| (0..groups.count).map(move |group| (group * groups.size, j)));
    let scales = starts.flat_map(|(k, j)| weights.scale(k, j).to_le_bytes()).collect();
    let mut constants = vec![
        Tensor::new("b", Element::U8, &[n, groups.count, groups.bytes()], levels),
        Tensor::new("scales", Element::F32, &[n, groups.count], scales),
    ];
    constants.extend(groups.has_zeros.then(|| zero_points(weights, n)));
    let attributes = [
        ("K", shape.k as i64),
        ("N", n as i64),
        ("bits", groups.bits() as i64),
        ("block_size", groups.size as i64),
        ("accuracy_level", accuracy_level),
    ];
    let node = Node::new(proto::MICROSOFT, "MatMulNBits", &attributes);
    proto::model(node, [Element::F32; 2], constants)
}

/// They are as narrow as the levels, and those of each column start at a new byte.
fn zero_points(weights: &Weights, n: usize) -> Tensor {
    let columns = weights.zeros.chunks(weights.groups.count);
    let join = |pair: &[u8]| pair[0] | pair.get(1).map_or(0, |high| high << 4);
    let bytes: Vec<u8> = match weights.groups.has_nibbles {
        true => columns.flat_map(|column| column.chunks(2).map(join)).collect(),
        false => columns.flatten().map(|zero| zero ^ SIGN).collect(),
    };
    Tensor::new("zeros", Element::U8, &[n, bytes.len() / n], bytes)
}

/// `MatMulInteger` on signed weights, and on unsigned ones, whose sums saturate on no CPU.
pub fn integer(on: &Operands) -> [Vec<u8>; 2] {
    let ([k, n], [down, across]) = (on.shape.extents()[B], on.shape.strides()[B]);
    let places = (0..k).flat_map(|i| (0..n).map(move |j| i * down + j * across));
    let signed: Vec<u8> = on.memories[B].with(|b| places.map(|place| b[place]).collect());
    let unsigned = signed.iter().map(|byte| byte ^ SIGN).collect();
    let forms = [
        vec![Tensor::new("b", Element::I8, &[k, n], signed)],
        vec![
            Tensor::new("b", Element::U8, &[k, n], unsigned),
            Tensor::new("a_zero", Element::U8, &[], vec![0]),
            Tensor::new("b_zero", Element::U8, &[], vec![SIGN]),
        ],
    ];
    let node = || Node::new(proto::STANDARD, "MatMulInteger", &[]);
    forms.map(|constants| proto::model(node(), [Element::U8, Element::I32], constants))
}
