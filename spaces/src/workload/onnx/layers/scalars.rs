//! Constant folding of scalars, for the factors that become `alpha` and the numbers in an
//! activation.
//!
//! A value counts only if it is the same in every run, whatever `--dim` says.

use super::reader::Reader;
use crate::workload::onnx::{
    proto::{DataType, Node},
    shapes::Axis,
};

/// The most nodes that compute one scalar, one after another.
const SCALAR_DEPTH: usize = 6;

impl<'a> Reader<'a> {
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
