//! The rules that `rten-shape-inference` lacks, or has only in part.

use rten_shape_inference::{BinaryOp, SymExpr, SymTensor, ops};

use super::{
    rules::{Call, Outputs},
    values::{VALUE_LIMIT, saturated},
};
use crate::workload::onnx::proto::{DataType, MICROSOFT, Node};

/// The outputs of any node.
pub(super) fn outputs(call: &mut Call) -> Outputs {
    use DataType::{Double, Float, Int32, Int64};
    let node = call.node;
    match node.op() {
        "Cast" if matches!(call.data_type, Int32 | Int64 | Float | Double) => {
            call.run(ops::Identity)
        }
        // A float has values only if they are integers.
        "Floor" | "Ceil" => call.run(ops::Identity),
        "Equal" => pairwise(call, equal),
        "Min" => pairwise(call, |x, y| Some(x.min(y))),
        "Max" => pairwise(call, |x, y| Some(x.max(y))),
        "Mod" => pairwise(call, remainder),
        "Reshape" => reshaped_values(call).or_else(|| call.by_rule()),
        "ConstantOfShape" => constant_of_shape(call),
        "Split" => split(call),
        "Resize" | "Upsample" => resize(call),
        "MatMul" | "FusedMatMul" | "MatMulInteger" => product(call),
        "MatMulIntegerToFloat" | "DynamicQuantizeMatMul" => product(call),
        "MatMulNBits" => with_last(call.sizes(0)?, saturated(node.int("N")?).into()),
        "Attention" if node.domain == MICROSOFT => attention(call),
        "EmbedLayerNormalization" => Some(vec![SymTensor::from_shape(
            [call.sizes(0)?, vec![call.input(2)?.size(1)?]].concat(),
        )]),
        "ReorderInput" | "ReorderOutput" => reorder(call),
        _ => call.by_rule(),
    }
}

fn with_last(mut sizes: Vec<SymExpr>, last: SymExpr) -> Outputs {
    *sizes.last_mut()? = last;
    Some(vec![SymTensor::from_shape(sizes)])
}

/// An elementwise operator with two inputs, whose values it computes if it can.
fn pairwise(call: &mut Call, rule: fn(&SymExpr, &SymExpr) -> Option<SymExpr>) -> Outputs {
    let values = || {
        let [Some(x), Some(y)] = &call.inputs[..] else { return None };
        let (xs, ys) = (x.values()?, y.values()?);
        let count = if xs.len() == 1 { ys.len() } else { xs.len() };
        let pairs = xs.iter().cycle().zip(ys.iter().cycle()).take(count);
        let mut values: Vec<_> = pairs.map(|(x, y)| rule(x, y)).collect::<Option<_>>()?;
        let is_scalar = x.ndim().max(y.ndim()) == Some(0);
        Some(vec![if is_scalar {
            SymTensor::from_scalar(values.pop()?)
        } else {
            SymTensor::from_vec(values)
        }])
    };
    values().or_else(|| call.by_rule())
}

/// Exporters compare sizes with -1, and no size equals that, even a symbolic one.
fn equal(x: &SymExpr, y: &SymExpr) -> Option<SymExpr> {
    match (x, y) {
        _ if x == y => Some(1.into()),
        (SymExpr::Value(_), SymExpr::Value(_)) => Some(0.into()),
        (SymExpr::Value(..0), size) | (size, SymExpr::Value(..0)) if size.is_positive() => {
            Some(0.into())
        }
        _ => None,
    }
}

fn remainder(x: &SymExpr, y: &SymExpr) -> Option<SymExpr> {
    match (x, y) {
        (&SymExpr::Value(x @ 0..), &SymExpr::Value(y @ 1..)) => Some((x % y).into()),
        _ => None,
    }
}

/// A scalar that becomes a vector keeps its value.
fn reshaped_values(call: &Call) -> Outputs {
    let (value, [_]) = (call.input(0)?.as_scalar()?, call.input(1)?.as_vector()?) else {
        return None;
    };
    Some(vec![SymTensor::from_vec(vec![value.clone()])])
}

/// It has values only if it is a short vector of integers, as exporters make for `Expand` and
/// `Pad`.
fn constant_of_shape(call: &mut Call) -> Outputs {
    let is_short =
        |sizes: &[SymExpr]| matches!(sizes, &[SymExpr::Value(n)] if n as usize <= VALUE_LIMIT);
    let has_values =
        call.data_type == DataType::Int64 && call.input(0)?.values().is_some_and(is_short);
    let fill = call.node.attribute("value").and_then(|it| it.t.as_deref()).filter(|_| has_values);
    let value = fill.and_then(|it| call.graph.file.numbers(it, 1)?.pop()).map(|it| it as i32);
    call.check_rank(0)?.run(ops::ConstantOfShape { value })
}

