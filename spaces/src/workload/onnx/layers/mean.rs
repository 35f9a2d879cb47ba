//! Respells the mean over an NHWC image's pixels, as in a squeeze-and-excitation block.
//!
//! In that layout the runtime's reduction is slow enough to undo what the convolutions gain. Its
//! product of a constant row and the image is not.

use super::{layout::Chains, reader::Reader};
use crate::workload::onnx::{
    proto::{DataType, Node, Tensor},
    shapes::Axis,
};

/// The row has a value for each pixel, and is part of the model.
const PIXEL_LIMIT: u64 = 1 << 16;

/// Before this operator set, a `Constant` holds only floats.
const INTEGER_CONSTANTS_SINCE: i64 = 9;

/// Standard nodes that give the node's output, if it is such a mean of a fixed number of pixels.
pub(super) fn respell(reader: &Reader, chains: &Chains, index: usize) -> Option<Vec<Node>> {
    let node = reader.graph.node(index);
    let (image, keeps_axes) = (node.input(0), keeps_axes(reader, node)?);
    let [_, channels, height, width] = &reader.shapes.axes(image)?[..] else { return None };
    let [channels, height, width] = [channels, height, width].map(Axis::fixed);
    let (channels, pixels) = (channels? as i64, height? * width?);
    let is_float = reader.shapes.data_type(image) == DataType::Float;
    let has_constants = reader.graph.file.opset("") >= Some(INTEGER_CONSTANTS_SINCE);
    if !is_float || !has_constants || !chains.reaches(image) || !(1..=PIXEL_LIMIT).contains(&pixels)
    {
        return None;
    }
    let name = |purpose| format!("tilewright/{index}/{purpose}");
    let [last, flat, matrix, row, mean, shape] =
        ["nhwc", "flat", "matrix", "row", "mean", "shape"].map(name);
    let sizes: &[i64] = if keeps_axes { &[0, channels, 1, 1] } else { &[0, channels] };
    Some(vec![
        Node::new("Transpose", &[image], &last).with_ints("perm", vec![0, 2, 3, 1]),
        Node::constant(integers(&[0, pixels as i64, channels]), &flat),
        Node::new("Reshape", &[&last, &flat], &matrix),
        Node::constant(averaging_row(pixels), &row),
        Node::new("MatMul", &[&row, &matrix], &mean),
        Node::constant(integers(sizes), &shape),
        Node::new("Reshape", &[&mean, &shape], node.result()),
    ])
}

/// If the node averages over the last two of four axes, whether its output keeps them.
fn keeps_axes(reader: &Reader, node: &Node) -> Option<bool> {
    let given = || {
        let axes = reader.graph.file.numbers(reader.graph.constant(node.input(1))?, 2)?;
        Some(axes.into_iter().map(|it| it as i64).collect())
    };
    match node.op() {
        "GlobalAveragePool" if node.domain.is_empty() => Some(true),
        "ReduceMean" => {
            let axes: Vec<i64> = node.ints("axes").map(Vec::from).or_else(given)?;
            let is_spatial = matches!(axes[..], [2 | -2, 3 | -1] | [3 | -1, 2 | -2]);
            is_spatial.then(|| node.int("keepdims") != Some(0))
        }
        _ => None,
    }
}

fn integers(values: &[i64]) -> Tensor {
    let (dims, data_type) = (vec![values.len() as i64], DataType::Int64.into());
    Tensor { dims, data_type, int64_data: values.into(), ..Tensor::default() }
}

fn averaging_row(pixels: u64) -> Tensor {
    let (dims, data_type) = (vec![1, pixels as i64], DataType::Float.into());
    Tensor {
        dims,
        data_type,
        float_data: vec![(pixels as f32).recip(); pixels as usize],
        ..Tensor::default()
    }
}
