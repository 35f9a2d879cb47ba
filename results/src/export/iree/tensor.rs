//! MLIR's tensor types and SSA values as text, and helpers for laying that text out.

use std::fmt::{self, Display};

use tilewright_kernels::ElementType;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Tensor {
    pub shape: Vec<u64>,
    pub element: ElementType,
}

impl Tensor {
    /// The type with so many dynamic dimensions before its own.
    pub fn in_unknown_batch(&self, dims: usize) -> String {
        self.to_string().replace('<', &format!("<{}", "?x".repeat(dims)))
    }

    /// The literal for zero of its element type.
    pub fn zero(&self) -> String {
        format!("{} : {}", if self.element.is_float() { "0.0" } else { "0" }, self.element)
    }
}

impl Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape: String = self.shape.iter().map(|size| format!("{size}x")).collect();
        write!(f, "tensor<{shape}{}>", self.element)
    }
}

/// An SSA value. It prints as a block argument: `%name: type`.
#[derive(Clone)]
pub(super) struct Value {
    pub name: String,
    pub tensor: Tensor,
}

impl Value {
    pub fn new(name: &str, tensor: Tensor) -> Self {
        Self { name: format!("%{name}"), tensor }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.tensor)
    }
}

/// The items with commas between them.
pub(super) fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Every line that has any text, further in by so many levels.
pub(super) fn indented(text: &str, levels: usize) -> String {
    let indent =
        |line: &str| if line.is_empty() { String::new() } else { "  ".repeat(levels) + line };
    text.lines().map(indent).collect::<Vec<_>>().join("\n")
}
