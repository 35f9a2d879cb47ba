//! Packs and unpacks NumPy's `.npy` files. Elements move as bytes, so every bit is kept.

mod dtype;
mod header;

use std::io::{self, Read, Write};

use ndarray_npy::npy::header::{Header, Layout};
use tilewright_kernels::{Encoding, EncodingError, Tiling};

use self::dtype::Dtype;
use crate::memory::{self, Shortage};

/// Why an array cannot be read, packed or unpacked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum NpyError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a .npy file")]
    Foreign,
    #[error("not a .npy file: {0}")]
    Header(String),
    #[error("the header has more than {} bytes", header::BYTE_LIMIT)]
    LongHeader,
    #[error("the array is too large for memory: {0}")]
    Memory(#[from] Shortage),
    #[error("the file is truncated")]
    Truncated,
    #[error("more bytes follow the array")]
    Trailing,
    #[error("the dtype {0} is not supported; it must be a plain number or a boolean")]
    Dtype(String),
    #[error("the padding {value:?} is not a value of the dtype {dtype}")]
    Padding { value: String, dtype: String },
    #[error("the shape {plain:?} packs to {expected:?}, but the array has the shape {found:?}")]
    Shape { plain: Vec<usize>, expected: Vec<usize>, found: Vec<usize> },
    #[error(transparent)]
    Encoding(#[from] EncodingError),
}

/// A row-major array.
pub struct Array {
    header: Header,
    dtype: Dtype,
    bytes: Vec<u8>,
}

impl Array {
    /// Reads a file, in either C or Fortran order.
    pub fn read(mut file: impl Read) -> Result<Self, NpyError> {
        let header = header::read(&mut file)?;
        let descriptor = &header.type_descriptor;
        let dtype = descriptor.as_string().and_then(|text| Dtype::parse(text));
        let dtype = dtype.ok_or_else(|| NpyError::Dtype(descriptor.to_string()))?;
        let size = header.shape.iter().fold(dtype.bytes, |size, &dim| size.saturating_mul(dim));
        let bytes = read_elements(file, size)?;
        Self { header, dtype, bytes }.into_row_major()
    }

    /// Writes a `.npy` file.
    pub fn write(&self, mut file: impl Write) -> io::Result<()> {
        file.write_all(&self.header.to_bytes().map_err(io::Error::other)?)?;
        file.write_all(&self.bytes)
    }

    /// Applies an encoding. `padding` is a value of the array's dtype, as text.
    pub fn pack(self, encoding: &Encoding, padding: &str) -> Result<Self, NpyError> {
        let tiling = Tiling::new(encoding, &self.header.shape)?;
        let padding = self.dtype.encode(padding).ok_or_else(|| NpyError::Padding {
            value: padding.to_owned(),
            dtype: self.header.type_descriptor.to_string(),
        })?;
        memory::check((tiling.packed_len() as u64).saturating_mul(self.dtype.bytes as u64))?;
        self.relayout(&tiling, Direction::Pack(&padding), tiling.packed_shape())
    }

    /// Undoes an encoding, which was applied to an array of `shape`.
    pub fn unpack(self, encoding: &Encoding, shape: &[usize]) -> Result<Self, NpyError> {
        let tiling = Tiling::new(encoding, shape)?;
        let (expected, found) = (tiling.packed_shape(), self.header.shape.clone());
        if expected != found {
            return Err(NpyError::Shape { plain: shape.to_vec(), expected, found });
        }
        self.relayout(&tiling, Direction::Unpack, shape.to_vec())
    }

    /// Fortran order is an encoding too: no tiles, and the dimensions reversed.
    fn into_row_major(self) -> Result<Self, NpyError> {
        if !self.header.layout.is_fortran() {
            return Ok(self);
        }
        let shape = self.header.shape.clone();
        let outer_dims_perm = (0..shape.len()).rev().collect();
        let tiling = Tiling::new(&Encoding { outer_dims_perm, ..Encoding::default() }, &shape)?;
        self.relayout(&tiling, Direction::Unpack, shape)
    }

    fn relayout(
        self,
        tiling: &Tiling,
        direction: Direction,
        shape: Vec<usize>,
    ) -> Result<Self, NpyError> {
        let bytes = match self.dtype.bytes {
            _ if tiling.is_identity() => self.bytes,
            1 => direction.apply::<1>(tiling, &self.bytes)?,
            2 => direction.apply::<2>(tiling, &self.bytes)?,
            4 => direction.apply::<4>(tiling, &self.bytes)?,
            8 => direction.apply::<8>(tiling, &self.bytes)?,
            16 => direction.apply::<16>(tiling, &self.bytes)?,
            _ => direction.apply::<32>(tiling, &self.bytes)?,
        };
        let header = Header { shape, layout: Layout::Standard, ..self.header };
        Ok(Self { header, dtype: self.dtype, bytes })
    }
}

/// The rest of a file, which must have this size.
fn read_elements(mut file: impl Read, size: usize) -> Result<Vec<u8>, NpyError> {
    let mut bytes = Vec::new();
    let mut read_up_to = |bytes: &mut Vec<u8>, end: usize| {
        bytes.reserve_exact(end - bytes.len());
        file.by_ref().take((end - bytes.len()) as u64).read_to_end(bytes)?;
        if bytes.len() < end { Err(NpyError::Truncated) } else { Ok(()) }
    };
    // A small file that claims a vast shape is truncated, not too large.
    read_up_to(&mut bytes, size.min(1 << 20))?;
    // Reordering the elements takes as much again.
    memory::check((size as u64).saturating_mul(2))?;
    read_up_to(&mut bytes, size)?;
    if file.read(&mut [0])? > 0 { Err(NpyError::Trailing) } else { Ok(bytes) }
}

enum Direction<'a> {
    /// With the bytes of the padding.
    Pack(&'a [u8]),
    Unpack,
}

impl Direction<'_> {
    fn apply<const BYTES: usize>(
        &self,
        tiling: &Tiling,
        bytes: &[u8],
    ) -> Result<Vec<u8>, EncodingError> {
        let (elements, _) = bytes.as_chunks::<BYTES>();
        let moved = match self {
            Self::Pack(padding) => tiling.pack(elements, std::array::from_fn(|i| padding[i]))?,
            Self::Unpack => tiling.unpack(elements)?,
        };
        Ok(moved.into_owned().into_flattened())
    }
}
