//! Follows how PyTorch's tracing exporter computes the input of a `Pad`.
//!
//! PyTorch lists pairs from the last axis on, and ONNX all starts and then all ends. The exporter
//! reorders them through a matrix, and inference has values only for vectors.

use rten_shape_inference::{SymExpr, SymTensor};

use crate::workload::onnx::{Graph, proto::Node};

/// If the node ends that reordering, the vector of pairs that it starts from.
pub(super) fn source<'a>(graph: &Graph<'a>, flatten: &'a Node) -> Option<&'a str> {
    let before = |node: &Node, op| {
        Some(graph.node(graph.producer(node.input(0))?)).filter(|it| it.op() == op)
    };
    let numbers = |node: &Node, input| graph.file.numbers(graph.constant(node.input(input))?, 2);
    let transpose = before(flatten, "Transpose").filter(|_| flatten.op() == "Reshape")?;
    let reverse = before(transpose, "Slice")?;
    let pairs = before(reverse, "Reshape")?;
    let [start, end, axis, step] = [1, 2, 3, 4].map(|input| numbers(reverse, input)?.pop());
    let is_reordering = numbers(pairs, 1)? == [-1.0, 2.0]
        && [start?, axis?, step?] == [-1.0, 0.0, -1.0]
        && end? <= f64::from(i32::MIN)
        && transpose.permutation(2)? == [1, 0]
        && numbers(flatten, 1)? == [-1.0];
    is_reordering.then(|| pairs.input(0))
}

pub(super) fn reordered(pairs: &[SymExpr]) -> SymTensor {
    let side = |end: usize| pairs.chunks_exact(2).rev().map(move |pair| pair[end].clone());
    SymTensor::from_vec(side(0).chain(side(1)).collect())
}
