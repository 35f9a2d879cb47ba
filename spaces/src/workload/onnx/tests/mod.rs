//! Tests of the reader, on models that are written as text.

mod files;
mod layers;
mod shapes;

use std::path::Path;

use prost::Message;

use super::{
    Dims, Model, ModelError, ModelFile,
    proto::{
        Attribute, DataType, Dimension, GraphProto, ModelProto, Node, OperatorSet, Tensor,
        ValueInfo,
    },
};

/// Builds a model from statements, which semicolons or lines separate. Its output is `out`.
///
/// | Statement | Is |
/// |---|---|
/// | `x: batch 8` | An input of floats |
/// | `w: float 8 4 = 0.5` | An initializer, with all of its values or one for all |
/// | `y = Gemm x w - transB=1` | A node. `-` leaves an input out. |
fn proto(text: &str) -> ModelProto {
    let mut graph =
        GraphProto { output: vec![ValueInfo::of_floats("out", None)], ..GraphProto::default() };
    for statement in text.split([';', '\n']).map(str::trim).filter(|it| !it.is_empty()) {
        match (statement.split_once(": "), statement.split_once(" = ")) {
            (Some((name, rest)), Some(_)) => graph.initializer.push(tensor(name, rest)),
            (Some((name, sizes)), None) => graph.input.push(input(name, sizes)),
            (None, rest) => graph.node.push(node(rest.unwrap())),
        }
    }
    let opset_import = vec![OperatorSet { domain: String::new(), version: 17 }];
    ModelProto { ir_version: 8, graph: Some(graph), opset_import, functions: Vec::new() }
}

fn input(name: &str, sizes: &str) -> ValueInfo {
    let dimension = |size: &str| match size.parse() {
        Ok(value) => Dimension { value: Some(value), param: String::new() },
        Err(_) => Dimension { value: None, param: size.into() },
    };
    ValueInfo::of_floats(name, Some(sizes.split(' ').map(dimension).collect()))
}

fn tensor(name: &str, text: &str) -> Tensor {
    let (head, values) = text.split_once(" = ").unwrap();
    let mut words = head.split(' ');
    let kind = words.next().unwrap();
    let dims = Vec::from_iter(words.map(|it| it.parse::<i64>().unwrap()));
    let values = values.split(' ').cycle().take(dims.iter().product::<i64>() as usize);
    let mut tensor = Tensor { name: name.into(), dims, ..Tensor::default() };
    tensor.set_data_type(
        (1..17)
            .filter_map(|it| DataType::try_from(it).ok())
            .find(|it| it.to_string() == kind)
            .unwrap(),
    );
    match kind {
        "float" => tensor.float_data.extend(values.map(|it| it.parse::<f32>().unwrap())),
        "int64" => tensor.int64_data.extend(values.map(|it| it.parse::<i64>().unwrap())),
        _ => tensor.int32_data.extend(values.map(|it| it.parse::<i32>().unwrap())),
    }
    tensor
}

fn node((outputs, call): (&str, &str)) -> Node {
    let mut words = call.split(' ');
    let mut node = Node::new(words.next().unwrap(), &[], "");
    node.output = outputs.split(' ').map(str::to_owned).collect();
    for word in words {
        match word.split_once('=') {
            Some((name, value)) => node.attribute.push(Attribute {
                name: name.into(),
                i: value.parse().ok(),
                f: value.parse().ok(),
                s: value.to_owned().into(),
                ints: value.split(',').filter_map(|it| it.parse().ok()).collect(),
                ..Attribute::default()
            }),
            None => node.input.push(if word == "-" { "" } else { word }.into()),
        }
    }
    node
}

/// `b` is 1, and `s` is 1..64.
fn decode(path: &Path, proto: &ModelProto) -> Result<Model, ModelError> {
    let dims = Dims::from(
        [("b", "1"), ("s", "1..64")].map(|(name, size)| (name.into(), size.parse().unwrap())),
    );
    let model = Model::new(ModelFile::decode(path, proto.encode_to_vec())?, &dims)?;
    model.check_problems().map(|()| model)
}

/// Each problem with its calls unless they are 1, each obstacle, and then each warning.
fn describe(model: &Model) -> Vec<String> {
    let layers = model.layers.iter().map(|layer| {
        let calls = if layer.calls == 1.0 { String::new() } else { format!(" x{}", layer.calls) };
        let obstacle = layer.obstacle.as_ref().map(|it| format!(", but {it}"));
        format!("{}{calls}{}", layer.problem, obstacle.unwrap_or_default())
    });
    layers.chain(model.warnings().into_iter().map(|it| it.message)).collect()
}

fn read(text: &str) -> Vec<String> {
    describe(&decode(Path::new("model.onnx"), &proto(text)).unwrap())
}
