//! Takes the elementwise nodes after a product or a convolution into its epilogue.
//!
//! Whether an operand is a vector or a whole matrix follows from the axes that are 1 in *every*
//! run, so a size of 1 in `--dim` does not pass for a broadcast.

use tilewright_kernels::{Coefficient, ImageLayout, Step};

use super::{
    activation,
    layer::Layer,
    reader::{RANK_LIMIT, Reader},
};
use crate::workload::{
    conventions::as_written,
    onnx::{
        proto::{DataType, Node},
        shapes::Axis,
    },
};

/// No node is taken after so many steps. The last may add two, and a problem has room for those.
const STEP_LIMIT: usize = 8;

/// That of `BatchNormalization`.
const DEFAULT_EPSILON: f32 = 1e-5;

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Multiply,
}

/// What an operand has one value for.
enum Granularity {
    Column,
    Element,
}

/// Adds the inputs and the activation that a fused node has of its own.
pub(super) fn add_own(reader: &mut Reader, layer: &mut Layer, addends: &[Option<&str>]) {
    for addend in addends.iter().flatten() {
        if !apply(reader, layer, Operation::Add, addend) {
            reader.leave_out(layer, "an addend of this shape");
        }
    }
    add_own_activation(reader, layer);
}

pub(super) fn add_own_activation(reader: &mut Reader, layer: &mut Layer) {
    let node = reader.graph.node(layer.first);
    let Some(name) = node.text("activation") else { return };
    match activation::of_attribute(node, name) {
        Some(step) => layer.problem.epilogue.0.push(step),
        None => reader.leave_out(layer, &format!("the activation {name}")),
    }
}

/// Takes one node after another, for as long as a kernel can compute them.
pub(super) fn extend(reader: &mut Reader, layer: &mut Layer) {
    while layer.obstacle.is_none() && layer.problem.epilogue.0.len() < STEP_LIMIT {
        if let Some((step, nodes)) = activation::after(reader, &layer.output) {
            layer.problem.epilogue.0.push(step);
            nodes.into_iter().for_each(|index| reader.take(layer, index));
        } else if let Some((index, node)) = reader.next(&layer.output)
            && node.output.len() == 1
            && absorb(reader, layer, node)
        {
            reader.take(layer, index);
        } else {
            return;
        }
    }
}

/// Adds the steps that do a node's work, and says whether there are such steps.
fn absorb<'a>(reader: &Reader<'a>, layer: &mut Layer, node: &'a Node) -> bool {
    let (other, is_first) = (node.other_input(&layer.output), node.input(0) == layer.output);
    let with_bias = |layer: &mut Layer, bias, step| {
        apply(reader, layer, Operation::Add, bias)
            .then(|| layer.problem.epilogue.0.push(step))
            .is_some()
    };
    match (node.op(), other) {
        ("Identity", _) => true,
        ("Mul" | "Div", _) if fold_into_alpha(reader, layer, node) => true,
        ("Add" | "Sum", Some(other)) => apply(reader, layer, Operation::Add, other),
        ("Mul", Some(other)) => apply(reader, layer, Operation::Multiply, other),
        ("BiasGelu", Some(bias)) if is_first => with_bias(layer, bias, Step::Gelu),
        ("FastGelu", Some(bias)) if is_first => with_bias(layer, bias, Step::GeluTanh),
        ("BatchNormalization", _) if is_first => fold_batch_norm(reader, layer, node),
        _ => false,
    }
}

/// A scalar right after a product of floats goes into its `alpha`.
fn fold_into_alpha<'a>(reader: &Reader<'a>, layer: &mut Layer, node: &'a Node) -> bool {
    let problem = &mut layer.problem;
    let is_plain =
        problem.conv.is_none() && problem.b_group.is_none() && problem.epilogue.0.is_empty();
    let scaling = reader.scaling(node).filter(|it| is_plain && it.0 == layer.output);
    scaling.inspect(|&(_, factor)| problem.alpha = times(problem.alpha, factor)).is_some()
}

/// `alpha` times a factor, rounded to `f32` as a model's numbers are.
pub(super) fn times(alpha: Coefficient, factor: f64) -> Coefficient {
    Coefficient::Static(as_written((alpha.fixed().unwrap_or(1.0) * factor) as f32))
}

/// Adds the step for a sum or a product with this operand, and says whether there is one.
fn apply(reader: &Reader, layer: &mut Layer, operation: Operation, operand: &str) -> bool {
    let layout = layer.problem.conv.map_or(ImageLayout::Nhwc, |conv| conv.layout);
    let step = match (granularity(reader, layer, operand), operation) {
        (Some(Granularity::Column), Operation::Add) => Step::Bias,
        (Some(Granularity::Column), Operation::Multiply) => Step::ScaleN,
        (Some(Granularity::Element), Operation::Add) => layout.residual(),
        (Some(Granularity::Element), Operation::Multiply) if layout == ImageLayout::Nhwc => {
            Step::Mul
        }
        _ => return false,
    };
    push(layer, step, operand.into());
    true
}

