//! A layer: the problem that tuning needs, and the place in the graph that an export needs.

use tilewright_kernels::{Problem, Step};

use crate::workload::{
    Item, names,
    onnx::proto::{DataType, Dimension, Node},
};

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

    /// For a layer of floats, the place of each operand of its epilogue among the inputs, and
    /// whether that has a value for each of the result's.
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
