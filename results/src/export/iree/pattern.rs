//! The text of some operations, with the values that they take from outside.
//!
//! As the body of a matcher, those values are its block arguments. The function that replaces the
//! match gets the same ones.

use tilewright_kernels::ElementType;

use super::tensor::{Tensor, Value};

#[derive(Default)]
pub(super) struct Pattern {
    pub parameters: Vec<String>,
    pub operations: Vec<String>,
}

impl Pattern {
    /// A value from outside.
    pub fn take(&mut self, name: &str, tensor: Tensor) -> Value {
        let value = Value::new(name, tensor);
        self.parameters.push(value.to_string());
        value
    }

    /// The result of an operation.
    pub fn define(&mut self, name: &str, tensor: Tensor, operation: &str) -> Value {
        self.operations.push(format!("%{name} = {operation}"));
        Value::new(name, tensor)
    }

    /// A constant with one value throughout.
    pub fn splat(&mut self, name: &str, shape: Vec<u64>, value: f32) -> Value {
        let tensor = Tensor { shape, element: ElementType::F32 };
        let operation = format!("arith.constant dense<{}> : {tensor}", float(value));
        self.define(name, tensor, &operation)
    }

    /// Splits the dimensions of a value into those of `to`, in these groups.
    pub fn expand(&mut self, name: &str, from: &Value, groups: &[Vec<usize>], to: Tensor) -> Value {
        let Value { name: source, tensor } = from;
        let shape = format!("output_shape {:?}", to.shape);
        let operation =
            format!("tensor.expand_shape {source} {groups:?} {shape} : {tensor} into {to}");
        self.define(name, to, &operation)
    }

    /// The reverse of [`Self::expand`].
    pub fn collapse(&mut self, name: &str, from: &Value, groups: &[Vec<usize>]) -> Value {
        let Value { name: source, tensor } = from;
        let size = |group: &Vec<usize>| group.iter().map(|&dim| tensor.shape[dim]).product();
        let to = Tensor { shape: groups.iter().map(size).collect(), ..*tensor };
        let operation = format!("tensor.collapse_shape {source} {groups:?} : {tensor} into {to}");
        self.define(name, to, &operation)
    }

    /// A tensor for a result to be written to.
    pub fn empty(&mut self, name: &str, tensor: Tensor) -> Value {
        let operation = format!("tensor.empty() : {tensor}");
        self.define(name, tensor, &operation)
    }

    pub fn transpose(&mut self, name: &str, from: &Value, permutation: &[usize]) -> Value {
        let shape = permutation.iter().map(|&dim| from.tensor.shape[dim]).collect();
        let space = self.empty(&format!("for_{name}"), Tensor { shape, ..from.tensor });
        let operation =
            format!("linalg.transpose ins({from}) outs({space}) permutation = {permutation:?}");
        self.define(name, space.tensor, &operation)
    }

    pub fn text(&self) -> String {
        self.operations.join("\n")
    }
}

/// Its bits, which MLIR reads exactly, also for an infinity.
pub(super) fn float(value: f32) -> String {
    format!("0x{:08X}", value.to_bits())
}
