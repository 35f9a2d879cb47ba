//! Writes the new model. Whatever it keeps of the original, it keeps byte for byte.
//!
//! Weights that an operator packs move to an external data file, unless they are in one. The
//! runtime maps such a file, which lets the operator give their memory back.

use std::{collections::HashSet, io};

use prost::{Message, bytes::Bytes};
use tilewright_spaces::workload::onnx::{
    DOMAIN, Graph, ModelError, ModelFile,
    proto::{KeyValue, Node, OperatorSet, Tensor},
};

use super::{
    ONNX_MODEL_FILE,
    folder::DataFile,
    nodes::{Rewritten, Source},
};

/// Weights start at multiples of this, so that few pages hold two of them. Smaller ones stay.
const PAGE_BYTES: usize = 4096;

/// Every field of `ModelProto`, with its parts left encoded.
#[derive(Message)]
struct ModelOutline {
    #[prost(int64, optional, tag = "1")]
    ir_version: Option<i64>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    producer_name: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    producer_version: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    domain: Option<Bytes>,
    #[prost(int64, optional, tag = "5")]
    model_version: Option<i64>,
    #[prost(bytes = "bytes", optional, tag = "6")]
    doc_string: Option<Bytes>,
    #[prost(message, required, tag = "7")]
    graph: GraphOutline,
    #[prost(bytes = "bytes", repeated, tag = "8")]
    opset_import: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "14")]
    metadata_props: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "20")]
    training_info: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "25")]
    functions: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "26")]
    configuration: Vec<Bytes>,
}

/// The same for `GraphProto`.
#[derive(Message)]
struct GraphOutline {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    node: Vec<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    name: Option<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    initializer: Vec<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "10")]
    doc_string: Option<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "11")]
    input: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "12")]
    output: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "13")]
    value_info: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "14")]
    quantization_annotation: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "15")]
    sparse_initializer: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "16")]
    metadata_props: Vec<Bytes>,
}

/// The model, and the file of its moved weights if there are any.
pub(super) fn write(
    file: &ModelFile,
    graph: &Graph,
    rewritten: Rewritten,
    copies: &[DataFile],
) -> Result<Vec<(String, Vec<u8>)>, ModelError> {
    let decoded = ModelOutline::decode(file.bytes.clone());
    let mut model = decoded.map_err(|cause| ModelError::Damaged(cause.to_string()))?;
    let mut name = String::from("weights.bin");
    while copies.iter().any(|copy| copy.name.ends_with(&name)) {
        name.insert_str(0, "more-");
    }
    let mut writer = Writer { file, graph, rewritten: &rewritten, name, weights: Vec::new() };
    model.graph.node = writer.nodes(&model.graph.node)?;
    model.graph.initializer = writer.initializers(&model.graph.initializer)?;
    model.graph.value_info = writer.shapes(&model.graph.value_info);
    if file.opset(DOMAIN).is_none() {
        model.opset_import.push(encoded(&OperatorSet { domain: DOMAIN.into(), version: 1 }));
    }
    let weights = Some((writer.name, writer.weights)).filter(|(_, bytes)| !bytes.is_empty());
    Ok([(ONNX_MODEL_FILE.into(), model.encode_to_vec())].into_iter().chain(weights).collect())
}

fn encoded(message: &impl Message) -> Bytes {
    message.encode_to_vec().into()
}

/// Makes each list of the new graph from the original's, whose members are still encoded.
struct Writer<'a> {
    file: &'a ModelFile,
    graph: &'a Graph<'a>,
    rewritten: &'a Rewritten,
    /// The name and the contents of the file for moved weights.
    name: String,
    weights: Vec<u8>,
}

impl Writer<'_> {
    fn nodes(&mut self, originals: &[Bytes]) -> Result<Vec<Bytes>, ModelError> {
        let sources = &self.rewritten.nodes;
        let node = |source: &Source| match *source {
            Source::New(ref node) => Ok(encoded(node)),
            Source::Kept(index) => {
                let name = self.graph.node(index).result();
                let moved = self.moved(name)?.map(|tensor| encoded(&Node::constant(tensor, name)));
                Ok(moved.unwrap_or_else(|| originals[index].clone()))
            }
        };
        sources.iter().map(node).collect()
    }

    /// Drops the unused ones, of which the runtime would warn, unless they are also inputs.
    fn initializers(&mut self, originals: &[Bytes]) -> Result<Vec<Bytes>, ModelError> {
        let (graph, used) = (&self.file.graph, &self.rewritten.used);
        let inputs: HashSet<&String> = graph.input.iter().map(|it| &it.name).collect();
        let all = graph.initializer.iter().map(|it| &it.name).zip(originals);
        let kept = all.filter(|(name, _)| used.contains(*name) || inputs.contains(name));
        kept.map(|(name, bytes)| Ok(self.moved(name)?.map_or(bytes.clone(), |it| encoded(&it))))
            .collect()
    }

    /// The inferred shape of a layer's result replaces the declared one, which may be out of date.
    fn shapes(&self, originals: &[Bytes]) -> Vec<Bytes> {
        let Rewritten { used, shapes, undeclared, .. } = self.rewritten;
        let inferred: HashSet<&String> =
            shapes.iter().map(|it| &it.name).chain(undeclared).collect();
        let declared = self.file.graph.value_info.iter().map(|it| &it.name).zip(originals);
        let kept = declared.filter(|(name, _)| used.contains(*name) && !inferred.contains(name));
        let added =
            shapes.iter().filter(|it| used.contains(&it.name) && !self.graph.is_output(&it.name));
        kept.map(|(_, bytes)| bytes.clone()).chain(added.map(encoded)).collect()
    }

    /// If the value is weights that move, appends them, and gives the tensor that points there.
    fn moved(&mut self, name: &str) -> Result<Option<Tensor>, ModelError> {
        let Some(tensor) =
            self.graph.constant(name).filter(|_| self.rewritten.weights.contains(name))
        else {
            return Ok(None);
        };
        // This also refuses damaged weights that do not move.
        let mut contents = self.file.contents(tensor)?;
        if tensor.is_external || tensor.byte_count() < Some(PAGE_BYTES as u64) {
            return Ok(None);
        }
        let offset = self.weights.len().next_multiple_of(PAGE_BYTES);
        self.weights.resize(offset, 0);
        let length = io::copy(&mut contents, &mut self.weights)?;
        let place = [
            ("location", self.name.clone()),
            ("offset", offset.to_string()),
            ("length", length.to_string()),
        ];
        Ok(Some(Tensor {
            name: name.into(),
            dims: tensor.dims.clone(),
            data_type: tensor.data_type,
            external_data: place.map(|(key, value)| KeyValue { key: key.into(), value }).into(),
            is_external: true,
            ..Tensor::default()
        }))
    }
}
