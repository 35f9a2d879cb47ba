//! Streams the lines of a text of any length, in bounded memory.

use std::io::{BufRead, BufReader, Read};

use super::{Place, WorkloadError};

/// Only inlined weights and an application's own output make longer lines. The rest is dropped.
const KEPT_BYTES: usize = 1 << 20;

const BUFFER_BYTES: usize = 1 << 16;

/// Calls `visit` with each line and its number. A line ends with LF, CRLF or CR.
pub(super) fn for_each(
    input: impl Read,
    place: &Place,
    mut visit: impl FnMut(&str, usize) -> Result<(), WorkloadError>,
) -> Result<(), WorkloadError> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let (mut line, mut number, mut follows_return) = (Vec::new(), 1, false);
    loop {
        let buffer = input.fill_buf().map_err(|error| place.error(error))?;
        if buffer.is_empty() {
            return visit(&String::from_utf8_lossy(&line), number);
        }
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let text = &buffer[..end.unwrap_or(buffer.len())];
        line.extend_from_slice(&text[..text.len().min(KEPT_BYTES - line.len())]);
        let ending = end.map(|end| buffer[end]);
        if ending.is_some() && !(follows_return && buffer[0] == b'\n') {
            visit(&String::from_utf8_lossy(&line), number)?;
            line.clear();
            number += 1;
        }
        follows_return = ending == Some(b'\r');
        let used = text.len() + usize::from(ending.is_some());
        input.consume(used);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ending_counts_once_and_long_lines_are_cut() {
        let text = format!("a\r\n\nb\rc\n{}\nd", "x".repeat(3 * KEPT_BYTES));
        let mut lengths = Vec::new();
        for_each(text.as_bytes(), &Place::whole(""), |line, number| {
            lengths.push((number, line.len()));
            Ok(())
        })
        .unwrap();
        assert_eq!(lengths, [(1, 1), (2, 0), (3, 1), (4, 1), (5, KEPT_BYTES), (6, 1)]);
    }
}
