//! Reads the header of a `.npy` file. Its length and nesting are bounded before it is parsed, so
//! that a malformed file cannot exhaust memory or time.

use std::io::{ErrorKind, Read};

use ndarray_npy::npy::header::{Header, ReadHeaderError};

use super::NpyError;

/// NumPy's own limit.
pub(super) const BYTE_LIMIT: u32 = 10_000;
/// The most opening brackets. A plain array's header has two, and the parser's time doubles with
/// each level of nesting.
const BRACKET_LIMIT: usize = 8;

/// Leaves the file at the first element.
pub(super) fn read(file: &mut impl Read) -> Result<Header, NpyError> {
    let mut bytes = Vec::new();
    file.take(12).read_to_end(&mut bytes)?;
    let end = match *bytes.strip_prefix(b"\x93NUMPY").ok_or(NpyError::Foreign)? {
        [1, _, a, b, _, _] => u32::from(u16::from_le_bytes([a, b])) + 10,
        [_, _, a, b, c, d] => u32::from_le_bytes([a, b, c, d]).saturating_add(12),
        _ => return Err(NpyError::Truncated),
    };
    if end > BYTE_LIMIT {
        return Err(NpyError::LongHeader);
    }
    file.take(end.saturating_sub(12).into()).read_to_end(&mut bytes)?;
    if bytes[10..].iter().filter(|byte| b"([{".contains(byte)).count() > BRACKET_LIMIT {
        return Err(NpyError::Dtype("of records".to_owned()));
    }
    Header::from_reader(&mut &bytes[..]).map_err(|error| match error {
        ReadHeaderError::Io(it) if it.kind() == ErrorKind::UnexpectedEof => NpyError::Truncated,
        other => NpyError::Header(other.to_string()),
    })
}
