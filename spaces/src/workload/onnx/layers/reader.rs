//! What the readers of all kinds of layer share: the graph, its shapes, and the nodes that are
//! taken.
//!
//! A node that one layer has taken is offered to no other.

use std::collections::HashSet;

use tilewright_kernels::{Problem, Size};

use super::{layer::Layer, remarks::Remarks};
use crate::workload::{
    findings::{Skip, normalized},
    onnx::{
        Graph, Shapes,
        proto::{Node, Tensor},
        shapes::Axis,
    },
};

/// The most axes of an operand. The operator of an export has the same limit.
pub(super) const RANK_LIMIT: usize = 8;

pub(super) struct Reader<'a> {
    pub graph: &'a Graph<'a>,
    pub shapes: &'a Shapes<'a>,
    /// The nodes that follow the first in some layer.
    pub taken: HashSet<usize>,
    pub remarks: Remarks,
}

impl<'a> Reader<'a> {
    /// The layer of one node.
    pub fn start(&self, index: usize, problem: Problem, inputs: &[&str]) -> Layer {
        Layer {
            problem,
            calls: 1.0,
            first: index,
            last: index,
            inputs: inputs.iter().map(|&it| it.into()).collect(),
            prelude: Vec::new(),
            output: self.graph.node(index).result().into(),
            shape: None,
            orders: Default::default(),
            merges_rows: true,
            obstacle: None,
        }
    }

    /// The layer with its problem normalised, and with the shape of its result.
    pub fn finish(&self, layer: Layer) -> Result<Layer, Skip> {
        let problem = normalized(layer.problem)?;
        Ok(Layer { problem, shape: self.shapes.declaration(&layer.output), ..layer })
    }

    /// The node that alone uses a value, unless a layer has it.
    pub fn next(&self, value: &str) -> Option<(usize, &'a Node)> {
        self.free(self.graph.sole_consumer(value)?)
    }

    /// The node that makes a value, unless it follows the first in a layer.
    pub fn previous(&self, value: &str) -> Option<(usize, &'a Node)> {
        self.free(self.graph.producer(value)?)
    }

    fn free(&self, index: usize) -> Option<(usize, &'a Node)> {
        (!self.taken.contains(&index)).then(|| (index, self.graph.node(index)))
    }

    /// Makes a node the layer's last.
    pub fn take(&mut self, layer: &mut Layer, index: usize) {
        self.taken.insert(index);
        (layer.last, layer.output) = (index, self.graph.node(index).result().into());
    }

    /// Notes a part of the layer's first node that its problem lacks.
    pub fn leave_out(&mut self, layer: &mut Layer, what: &str) {
        let node = self.graph.node(layer.first);
        self.remarks.add(format!("read {} without {what}", node.op()), node);
        layer.obstacle = Some(format!("no kernel computes {what}"));
    }

    /// An input that must be constant, under its original name.
    pub fn weights(&self, node: &'a Node, input: usize) -> Result<(&'a str, &'a Tensor), Skip> {
        let name = self.graph.original(node.input(input));
        self.graph.constant(name).map(|tensor| (name, tensor)).ok_or_else(|| {
            let cause = match self.graph.producer(name) {
                Some(index) => format!("come from {}", self.graph.node(index).op_type),
                None => "are an input of the model; remove them from its inputs".into(),
            };
            Skip(format!("{} whose weights {cause}", node.op()))
        })
    }

    /// The rows of a product whose B has no batch. They are a guess if A's shape is unknown.
    pub fn rows(&mut self, node: &Node) -> Result<Size, Skip> {
        let axes = self.shapes.axes(node.input(0));
        if axes.as_ref().is_some_and(|axes| !(1..=RANK_LIMIT).contains(&axes.len())) {
            return Err(Skip(format!(
                "{} whose A has no axes, or more than {RANK_LIMIT}",
                node.op()
            )));
        }
        let rows = axes.and_then(|axes| Axis::merged(&axes[..axes.len() - 1]));
        Ok(rows.unwrap_or_else(|| {
            let cause = self.unknown_shape(node.input(0));
            self.remarks.add(format!("took {} for M, since {cause}", Size::UNKNOWN), node);
            Size::UNKNOWN
        }))
    }

    /// Skips a node for the shape of one of its inputs.
    pub fn skip_unknown(&mut self, node: &Node, input: &str) -> Skip {
        Skip(format!("{}, since {}", node.op(), self.unknown_shape(input)))
    }

    fn unknown_shape(&mut self, value: &str) -> String {
        self.remarks.lack_sizes = true;
        let Some(node) = self.shapes.blame(value) else {
            return "an input has no shape, or no fixed rank".into();
        };
        let doubt = if self.shapes.symbols.is_empty() { "" } else { ", or does not fit --dim" };
        format!("the shape after {} {} is unknown{doubt}", node.op_type, node.label())
    }
}