/// Fractional scales are computed here, since the crate's rules know only whole ones.
fn resize(call: &mut Call) -> Outputs {
    let (node, graph) = (call.node, call.graph);
    if node.attribute("axes").is_some()
        || node.text("keep_aspect_ratio_policy").is_some_and(|it| it != "stretch")
        || node.text("coordinate_transformation_mode") == Some("tf_crop_and_resize")
    {
        return None;
    }
    // Before operator set 11, the scales came second.
    let is_old = node.input.len() == 2;
    let scales = graph.constant(node.input(if is_old { 1 } else { 2 }));
    let scales = scales.and_then(|it| graph.file.numbers(it, VALUE_LIMIT));
    let Some(scales) = scales.filter(|all| all.iter().any(|it| it.fract() != 0.0)) else {
        return if is_old { call.run(ops::Upsample) } else { call.run(ops::Resize) };
    };
    let sizes = call.sizes(0).filter(|sizes| sizes.len() == scales.len())?;
    let scaled = |(size, scale): (SymExpr, f64)| match size {
        _ if scale == 1.0 => size,
        SymExpr::Value(size) => ((size as f32 * scale as f32) as i32).into(),
        _ => call.fresh.gen_positive(),
    };
    Some(vec![SymTensor::from_shape(sizes.into_iter().zip(scales).map(scaled).collect())])
}

/// Without sizes, the parts are equal, but for a smaller last one.
fn split(call: &mut Call) -> Outputs {
    let (axis, count) =
        (saturated(call.node.int("axis").unwrap_or(0)), call.node.output.len() as i32);
    if call.with_old_attributes(1, &["split"]).input(1).is_none() {
        let sizes = call.sizes(0)?;
        let whole = sizes.get(axis.checked_rem_euclid(sizes.len() as i32)? as usize)?.clone();
        let part = whole.div_ceil(&count.into());
        let mut parts = vec![part.clone(); count as usize];
        *parts.last_mut()? = whole - part * (count - 1).into();
        call.inputs = vec![call.input(0).cloned(), Some(SymTensor::from_vec(parts))];
    }
    call.run(ops::Split { axis, num_outputs: None })
}

/// The stored axis for each axis of an operand of a product: its batch, its rows and its columns.
pub(in super::super) fn operand_order(node: &Node, operand: usize, rank: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..rank);
    if rank >= 2 && node.flag(["transBatchA", "transBatchB"][operand]) {
        order[..rank - 1].rotate_left(1);
    }
    if rank >= 2 && node.flag(["transA", "transB"][operand]) {
        order.swap(rank - 2, rank - 1);
    }
    order
}

/// As in NumPy, a vector gets an axis for the product, and loses it afterwards.
fn product(call: &mut Call) -> Outputs {
    let operand = |index| {
        let sizes = call.sizes(index)?;
        let order = operand_order(call.node, index, sizes.len());
        Some(Vec::from_iter(order.into_iter().map(|axis| sizes[axis].clone())))
    };
    let (mut a, mut b) = (operand(0)?, operand(1)?);
    a.pop()?;
    let (rows, columns) = (a.pop(), (b.len() > 1).then(|| b.pop()).flatten());
    b.pop()?;
    call.inputs = [a, b].map(|batch| Some(SymTensor::from_shape(batch))).into();
    let batch = call.run(BinaryOp)?.pop()?;
    Some(vec![SymTensor::from_shape(batch.shape()?.chain(rows).chain(columns).collect())])
}

/// ONNX Runtime's own, with the weights of Q, K and V side by side.
fn attention(call: &Call) -> Outputs {
    let width = match call.node.ints("qkv_hidden_sizes") {
        Some(&[_, _, v]) => saturated(v).into(),
        _ => call.input(1)?.size(1)? / 3.into(),
    };
    with_last(call.sizes(0)?, width)
}

/// Into and out of ONNX Runtime's blocks of channels. Their size depends on the CPU, so the padding
/// of the channels is unknown.
fn reorder(call: &mut Call) -> Outputs {
    let (node, mut sizes) = (call.node, call.sizes(0)?);
    let (is_last, channels) = (node.flag("channels_last"), node.int("channels"));
    let image = sizes.get_mut(1..).filter(|it| !it.is_empty())?;
    if is_last && channels.is_none() {
        image.rotate_right(1);
    }
    image[0] = channels.map_or_else(|| call.fresh.gen_positive(), |it| saturated(it).into());
    if is_last && channels.is_some() {
        image.rotate_left(1);
    }
    Some(vec![SymTensor::from_shape(sizes)])
}
