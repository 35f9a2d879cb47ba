//! Reads the contents of tensors, from the model or from its external data files.
//!
//! Nothing is read until it is asked for, and no file outside the model's folder is opened.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom},
    path::{Component, Path, PathBuf},
};

use super::{
    ModelError, ModelFile,
    proto::{DataType, Node, Tensor},
};

impl Tensor {
    /// The number of its elements.
    pub(super) fn count(&self) -> Option<u64> {
        self.dims.iter().try_fold(1u64, |count, &size| count.checked_mul(size.try_into().ok()?))
    }

    /// The size of its contents, if its type is known.
    pub fn byte_count(&self) -> Option<u64> {
        self.count()?.checked_mul(self.element_bytes()? as u64)
    }

    fn element_bytes(&self) -> Option<usize> {
        use DataType::{Bool, Double, Float, Int8, Int32, Int64, Uint8};
        match self.data_type() {
            Uint8 | Int8 | Bool => Some(1),
            Float | Int32 => Some(4),
            Double | Int64 => Some(8),
            _ => None,
        }
    }

    fn entry(&self, key: &str) -> Option<&str> {
        self.external_data.iter().find(|it| it.key == key).map(|it| it.value.as_str())
    }

    /// The file of an external tensor, and the offsets of its start and its end there.
    fn extent(&self) -> Result<(&str, [u64; 2]), ModelError> {
        let number = |key, default| self.entry(key).map_or(Some(default), |it| it.parse().ok());
        let (start, length) =
            (number("offset", 0), number("length", self.byte_count().unwrap_or(0)));
        let range = start.zip(length).and_then(|(at, length)| Some([at, at.checked_add(length)?]));
        self.entry("location").zip(range).ok_or_else(|| self.damaged())
    }

    fn damaged(&self) -> ModelError {
        ModelError::Damaged(format!("the contents of {:?} do not fit its shape", self.name))
    }

    /// The values of the typed fields, as `raw_data` would have them.
    fn typed_bytes(&self) -> Vec<u8> {
        let narrow =
            |it: &i32| it.to_le_bytes().into_iter().take(self.element_bytes().unwrap_or(0));
        let floats = self.float_data.iter().flat_map(|it| it.to_le_bytes());
        let doubles = self.double_data.iter().flat_map(|it| it.to_le_bytes());
        let longs = self.int64_data.iter().flat_map(|it| it.to_le_bytes());
        floats.chain(doubles).chain(longs).chain(self.int32_data.iter().flat_map(narrow)).collect()
    }
}

impl ModelFile {
    /// The name of each external data file, with the length that it must have.
    pub(super) fn external_names(&self) -> Result<BTreeMap<&str, u64>, ModelError> {
        let nodes = self.graph.node.iter().chain(self.function_nodes()).flat_map(Node::with_nested);
        let held = nodes.flat_map(|node| {
            let values = node.attribute.iter().filter_map(|it| it.t.as_deref());
            values.chain(node.subgraphs().flat_map(|graph| &graph.initializer))
        });
        let mut names = BTreeMap::new();
        for tensor in self.graph.initializer.iter().chain(held).filter(|it| it.is_external) {
            let (name, [_, end]) = tensor.extent()?;
            let descends = |it| matches!(it, Component::Normal(_) | Component::CurDir);
            if !Path::new(name).components().all(descends) {
                return Err(ModelError::Outside(name.into()));
            }
            let length: &mut u64 = names.entry(name).or_default();
            *length = end.max(*length);
        }
        Ok(names)
    }

    /// The name and the path of each external data file, all of which are whole.
    pub fn external_files(&self) -> Result<Vec<(&str, PathBuf)>, ModelError> {
        let names = self.external_names()?.into_iter();
        names.map(|(name, length)| Ok((name, self.locate(name, length)?))).collect()
    }

    /// If the file at this path is a model that calls Tilewright's kernels, the names of its
    /// external data files.
    pub fn data_of_export(path: &Path) -> Option<Vec<String>> {
        let file = Self::read(path).ok().filter(Self::is_export)?;
        Some(file.external_names().ok()?.into_keys().map(str::to_owned).collect())
    }

    /// A link may lead into the folder that the model itself links to, as in Hugging Face's cache.
    fn locate(&self, name: &str, length: u64) -> Result<PathBuf, ModelError> {
        let failed = |cause| ModelError::External(name.into(), cause);
        let folder = std::path::absolute(&self.path)?.with_file_name("").canonicalize()?;
        let linked = self.path.canonicalize()?.with_file_name("");
        let path = folder.join(name).canonicalize().map_err(failed)?;
        if !path.starts_with(folder) && !path.starts_with(linked) {
            return Err(ModelError::Outside(name.into()));
        }
        let found = path.metadata().map_err(failed)?;
        if !found.is_file() || found.len() < length {
            let cause = format!("it is cut off; the model needs {length} bytes of it");
            return Err(failed(io::Error::new(ErrorKind::UnexpectedEof, cause)));
        }
        Ok(path)
    }

    /// Exactly the bytes that a tensor's shape asks for, little-endian.
    pub fn contents(&self, tensor: &Tensor) -> Result<Box<dyn Read>, ModelError> {
        let (length, reader): (u64, Box<dyn Read>) = if tensor.is_external {
            let (name, [start, end]) = tensor.extent()?;
            let mut file = File::open(self.locate(name, end)?)?;
            file.seek(SeekFrom::Start(start))?;
            (end - start, Box::new(file.take(end - start)))
        } else {
            let is_typed = tensor.raw_data.is_empty();
            let bytes =
                if is_typed { tensor.typed_bytes().into() } else { tensor.raw_data.clone() };
            (bytes.len() as u64, Box::new(Cursor::new(bytes)))
        };
        if tensor.byte_count() == Some(length) { Ok(reader) } else { Err(tensor.damaged()) }
    }

    /// The values of a tensor that has at most so many, if they can be read.
    pub(super) fn numbers(&self, tensor: &Tensor, most: usize) -> Option<Vec<f64>> {
        tensor.count().filter(|&count| count <= most as u64)?;
        let mut bytes = Vec::new();
        self.contents(tensor).ok()?.read_to_end(&mut bytes).ok()?;
        let number = |bytes: &[u8]| {
            Some(match tensor.data_type() {
                DataType::Float => f32::from_le_bytes(bytes.try_into().ok()?).into(),
                DataType::Double => f64::from_le_bytes(bytes.try_into().ok()?),
                DataType::Int32 => i32::from_le_bytes(bytes.try_into().ok()?).into(),
                DataType::Int64 => i64::from_le_bytes(bytes.try_into().ok()?) as f64,
                DataType::Int8 => bytes[0].cast_signed().into(),
                _ => bytes[0].into(),
            })
        };
        bytes.chunks(tensor.element_bytes()?).map(number).collect()
    }

    /// Whether a tensor can be read, and each of its bytes passes the test. It stops at the first
    /// that fails, and holds little in memory.
    pub(super) fn all_bytes(&self, tensor: &Tensor, test: impl Fn(u8) -> bool) -> bool {
        let Ok(mut contents) = self.contents(tensor) else { return false };
        let mut buffer = [0; 1 << 14];
        loop {
            match contents.read(&mut buffer) {
                Ok(0) => return true,
                Ok(count) if buffer[..count].iter().all(|&byte| test(byte)) => {}
                _ => return false,
            }
        }
    }
}
