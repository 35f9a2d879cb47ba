//! Reads products of floats: `MatMul`, `Gemm`, and ONNX Runtime's fused forms of both.
//!
//! Scalar factors on either side become `alpha`. Around a product of two activations, as in
//! attention, a `Transpose` becomes the strides of its operand.

use tilewright_kernels::{ElementType, Problem};

use super::{
    batching, epilogue,
    layer::Layer,
    reader::{RANK_LIMIT, Reader},
};
use crate::workload::{
    findings::Skip,
    onnx::{
        graph::CHAIN_LIMIT,
        proto::{DataType, Node},
        shapes::operand_order,
    },
};

/// An operand, as it is stored.
struct Factor<'a> {
    name: &'a str,
    /// See [`Layer::orders`].
    order: Vec<usize>,
    scale: f64,
}

pub(super) fn read(reader: &mut Reader, index: usize) -> Result<Layer, Skip> {
    let node = reader.graph.node(index);
    let dtype = element_type(reader, node)?;
    let b = factor(reader, node, 1, true)?;
    let weights = reader.graph.constant(b.name).filter(|it| it.dims.len() == 2);
    if weights.is_none() && b.order.len() == 2 && reader.graph.is_folded(b.name) {
        // These weights are computed from constants. The runtime does that and packs them once, so
        // this fails, with their source as the reason to skip the node.
        reader.weights(node, 1)?;
    }
    let a = factor(reader, node, 0, weights.is_none())?;
    let mut layer = reader.start(index, Problem::new(1, 1, 1), &[a.name, b.name]);
    let problem = &mut layer.problem;
    (problem.dtype, problem.b_dtype, problem.const_b) = (dtype, dtype, weights.is_some());
    let alpha = node.float("alpha").map_or(1.0, f64::from) * a.scale * b.scale;
    problem.alpha = epilogue::times(problem.alpha, alpha);
    layer.merges_rows = b.order.len() == 2 && a.order.is_sorted();
    layer.orders = [a.order, b.order, Vec::new()];
    batching::set_matrices(reader, &mut layer)?;

    add_own_steps(reader, &mut layer, node);
    if dtype == ElementType::F32 {
        epilogue::extend(reader, &mut layer);
        take_transpose(reader, &mut layer);
    } else {
        layer.obstacle = Some("the operator gives only floats of 32 bits".into());
    }
    batching::set_batch(reader, &mut layer);
    layer.orders.iter_mut().filter(|order| order.is_sorted()).for_each(Vec::clear);
    Ok(layer)
}

fn element_type(reader: &Reader, node: &Node) -> Result<ElementType, Skip> {
    let is_dequantized = |name: &String| {
        reader
            .graph
            .producer(name)
            .is_some_and(|it| reader.graph.node(it).op() == "DequantizeLinear")
    };
    if node.input.get(..2).is_some_and(|inputs| inputs.iter().all(is_dequantized)) {
        return Err(Skip(format!(
            "{} after DequantizeLinear, which the runtime computes in integers",
            node.op()
        )));
    }
    let types = [0, 1].map(|index| reader.shapes.data_type(node.input(index)));
    match types.into_iter().find(|&it| it != DataType::Undefined).unwrap_or(DataType::Undefined) {
        DataType::Float => Ok(ElementType::F32),
        DataType::Double => Ok(ElementType::F64),
        other => Err(Skip(format!("{} of {other}", node.op()))),
    }
}

/// Looks through the nodes that make an operand, for as long as a kernel can do their work.
fn factor<'a>(
    reader: &mut Reader<'a>,
    node: &'a Node,
    operand: usize,
    takes_transposes: bool,
) -> Result<Factor<'a>, Skip> {
    let rank = reader.shapes.axes_of_fixed_rank(node.input(operand)).map(|axes| axes.len());
    // Without a rank, only the plainest A can be read.
    let is_plain =
        operand == 0 && !takes_transposes && !node.flag("transA") && !node.flag("transBatchA");
    let order = match rank {
        None | Some(1) if is_plain => Vec::new(),
        None => return Err(reader.skip_unknown(node, node.input(operand))),
        Some(rank @ 2..=RANK_LIMIT) => operand_order(node, operand, rank),
        Some(_) => {
            return Err(Skip(format!(
                "{} of a vector, or of more than {RANK_LIMIT} axes",
                node.op()
            )));
        }
    };
    let mut factor = Factor { name: node.input(operand), order, scale: 1.0 };
    for _ in 0..CHAIN_LIMIT {
        let Some((_, source)) =
            reader.previous(factor.name).filter(|_| is_only_use(reader, factor.name))
        else {
            break;
        };
        if let Some((name, scale)) = reader
            .scaling(source)
            .filter(|it| !factor.order.is_empty() && !reader.graph.is_folded(it.0))
        {
            (factor.name, factor.scale) = (name, factor.scale * scale);
        } else if let Some(order) = transposed(source, &factor.order).filter(|_| takes_transposes) {
            (factor.name, factor.order) = (source.input(0), order);
        } else if source.op() == "Identity" {
            factor.name = source.input(0);
        } else {
            break;
        }
    }
    Ok(factor)
}

/// Whether one node reads the value's elements. Constants may be shared, since they cost no time.
fn is_only_use(reader: &Reader, value: &str) -> bool {
    let graph = reader.graph;
    let mut readers = graph.consumers(value).iter().filter(|&&it| graph.node(it).op() != "Shape");
    graph.is_folded(value) || readers.nth(1).is_none() && !graph.is_output(value)
}

/// The order before a `Transpose`, if the matrix still has contiguous rows or columns there.
fn transposed(node: &Node, order: &[usize]) -> Option<Vec<usize>> {
    let permutation = node.permutation(order.len()).filter(|_| node.op() == "Transpose")?;
    let order = Vec::from_iter(order.iter().map(|&axis| permutation[axis]));
    order.last_chunk::<2>()?.contains(&(order.len() - 1)).then_some(order)
}

fn add_own_steps(reader: &mut Reader, layer: &mut Layer, node: &Node) {
    let beta = node.float("beta").unwrap_or(1.0);
    let addend = node.optional_input(2).filter(|_| beta != 0.0);
    if addend.is_some() && beta != 1.0 {
        reader.leave_out(layer, "a beta other than 0 and 1");
    }
    epilogue::add_own(reader, layer, &[addend]);
}

/// Writes C as a `Transpose` after it would, if its rows stay contiguous.
fn take_transpose(reader: &mut Reader, layer: &mut Layer) {
    let rank = layer.orders[0].len().max(layer.orders[1].len());
    if let Some((index, node)) = reader.next(&layer.output)
        && node.op() == "Transpose"
        && !layer.merges_rows
        && let Some(permutation) =
            node.permutation(rank).filter(|it| it.last() == Some(&(rank - 1)))
    {
        let mut order = Vec::from_iter(0..rank);
        order.sort_by_key(|&stored| permutation[stored]);
        layer.orders[2] = order;
        reader.take(layer, index);
    }
}
