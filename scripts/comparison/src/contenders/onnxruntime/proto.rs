//! The few fields of onnx.proto that a model of one node needs.

use std::ffi::CStr;

use prost::Message;

pub const INPUT: &CStr = c"a";
pub const OUTPUT: &CStr = c"c";

// Domains of operators.
pub const STANDARD: &str = "";
pub const MICROSOFT: &str = "com.microsoft";

const IR_VERSION: i64 = 10;
const OPERATOR_SETS: [(&str, i64); 2] = [(STANDARD, 21), (MICROSOFT, 1)];

/// `AttributeProto.INT`.
const INTEGER: i32 = 2;

/// A `TensorProto.DataType`.
#[derive(Clone, Copy)]
pub enum Element {
    F32 = 1,
    U8 = 2,
    I8 = 3,
    I32 = 6,
}

/// The bytes of a model whose node takes the input and then the constants, and gives the output.
pub fn model(mut node: Node, [input, output]: [Element; 2], constants: Vec<Tensor>) -> Vec<u8> {
    let (input, output) = (Value::new(INPUT, input), Value::new(OUTPUT, output));
    let names = constants.iter().map(|constant| &constant.name);
    node.inputs = [&input.name].into_iter().chain(names).cloned().collect();
    node.output = output.name.clone();
    let graph = Graph { node, name: "product".into(), constants, input, output };
    let sets =
        OPERATOR_SETS.map(|(domain, version)| OperatorSet { domain: domain.into(), version });
    Model { ir_version: IR_VERSION, graph, operator_sets: sets.into() }.encode_to_vec()
}

#[derive(Message)]
struct Model {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(message, required, tag = 7)]
    graph: Graph,
    #[prost(message, repeated, tag = 8)]
    operator_sets: Vec<OperatorSet>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(string, required, tag = 1)]
    domain: String,
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
struct Graph {
    #[prost(message, required, tag = 1)]
    node: Node,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(message, repeated, tag = 5)]
    constants: Vec<Tensor>,
    #[prost(message, required, tag = 11)]
    input: Value,
    #[prost(message, required, tag = 12)]
    output: Value,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = 1)]
    inputs: Vec<String>,
    #[prost(string, tag = 2)]
    output: String,
    #[prost(string, tag = 4)]
    operator: String,
    #[prost(message, repeated, tag = 5)]
    attributes: Vec<Attribute>,
    #[prost(string, tag = 7)]
    domain: String,
}

impl Node {
    pub fn new(domain: &str, operator: &str, attributes: &[(&str, i64)]) -> Self {
        let attribute =
            |&(name, value): &(&str, i64)| Attribute { name: name.into(), value, kind: INTEGER };
        let attributes = attributes.iter().map(attribute).collect();
        Self { operator: operator.into(), domain: domain.into(), attributes, ..Self::default() }
    }
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int64, required, tag = 3)]
    value: i64,
    #[prost(int32, tag = 20)]
    kind: i32,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = 1)]
    sizes: Vec<i64>,
    #[prost(int32, tag = 2)]
    element: i32,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(bytes = "vec", tag = 9)]
    bytes: Vec<u8>,
}

impl Tensor {
    pub fn new(name: &str, element: Element, sizes: &[usize], bytes: Vec<u8>) -> Self {
        let sizes = sizes.iter().map(|&size| size as i64).collect();
        Self { sizes, element: element as i32, name: name.into(), bytes }
    }
}

#[derive(Message)]
struct Value {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, required, tag = 2)]
    kind: Type,
}

impl Value {
    fn new(name: &CStr, element: Element) -> Self {
        let tensor = TensorType { element: element as i32 };
        Self { name: name.to_string_lossy().into(), kind: Type { tensor } }
    }
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = 1)]
    tensor: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    element: i32,
}
