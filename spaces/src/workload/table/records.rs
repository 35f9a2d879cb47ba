//! Splits CSV text into records of trimmed cells, each with its line number.

use std::iter;

use csv::{ReaderBuilder, StringRecord};

use super::Cause;

/// The cells of a row, up to the last that is not empty.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Record(Vec<String>);

impl Record {
    fn new(raw: &StringRecord, delimiter: u8) -> Self {
        let cells = raw.iter().filter(|cell| delimiter != b' ' || !cell.is_empty()).map(unpadded);
        let plain = |cell| if delimiter == b'|' { without_emphasis(cell) } else { cell };
        let mut cells = Vec::from_iter(cells.map(plain).map(str::to_owned));
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Self(cells)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no text, or is a rule or a fence such as Markdown has.
    pub fn is_empty(&self) -> bool {
        self.cells().all(|cell| cell.chars().all(|c| "-=+:|` ".contains(c)))
    }

    pub fn is_comment(&self) -> bool {
        self.cell(0).starts_with('#')
    }

    pub fn cell(&self, index: usize) -> &str {
        self.0.get(index).map_or("", String::as_str)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Trims a cell. In strict CSV a quote after a space is text, but whoever typed `, "a"` meant a
/// quoted cell.
fn unpadded(cell: &str) -> &str {
    let trimmed = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let quoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

/// Markdown's bold text and code.
fn without_emphasis(cell: &str) -> &str {
    let within = |mark: &&str| cell.strip_prefix(*mark)?.strip_suffix(*mark);
    ["**", "`"].iter().find_map(within).unwrap_or(cell)
}

/// Each record, with the line on which it starts, counted from 1.
pub(super) fn read(
    text: &str,
    delimiter: u8,
) -> impl Iterator<Item = (usize, Result<Record, Cause>)> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    let mut reader = builder.from_reader(text.as_bytes());
    let mut raw = StringRecord::new();
    iter::from_fn(move || {
        let start = reader.position().clone();
        let outcome = reader.read_record(&mut raw);
        let span = text.get(start.byte() as usize..reader.position().byte() as usize)?;
        let empty_lines = span.len() - span.trim_start_matches('\n').len();
        let swallows_lines = raw.as_slice().contains('\n') && span.matches('"').count() % 2 == 1;
        let record = match outcome {
            Ok(false) => return None,
            Ok(true) if swallows_lines => Err(Cause::OpenQuote),
            Ok(true) => Ok(Record::new(&raw, delimiter)),
            Err(error) => Err(Cause::Csv(error.to_string())),
        };
        Some((start.line() as usize + empty_lines, record))
    })
}