pub(super) fn push(layer: &mut Layer, step: Step, operand: String) {
    layer.problem.epilogue.0.push(step);
    layer.inputs.push(operand);
}

/// `None` if the operand is broadcast against the layer's result in a way that no step can read.
fn granularity(reader: &Reader, layer: &Layer, operand: &str) -> Option<Granularity> {
    // Even if its rank is unknown, the last axis of a product with constant weights is their N.
    let columns =
        || Some(vec![Axis::of_size(layer.problem.n.fixed()?)]).filter(|_| layer.problem.const_b);
    let result = reader.shapes.axes(&layer.output).or_else(columns)?;
    let stored =
        reader.shapes.axes_of_fixed_rank(operand).filter(|_| result.len() <= RANK_LIMIT)?;
    let axes = Axis::padded(&stored, result.len())?;
    if layer.problem.conv.is_none() {
        return of_matrix(layer, &axes, &result);
    }
    // A whole image may need a `Transpose`, which does not broadcast.
    of_image(&axes, &result)
        .filter(|it| matches!(it, Granularity::Column) || stored.len() == result.len())
}

/// For a product. The operand's axes are padded to the result's rank.
fn of_matrix(layer: &Layer, operand: &[Axis], result: &[Axis]) -> Option<Granularity> {
    let ((columns, outer), (wanted, _)) = (operand.split_last()?, result.split_last()?);
    // Constant weights cannot be broadcast along their columns, nor an operand against them.
    if !columns.matches(wanted)
        || layer.problem.const_b && columns.fixed() != layer.problem.n.fixed()
    {
        return None;
    }
    let batch_rank = if layer.merges_rows { 0 } else { outer.len().checked_sub(1)? };
    let mut pairs = outer.iter().zip(result);
    if !pairs.by_ref().take(batch_rank).all(|(axis, whole)| axis.is_one() || axis.matches(whole)) {
        None
    } else if outer[batch_rank..].iter().all(Axis::is_one) {
        Some(Granularity::Column)
    } else {
        pairs.all(|(axis, whole)| axis.matches(whole)).then_some(Granularity::Element)
    }
}

/// The same for a convolution, whose axes are in ONNX's order, NCHW.
fn of_image(operand: &[Axis], result: &[Axis]) -> Option<Granularity> {
    let ([batch, channels, pixels @ ..], [images, filters, all_pixels @ ..]) = (operand, result)
    else {
        return None;
    };
    let is_alike =
        |(axis, whole): (&Axis, &Axis)| axis.matches(whole) && axis.fixed() == whole.fixed();
    if !is_alike((channels, filters)) {
        None
    } else if batch.is_one() && pixels.iter().all(Axis::is_one) {
        Some(Granularity::Column)
    } else {
        (batch.matches(images) && pixels.iter().zip(all_pixels).all(is_alike))
            .then_some(Granularity::Element)
    }
}

/// A batch norm after a convolution is a scale and a bias, which the runtime computes as it loads.
fn fold_batch_norm(reader: &Reader, layer: &mut Layer, node: &Node) -> bool {
    let [gain, shift, mean, variance] = [1, 2, 3, 4].map(|index| node.input(index));
    let is_vector = |name: &&str| {
        let sizes =
            reader.shapes.axes(name).map(|axes| Vec::from_iter(axes.iter().map(Axis::fixed)));
        sizes == Some(vec![layer.problem.n.fixed()])
            && reader.shapes.data_type(name) == DataType::Float
    };
    let is_inference = !node.flag("training_mode");
    if layer.problem.conv.is_none()
        || !is_inference
        || ![gain, shift, mean, variance].iter().all(is_vector)
    {
        return false;
    }
    let epsilon = node.float("epsilon").unwrap_or(DEFAULT_EPSILON);
    let epsilon = layer.constant(DataType::Float, &epsilon.to_le_bytes());
    let padded = layer.compute("Add", &[variance, &epsilon]);
    let deviation = layer.compute("Sqrt", &[&padded]);
    let scale = layer.compute("Div", &[gain, &deviation]);
    let scaled_mean = layer.compute("Mul", &[mean, &scale]);
    let bias = layer.compute("Sub", &[shift, &scaled_mean]);
    push(layer, Step::ScaleN, scale);
    push(layer, Step::Bias, bias);
    true
}
