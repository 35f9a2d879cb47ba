//! Puts a custom operator in the place of each layer, and drops the nodes that this makes unused.
//!
//! Every value that remains keeps its name and its layout. An NHWC convolution reads and gives a
//! second form of its images, and a `Transpose` between the two stays only if something needs it.

use std::collections::{HashMap, HashSet};

use tilewright_kernels::ImageLayout;
use tilewright_spaces::workload::onnx::{
    DOMAIN, Graph, Layer, Model,
    proto::{Node, ValueInfo},
};

use super::table::Table;

/// Where a node of the new model comes from.
pub(super) enum Source {
    /// The original's node with this number.
    Kept(usize),
    New(Node),
}

impl Source {
    fn node<'a>(&'a self, graph: &Graph<'a>) -> &'a Node {
        match self {
            Self::Kept(index) => graph.node(*index),
            Self::New(node) => node,
        }
    }
}

#[derive(Default)]
pub(super) struct Rewritten {
    /// In an order in which they can run.
    pub nodes: Vec<Source>,
    /// The runtime cannot infer the outputs of custom operators, and needs shapes to optimise.
    pub shapes: Vec<ValueInfo>,
    /// The other outputs of custom operators. They lose their declarations.
    pub undeclared: HashSet<String>,
    /// The values that the operators pack.
    pub weights: HashSet<String>,
    /// All values that a node or the model's caller reads.
    pub used: HashSet<String>,
    /// The NHWC form of each image that has one.
    channels_last: HashMap<String, String>,
}

pub(super) fn rewrite(model: &Model, graph: &Graph, layers: &[&Layer], table: &Table) -> Rewritten {
    let ends: HashMap<usize, _> =
        layers.iter().zip(&table.entries).map(|it| (it.0.last, it)).collect();
    let mut rewritten = Rewritten::default();
    for &index in &graph.order {
        match ends.get(&index) {
            Some(&(layer, &entry)) => {
                let node = custom_node(layer).with_int("layer", entry).with_int("export", table.id);
                let rank = graph.constant(&layer.inputs[1]).map_or(0, |weights| weights.dims.len());
                let is_read_output =
                    graph.is_output(&layer.output) && !graph.consumers(&layer.output).is_empty();
                rewritten.add_layer(layer, node, rank, is_read_output);
            }
            None => match model.respellings.get(&index) {
                Some(nodes) => rewritten.nodes.extend(nodes.iter().cloned().map(Source::New)),
                None => rewritten.nodes.push(Source::Kept(index)),
            },
        }
    }
    rewritten.used.extend(model.file.graph.output.iter().map(|it| it.name.clone()));
    rewritten.drop_unused(graph);
    rewritten
}

fn custom_node(layer: &Layer) -> Node {
    let op_type = if layer.problem.conv.is_some() { "TilewrightConv" } else { "TilewrightMatMul" };
    let (name, domain) = (format!("tilewright/{}", layer.first), DOMAIN.into());
    Node { name, domain, input: layer.inputs.clone(), ..Node::new(op_type, &[], &layer.output) }
}

impl Rewritten {
    /// `rank` is that of a convolution's images. `is_read_output` says that the layer's result is
    /// an output of the model, and that other nodes read it too.
    fn add_layer(&mut self, layer: &Layer, mut node: Node, rank: usize, is_read_output: bool) {
        let problem = &layer.problem;
        let weights = [problem.const_b, problem.b_group.is_some(), problem.b_zero];
        self.weights
            .extend(layer.inputs[1..].iter().zip(weights).filter(|it| it.1).map(|it| it.0.clone()));
        self.nodes.extend(layer.prelude.iter().cloned().map(Source::New));
        if problem.conv.is_some_and(|conv| conv.layout == ImageLayout::Nhwc) {
            return self.add_channels_last(layer, node, rank);
        }
        // The model may declare an output wrongly, which the runtime corrects only after its own
        // nodes.
        let copy = is_read_output.then(|| {
            node.output = vec![format!("{}/result", node.name)];
            Node::new("Identity", &[node.result()], &layer.output)
        });
        self.shapes.push(ValueInfo::of_floats(node.result(), layer.shape.clone()));
        self.nodes.extend([node].into_iter().chain(copy).map(Source::New));
    }

    fn add_channels_last(&mut self, layer: &Layer, mut node: Node, rank: usize) {
        let images =
            layer.further_operands().filter_map(|(place, is_whole)| is_whole.then_some(place));
        for input in [0].into_iter().chain(images) {
            node.input[input] = self.read_channels_last(&layer.inputs[input], rank);
        }
        node.output = vec![self.name_channels_last(&layer.output)];
        let mut shape = layer
            .shape
            .clone()
            .filter(|it| it.len() == rank)
            .unwrap_or(vec![Default::default(); rank]);
        shape[1..].rotate_left(1);
        self.shapes.push(ValueInfo::of_floats(node.result(), Some(shape)));
        let back = transpose(node.result(), &layer.output, rank, rank - 2);
        self.nodes.extend([node, back].map(Source::New));
    }

    fn read_channels_last(&mut self, image: &str, rank: usize) -> String {
        if let Some(known) = self.channels_last.get(image) {
            return known.clone();
        }
        let name = self.name_channels_last(image);
        self.nodes.push(Source::New(transpose(image, &name, rank, 1)));
        name
    }

    fn name_channels_last(&mut self, image: &str) -> String {
        let name = format!("tilewright/nhwc/{image}");
        self.channels_last.insert(image.into(), name.clone());
        name
    }

    /// Replaces each `DynamicQuantizeLinear` that gives one of the layers its A, unless the model's
    /// caller sees one of its outputs.
    pub fn take_over_rounding(&mut self, graph: &Graph, layers: &[&Layer]) {
        let inputs: HashSet<&str> = layers.iter().map(|layer| &*layer.inputs[0]).collect();
        for source in &mut self.nodes {
            let node = source.node(graph);
            let is_inner = |name: &String| !name.is_empty() && !graph.is_output(name);
            if (&*node.op_type, &*node.domain, node.output.len())
                == ("DynamicQuantizeLinear", "", 3)
                && inputs.contains(node.result())
                && node.output.iter().all(is_inner)
            {
                self.undeclared.extend(node.output.iter().cloned());
                let (op_type, domain) = ("TilewrightQuantize".into(), DOMAIN.into());
                *source = Source::New(Node { op_type, domain, ..node.clone() });
            }
        }
    }

    fn drop_unused(&mut self, graph: &Graph) {
        self.nodes.reverse();
        self.nodes.retain(|source| {
            let node = source.node(graph);
            let is_used = node.output.iter().any(|name| self.used.contains(name));
            if is_used {
                self.used.extend(node.uses().into_iter().map(str::to_owned));
            }
            is_used
        });
        self.nodes.reverse();
    }
}

/// Rotates all axes but the batch to the left.
fn transpose(input: &str, output: &str, rank: usize, by: usize) -> Node {
    let mut permutation = Vec::from_iter(0..rank as i64);
    permutation[1..].rotate_left(by);
    Node::new("Transpose", &[input], output).with_ints("perm", permutation)
}
