//! Recognises and decodes an ONNX file.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use prost::{Message, bytes::Bytes};

use super::{
    DOMAIN, ModelError, outline,
    proto::{GraphProto, ModelProto, Node},
};

/// No message of Protocol Buffers is longer.
const BYTE_LIMIT: u64 = i32::MAX as u64;

/// Whether a path is meant as a model, by its name or by its first bytes. Only a regular file is
/// looked into, since a pipe can be read only once.
pub fn is_model(path: &Path) -> bool {
    let has_ending = |ending| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
    let head = || -> io::Result<[u8; 3]> {
        let mut head = [0; 3];
        File::open(path)?.read_exact(&mut head).map(|()| head)
    };
    has_ending("onnx")
        || has_ending("ort")
        || path.is_file() && head().is_ok_and(|it| resembles(&it))
}

/// A model starts with its IR version, and then the key of one of the next fields.
fn resembles(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08, 1..0x80, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..])
}

/// A model as it is stored. Its weights may be in other files.
pub struct ModelFile {
    /// As the user gave it.
    pub path: PathBuf,
    /// The whole file.
    pub bytes: Bytes,
    /// The main graph.
    pub graph: GraphProto,
    /// The rest.
    pub(super) proto: ModelProto,
}

impl ModelFile {
    /// Reads no file but this one.
    pub fn read(path: &Path) -> Result<Self, ModelError> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > BYTE_LIMIT {
            return Err(ModelError::TooLong);
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).map_err(io::Error::from)?;
        file.take(BYTE_LIMIT).read_to_end(&mut bytes)?;
        Self::decode(path, bytes)
    }

    /// The model that a file of these bytes would be.
    pub(super) fn decode(path: &Path, bytes: Vec<u8>) -> Result<Self, ModelError> {
        let bytes = Bytes::from(bytes);
        let damaged = |cause: &str| match resembles(&bytes) {
            true => ModelError::Damaged(cause.into()),
            false => ModelError::Foreign(guess(&bytes)),
        };
        outline::check(&bytes)?;
        let mut proto = ModelProto::decode(bytes.clone()).map_err(|it| damaged(&it.to_string()))?;
        let graph = proto.graph.take().ok_or_else(|| damaged("it has no graph"))?;
        if proto.opset_import.is_empty() {
            return Err(damaged("it names no operator set"));
        }
        Ok(Self { path: path.to_owned(), bytes, graph, proto })
    }

    /// Its operator sets do not tell, since the runtime saves a model with all that it knows.
    pub(super) fn is_export(&self) -> bool {
        self.graph.node.iter().any(|node| node.domain == DOMAIN)
    }

    /// The version of an operator set. ONNX's own has the empty name.
    pub fn opset(&self, domain: &str) -> Option<i64> {
        let matches = |name: &str| name == domain || (name, domain) == ("ai.onnx", "");
        self.proto.opset_import.iter().find(|it| matches(&it.domain)).map(|it| it.version)
    }

    /// The nodes of the model's own functions.
    pub(super) fn function_nodes(&self) -> impl Iterator<Item = &Node> {
        self.proto.functions.iter().flat_map(|function| &function.node)
    }
}

/// What users often have in place of a model.
fn guess(bytes: &[u8]) -> &'static str {
    if bytes.is_empty() {
        "; the file is empty"
    } else if bytes.starts_with(b"version https://git-lfs") {
        ", but a pointer of Git LFS; run `git lfs pull`"
    } else if bytes.get(4..8) == Some(b"ORTM") {
        ", but one in ONNX Runtime's own format; give the file that it was converted from"
    } else if bytes.starts_with(b"PK") {
        ", but a ZIP archive, such as a PyTorch checkpoint"
    } else {
        ""
    }
}
