//! Finds the *layers* of a graph: the runs of nodes that one kernel can compute.
//!
//! A layer starts at a product or a convolution, and takes in the nodes after it for as long as
//! nothing else uses their inputs. No node is in two layers. So any of the layers can be replaced,
//! each at the place of its last node.

mod activation;
mod batching;
mod convolution;
mod epilogue;
mod grouped;
mod integer;
mod layer;
mod layout;
mod mean;
mod product;
mod reader;
mod remarks;
mod scalars;

use std::collections::{HashMap, HashSet};

use tilewright_kernels::ImageLayout;

pub use self::layer::Layer;
pub(super) use self::remarks::Remarks;
use self::{layout::Chains, reader::Reader};
use super::{Graph, Shapes, operators, proto::Node};
use crate::workload::findings::Skip;

/// Replacements for the nodes that would be slow on NHWC images, by each such node's number.
pub type Respellings = HashMap<usize, Vec<Node>>;

/// The layers, the replacements that they call for, and what was left out.
pub(super) fn find(graph: &Graph, shapes: &Shapes) -> (Vec<Layer>, Respellings, Remarks) {
    let (mut layers, mut respellings, chains) = (Vec::new(), HashMap::new(), Chains::find(graph));
    let mut reader = Reader { graph, shapes, taken: HashSet::new(), remarks: Remarks::default() };
    for &index in &graph.order {
        let node = graph.node(index);
        // The runtime computes what is constant as it loads the model.
        if graph.is_folded(node.result()) {
            continue;
        }
        match read(&mut reader, &chains, index).map(|it| it.and_then(|it| reader.finish(it))) {
            Some(Ok(layer)) => layers.push(layer),
            Some(Err(Skip(what))) => reader.remarks.skip(what, node),
            None => {}
        }
        respellings.extend(mean::respell(&reader, &chains, index).map(|nodes| (index, nodes)));
        for inner in node.with_nested().into_iter().skip(1).filter(|it| multiplies(it)) {
            reader
                .remarks
                .skip(format!("{} inside a subgraph of {}", inner.op(), node.op()), inner);
        }
    }
    for inner in graph.file.function_nodes().filter(|it| multiplies(it)) {
        reader.remarks.skip(format!("{} inside a function of the model", inner.op()), inner);
    }
    let is_in_chain =
        |layer: &Layer| layer.problem.conv.is_some_and(|it| it.layout == ImageLayout::Nhwc);
    if !layers.iter().any(|layer| is_in_chain(layer) && layer.obstacle.is_none()) {
        respellings.clear();
    }
    (layers, respellings, reader.remarks)
}

#[derive(Clone, Copy)]
enum Kind {
    Product,
    Integer,
    Grouped,
    Convolution,
    Unread,
}

fn kind(node: &Node) -> Option<Kind> {
    Some(match node.op() {
        "MatMul" | "Gemm" | "FusedMatMul" | "FusedGemm" => Kind::Product,
        "MatMulInteger" | "MatMulIntegerToFloat" | "DynamicQuantizeMatMul" => Kind::Integer,
        "MatMulNBits" => Kind::Grouped,
        "Conv" | "FusedConv" => Kind::Convolution,
        op => operators::is_unread(op).then_some(Kind::Unread)?,
    })
}

fn multiplies(node: &Node) -> bool {
    kind(node).is_some()
}

fn read(reader: &mut Reader, chains: &Chains, index: usize) -> Option<Result<Layer, Skip>> {
    let node = reader.graph.node(index);
    Some(match kind(node)? {
        Kind::Product => product::read(reader, index),
        Kind::Integer => integer::read(reader, index),
        Kind::Grouped => grouped::read(reader, index),
        Kind::Convolution => convolution::read(reader, index, chains.layout(node)),
        Kind::Unread => Err(Skip(format!("{}, which no kernel computes", node.op()))),
    })
}
