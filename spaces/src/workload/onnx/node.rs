//! Reads and makes a node's inputs and attributes.
//!
//! An optional input that is left out has the empty name, which no value has.

use std::collections::HashSet;

use super::proto::{
    Attribute, AttributeType, BLOCKED, DataType, GraphProto, MICROSOFT, Node, Tensor,
};

impl Node {
    /// A standard operator with one output.
    pub fn new(op_type: &str, inputs: &[&str], output: &str) -> Self {
        Self {
            op_type: op_type.into(),
            input: inputs.iter().map(|&it| it.into()).collect(),
            output: vec![output.into()],
            ..Self::default()
        }
    }

    /// A `Constant` of one value, given as its bytes.
    pub(super) fn scalar(data_type: DataType, bytes: &[u8], output: &str) -> Self {
        let (data_type, raw_data) = (data_type.into(), bytes.to_vec().into());
        Self::constant(Tensor { data_type, raw_data, ..Tensor::default() }, output)
    }

    /// A `Constant`.
    pub fn constant(tensor: Tensor, output: &str) -> Self {
        let value = Attribute { t: Some(tensor.into()), ..Attribute::default() };
        Self::new("Constant", &[], output).with("value", AttributeType::Tensor, value)
    }

    /// The node with one more attribute, a number.
    pub fn with_int(self, name: &str, value: i64) -> Self {
        self.with(name, AttributeType::Int, Attribute { i: Some(value), ..Attribute::default() })
    }

    /// The node with one more attribute, a list of numbers.
    pub fn with_ints(self, name: &str, ints: Vec<i64>) -> Self {
        self.with(name, AttributeType::Ints, Attribute { ints, ..Attribute::default() })
    }

    fn with(mut self, name: &str, kind: AttributeType, value: Attribute) -> Self {
        self.attribute.push(Attribute { name: name.into(), kind: kind.into(), ..value });
        self
    }

    /// The operator, if it is ONNX's or ONNX Runtime's. Others may reuse those names.
    pub(super) fn op(&self) -> &str {
        let is_known = ["", "ai.onnx", MICROSOFT, BLOCKED].contains(&self.domain.as_str());
        if is_known { &self.op_type } else { "" }
    }

    /// What messages call it. Many nodes have no name.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { self.result() } else { &self.name }
    }

    pub(super) fn input(&self, index: usize) -> &str {
        self.input.get(index).map_or("", String::as_str)
    }

    pub(super) fn optional_input(&self, index: usize) -> Option<&str> {
        Some(self.input(index)).filter(|name| !name.is_empty())
    }

    /// Of two inputs, the one beside `value`.
    pub(super) fn other_input(&self, value: &str) -> Option<&str> {
        match &self.input[..] {
            [first, other] | [other, first] if first == value && other != value => Some(other),
            _ => None,
        }
    }

    /// Its first output.
    pub fn result(&self) -> &str {
        self.output.first().map_or("", String::as_str)
    }

    /// Its inputs, and the values from outside that its subgraphs read.
    pub fn uses(&self) -> Vec<&str> {
        let inputs = self.input.iter().map(String::as_str);
        inputs.chain(self.subgraphs().flat_map(captures)).filter(|name| !name.is_empty()).collect()
    }

    pub(super) fn subgraphs(&self) -> impl Iterator<Item = &GraphProto> {
        self.attribute.iter().filter_map(|it| it.g.as_deref())
    }

    /// Itself, and the nodes of its subgraphs at any depth.
    pub(super) fn with_nested(&self) -> Vec<&Self> {
        let inner = self.subgraphs().flat_map(|graph| &graph.node);
        [self].into_iter().chain(inner.flat_map(Self::with_nested)).collect()
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attribute.iter().find(|it| it.name == name)
    }

    pub(super) fn int(&self, name: &str) -> Option<i64> {
        self.attribute(name).map(|it| it.i.unwrap_or(0))
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.int(name).is_some_and(|value| value != 0)
    }

    pub(super) fn float(&self, name: &str) -> Option<f32> {
        self.attribute(name).map(|it| it.f.unwrap_or(0.0))
    }

    pub(super) fn ints(&self, name: &str) -> Option<&[i64]> {
        self.attribute(name).map(|it| &it.ints[..])
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(&self.attribute(name)?.s).ok()
    }

    /// The `perm` of a `Transpose` of this rank, if it is a permutation.
    pub(super) fn permutation(&self, rank: usize) -> Option<Vec<usize>> {
        let Some(given) = self.ints("perm") else { return Some((0..rank).rev().collect()) };
        let is_valid = given.len() == rank && (0..rank as i64).all(|axis| given.contains(&axis));
        is_valid.then(|| given.iter().map(|&axis| axis as usize).collect())
    }
}

/// The values from outside that a subgraph reads. Its own are left out by name, since a later node
/// of the outer graph may reuse one of those names.
fn captures(graph: &GraphProto) -> Vec<&str> {
    let given =
        graph.input.iter().map(|it| &it.name).chain(graph.initializer.iter().map(|it| &it.name));
    let own: HashSet<&str> =
        given.chain(graph.node.iter().flat_map(|it| &it.output)).map(String::as_str).collect();
    let read =
        graph.node.iter().flat_map(Node::uses).chain(graph.output.iter().map(|it| &*it.name));
    read.filter(|name| !own.contains(name)).collect()
}
