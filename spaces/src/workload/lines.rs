//! Reads text: a short one whole, and one of any length line by line, in bounded memory.

use std::{
    borrow::Cow,
    io::{self, BufRead, BufReader, Read},
    mem,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Cause, Place, WorkloadError};

/// The longest text that is read whole.
pub(super) const TEXT_MIB: u64 = 16;

/// A line is cut off after so many MiB. Only inlined weights and an application's own output are
/// longer.
pub(super) const KEPT_MIB: usize = 1;
const KEPT_BYTES: usize = KEPT_MIB << 20;
const BUFFER_BYTES: usize = 1 << 16;

/// The input as UTF-8, without its byte-order mark.
pub(super) fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// The text, with each line ended by `\n` alone.
pub(super) fn whole_text(input: impl Read) -> Result<String, Cause> {
    let mut bytes = Vec::new();
    if input.take((TEXT_MIB << 20) + 1).read_to_end(&mut bytes)? as u64 > TEXT_MIB << 20 {
        return Err(Cause::TooLong(TEXT_MIB));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(Cause::Binary);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Calls `visit` with each line and its number.
pub(super) fn for_each(
    input: impl Read,
    place: &Place,
    mut visit: impl FnMut(&str, usize) -> Result<(), WorkloadError>,
) -> Result<(), WorkloadError> {
    let mut lines = Lines::new(input);
    while lines.advance().map_err(|error| place.error(error))? {
        visit(&lines.text(), lines.number)?;
    }
    Ok(())
}

/// A line ends with LF, CRLF or CR. Reading never waits for input beyond that end, so a program on
/// a pipe can wait for the answer to its line.
pub(super) struct Lines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    /// Of the present line, from 1.
    pub number: usize,
    /// The present line is too long, and its rest will be dropped.
    pub is_cut: bool,
    /// The last line ended with CR, so an LF that comes next belongs to it.
    follows_return: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, line: Vec::new(), number: 0, is_cut: false, follows_return: false }
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.line)
    }

    /// Moves on to the next line, and says whether there is one.
    pub fn advance(&mut self) -> io::Result<bool> {
        while self.is_cut {
            self.read()?;
        }
        self.number += 1;
        self.read()
    }

    fn read(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.is_cut = false;
        while self.line.len() < KEPT_BYTES {
            let buffer = self.input.fill_buf()?;
            let Some(&first) = buffer.first() else { return Ok(!self.line.is_empty()) };
            if mem::take(&mut self.follows_return) && first == b'\n' {
                self.input.consume(1);
                continue;
            }
            let buffer = &buffer[..buffer.len().min(KEPT_BYTES - self.line.len())];
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let len = end.unwrap_or(buffer.len());
            self.line.extend_from_slice(&buffer[..len]);
            self.follows_return = buffer.get(len) == Some(&b'\r');
            self.input.consume(len + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
        self.is_cut = true;
        Ok(true)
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
