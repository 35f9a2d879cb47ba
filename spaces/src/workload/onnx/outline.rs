//! Measures a model before it is decoded, since a node of two bytes in the file takes over a
//! hundred in memory. It walks the wire format of the messages in [`super::proto`], and allocates
//! nothing.

use prost::{
    DecodeError,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};

use super::{ModelError, proto};

/// Large language models have some tens of thousands.
const NODE_LIMIT: usize = 250_000;

/// For the decoded messages, without their weights and text.
const GRAPH_MIB: usize = 256;

/// A subgraph takes three levels, and the decoder stops at 100.
const DEPTH_LIMIT: u32 = 99;

#[derive(Clone, Copy, PartialEq)]
enum Message {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    TensorType,
    Shape,
}

impl Message {
    /// The message in a field, if it has lists of its own, and the bytes that decoding it takes.
    fn field(self, tag: u32) -> (Option<Self>, usize) {
        match (self, tag) {
            (Self::Model, 7) | (Self::Attribute, 6) => {
                (Some(Self::Graph), size_of::<proto::GraphProto>())
            }
            (Self::Model, 25) => (Some(Self::Function), size_of::<proto::Function>()),
            (Self::Graph, 1) | (Self::Function, 7) => (Some(Self::Node), size_of::<proto::Node>()),
            (Self::Node, 5) => (Some(Self::Attribute), size_of::<proto::Attribute>()),
            (Self::Graph | Self::Attribute, 5) => (Some(Self::Tensor), size_of::<proto::Tensor>()),
            (Self::Graph, 11..=13) => (Some(Self::ValueInfo), size_of::<proto::ValueInfo>()),
            (Self::ValueInfo, 2) => (Some(Self::Type), 0),
            (Self::Type, 1) => (Some(Self::TensorType), 0),
            (Self::TensorType, 2) => (Some(Self::Shape), 0),
            // Any other field is at most a pair of strings.
            _ => (None, size_of::<proto::KeyValue>()),
        }
    }
}

#[derive(Default)]
struct Totals {
    nodes: usize,
    bytes: usize,
}

/// Refuses a model that is beyond a limit. Damage is left for the decoder to name.
pub(super) fn check(model: &[u8]) -> Result<(), ModelError> {
    Totals::default().add(Message::Model, model, 0)
}

impl Totals {
    fn add(&mut self, message: Message, mut rest: &[u8], depth: u32) -> Result<(), ModelError> {
        if depth > DEPTH_LIMIT {
            return Err(ModelError::TooDeep);
        }
        while let Ok((tag, contents)) = next_field(&mut rest) {
            let Some(contents) = contents else { continue };
            let (inner, bytes) = message.field(tag);
            self.nodes += usize::from(inner == Some(Message::Node));
            self.bytes += bytes;
            if self.nodes > NODE_LIMIT {
                return Err(ModelError::TooManyNodes(NODE_LIMIT));
            } else if self.bytes > GRAPH_MIB << 20 {
                return Err(ModelError::LargeGraph(GRAPH_MIB));
            }
            inner.map_or(Ok(()), |inner| self.add(inner, contents, depth + 1))?;
        }
        Ok(())
    }
}

/// The field's tag and, unless it is a number, its contents.
fn next_field<'a>(rest: &mut &'a [u8]) -> Result<(u32, Option<&'a [u8]>), DecodeError> {
    let (tag, wire_type) = decode_key(rest)?;
    if wire_type != WireType::LengthDelimited {
        return skip_field(wire_type, tag, rest, DecodeContext::default()).map(|()| (tag, None));
    }
    let length = decode_varint(rest)?.min(rest.len() as u64);
    Ok((tag, rest.split_off(..length as usize)))
}
