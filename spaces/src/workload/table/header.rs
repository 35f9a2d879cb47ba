//! Finds the header of a table, and with it the delimiter.
//!
//! The header is the first line that names m, n and k with some delimiter. Titles and notes may
//! stand above it.

use strum::VariantArray;
use tilewright_kernels::UnknownName;

use super::{Cause, Column, Item, Place, Record, WorkloadError, records};

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// The header must be among the first so many lines that are not blank.
pub(super) const TITLE_LIMIT: usize = 200;

/// The lines that may be a header, each with its number and the text below it.
pub(super) fn candidate_lines(text: &str) -> impl Iterator<Item = (&str, usize, &str)> {
    let mut body = text;
    let lines = text.split_inclusive('\n').zip(1..).map(move |(line, number)| {
        body = &body[line.len()..];
        (line, number, body)
    });
    lines.filter(|(line, ..)| !line.trim().is_empty()).take(TITLE_LIMIT)
}

pub(super) struct Header {
    pub line: usize,
    pub delimiter: u8,
    titles: Record,
    /// The known columns with their positions, in the order in which they are to be read.
    columns: Vec<(Column, usize)>,
}

impl Header {
    /// The first line that names m, n and k, and the text below it.
    pub fn find<'a>(text: &'a str, place: &Place) -> Result<(Self, &'a str), WorkloadError> {
        let mut nearest: Option<Self> = None;
        for (line, number, body) in candidate_lines(text) {
            for header in DELIMITERS.iter().filter_map(|&d| Self::parse(line, number, d)) {
                if header.missing().is_none() {
                    header.check_repeats().map_err(|cause| place.at(number).error(cause))?;
                    return Ok((header, body));
                }
                if header.columns.len() > nearest.as_ref().map_or(0, |best| best.columns.len()) {
                    nearest = Some(header);
                }
            }
        }
        Err(match nearest.and_then(|header| Some((header.line, header.missing()?))) {
            Some((line, column)) => place.at(line).error(Cause::MissingColumn(column.into())),
            None if text.trim().is_empty() => place.error(Cause::Empty),
            None => place.error(Cause::NoHeader),
        })
    }

    fn parse(text: &str, line: usize, delimiter: u8) -> Option<Self> {
        let titles = records::read(text, delimiter).next()?.1.ok()?;
        let known = titles.cells().zip(0..).filter_map(|(t, at)| Some((Column::titled(t)?, at)));
        let mut columns: Vec<_> = known.collect();
        columns.sort();
        Some(Self { line, delimiter, titles, columns })
    }

    fn missing(&self) -> Option<Column> {
        let is_absent = |column: &Column| self.columns.iter().all(|(known, _)| known != column);
        Column::VARIANTS.iter().copied().filter(|column| column.is_required()).find(is_absent)
    }

    fn check_repeats(&self) -> Result<(), Cause> {
        let repeat = self.columns.windows(2).find(|pair| pair[0].0 == pair[1].0);
        repeat.map_or(Ok(()), |pair| Err(Cause::RepeatedColumn(pair[0].0.into())))
    }

    pub fn len(&self) -> usize {
        self.titles.len()
    }

    /// A message for each column that means nothing here.
    pub fn ignored(&self) -> impl Iterator<Item = String> {
        let unknown = self.titles.cells().filter(|t| !t.is_empty() && Column::titled(t).is_none());
        unknown.map(|title| match UnknownName::new("column", title, Column::VARIANTS).likely() {
            Some(column) => format!("ignored column {title:?}; did you mean {column}?"),
            None => format!("ignored column {title:?}"),
        })
    }

    /// Whether the row is this header again, as where files were joined.
    pub fn is_repeated_by(&self, record: &Record) -> bool {
        self.cells(record).all(|(column, text)| Column::titled(text) == Some(column))
    }

    /// A line with the item's cell under each known title.
    pub fn row(&self, item: &Item) -> String {
        let mut cells = vec![String::new(); self.len()];
        self.columns.iter().for_each(|&(column, position)| cells[position] = column.write(item));
        cells.join(&char::from(self.delimiter).to_string()) + "\n"
    }

    /// The row's cell in each known column.
    pub fn cells<'a>(&self, record: &'a Record) -> impl Iterator<Item = (Column, &'a str)> {
        self.columns.iter().map(move |&(column, position)| (column, record.cell(position)))
    }
}
