//! A layer, and what the readers of all its kinds share.

use std::collections::HashSet;

use tilewright_kernels::{Problem, Size, Step};

use super::Remarks;
use crate::workload::{
    Item,
    findings::{Skip, normalized},
    names,
    onnx::{
        Graph, Shapes,
        proto::{DataType, Dimension, Node, Tensor},
        shapes::Axis,
    },
};

/// The most axes of an operand. The operator of an export has the same limit.
pub(super) const RANK_LIMIT: usize = 8;

/// The most nodes that compute one scalar, one after another.
const SCALAR_DEPTH: usize = 6;

/// Nodes that one kernel computes.
#[derive(Clone, Debug)]
pub struct Layer {
    /// What the kernel computes, at the sizes to tune for.
    pub problem: Problem,
    /// How many calls of the kernel that takes.
    pub calls: f64,
    /// The number of its first node.
    pub first: usize,
    /// The number of its last node.
    pub last: usize,
    /// The values that it reads: A, B, those of its quantisation, and those of its epilogue.
    ///
    /// Grouped weights have their scales, and perhaps their zero points. An integer product has the
    /// zero point of A and two scales in place of the operands of its first two steps.
    pub inputs: Vec<String>,
    /// New nodes that compute some of the inputs.
    pub prelude: Vec<Node>,
    /// The value that it gives.
    pub output: String,
    /// The shape of that in every run, if its rank is known.
    pub shape: Option<Vec<Dimension>>,
    /// For A, B and C, the stored axis of each axis of the product. Empty if they are the same.
    pub orders: [Vec<usize>; 3],
    /// B has no batch, so all axes of A but the last are rows.
    pub merges_rows: bool,
    /// Why an export must leave it to the runtime.
    pub obstacle: Option<String>,
}

impl Layer {
    /// What to tune for it, named after its shape and its epilogue.
    pub fn item(&self) -> Item {
        let mut label = names::of_shape(&self.problem);
        if self.problem.conv.is_none() && !self.problem.epilogue.0.is_empty() {
            label = names::with_epilogue(&label, &self.problem.epilogue);
        }
        Item { weight: self.calls, ..Item::new(&label, self.problem.clone()) }
    }

    /// For a layer of floats, the place of each operand of its epilogue among the inputs, and whether
    /// that has a value for each of the result's.
    pub fn further_operands(&self) -> impl Iterator<Item = (usize, bool)> {
        let are_whole = self.problem.epilogue.0.iter().filter_map(|step| match step {
            Step::Bias | Step::ScaleN => Some(false),
            Step::Add | Step::AddTransposed | Step::Mul => Some(true),
            _ => None,
        });
        (self.inputs.len() - are_whole.clone().count()..).zip(are_whole)
    }

    /// The name of a value that an export adds for it.
    pub(super) fn fresh(&self, purpose: &str) -> String {
        format!("tilewright/{}/{}/{purpose}", self.first, self.prelude.len())
    }

    /// Adds a node to the prelude, and gives its output.
    pub(super) fn compute(&mut self, op_type: &str, inputs: &[&str]) -> String {
        let output = self.fresh(op_type);
        self.prelude.push(Node::new(op_type, inputs, &output));
        output
    }

    /// The same for a constant of one value.
    pub(super) fn constant(&mut self, data_type: DataType, bytes: &[u8]) -> String {
        let output = self.fresh("Constant");
        self.prelude.push(Node::scalar(data_type, bytes, &output));
        output
    }
}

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

    /// The number that a tensor of one element has in every run. Exporters compute the scale of
    /// attention from a size.
    pub fn scalar(&self, value: &str) -> Option<f64> {
        self.has_one_value(value).then(|| self.evaluate(value, SCALAR_DEPTH))?
    }

    /// Whether it is a scalar or a vector of one element, in every run.
    pub fn has_one_value(&self, value: &str) -> bool {
        self.shapes.axes(value).is_some_and(|axes| axes.len() <= 1 && axes.iter().all(Axis::is_one))
    }

    fn evaluate(&self, value: &str, depth: usize) -> Option<f64> {
        if let Some(tensor) = self.graph.constant(value) {
            return self.graph.file.numbers(tensor, 1)?.pop();
        }
        if let Some(integer) = self.shapes.integer(value) {
            return Some(integer.into());
        }
        let node = self.graph.node(self.graph.producer(value)?);
        let input = |index| self.evaluate(node.input(index), depth.checked_sub(1)?);
        let is_float = matches!(self.shapes.data_type(value), DataType::Float | DataType::Double);
        match node.op() {
            _ if !is_float => None,
            "Cast" | "CastLike" | "Identity" => input(0),
            "Sqrt" => Some(input(0)?.sqrt()),
            "Reciprocal" => Some(input(0)?.recip()),
            "Mul" => Some(input(0)? * input(1)?),
            "Div" => Some(input(0)? / input(1)?),
            _ => None,
        }
    }

    /// If the node multiplies or divides a value by a scalar: that value, and its factor.
    pub fn scaling(&self, node: &'a Node) -> Option<(&'a str, f64)> {
        let by = |value: usize| Some((node.input(value), self.scalar(node.input(1 - value))?));
        let scaling = match node.op() {
            "Mul" => by(0).or_else(|| by(1)),
            "Div" => by(0).map(|(value, divisor)| (value, divisor.recip())),
            _ => None,
        };
        // Far from these limits, scaling the sum is as good as scaling an operand.
        scaling.filter(|(_, factor)| (1e-9..1e9).contains(&factor.abs()))
    }
}
