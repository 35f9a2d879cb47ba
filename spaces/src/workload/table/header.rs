//! Finds the header of a table, and with it the delimiter.
//!
//! The header is the first line that names the sizes of a product or of a convolution, with some
//! delimiter. Titles and notes may stand above it.
//!
//! Tables of products often have notes under titles such as `op`, `kernel` or `stride`. So those
//! count as columns only beside all the sizes of a convolution.

use strum::VariantArray;
use tilewright_kernels::UnknownName;

use super::{Cause, Column, Item, Operation, Place, Record, WorkloadError, records};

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
    /// The first line that is a header, and the text below it.
    pub fn find<'a>(text: &'a str, place: &Place) -> Result<(Self, &'a str), WorkloadError> {
        let mut nearest: Option<Self> = None;
        for (line, number, body) in candidate_lines(text) {
            for header in DELIMITERS.iter().filter_map(|&d| Self::parse(line, number, d)) {
                if Operation::VARIANTS.iter().any(|&operation| header.admits(operation)) {
                    let header = header.without_notes();
                    header
                        .check_repeats()
                        .and(header.check_sides())
                        .map_err(|cause| place.at(number).error(cause))?;
                    return Ok((header, body));
                }
                if header.columns.len() > nearest.as_ref().map_or(0, |best| best.columns.len()) {
                    nearest = Some(header);
                }
            }
        }
        Err(match nearest.and_then(|it| Some((it.line, it.check_admits(it.likeliest()).err()?))) {
            Some((line, cause)) => place.at(line).error(cause),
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

    fn without_notes(mut self) -> Self {
        if !self.admits(Operation::Conv) {
            let titles = &self.titles;
            self.columns.retain(|&(it, at)| it.serves_products() && it.is_named(titles.cell(at)));
        }
        self
    }

    pub fn has(&self, column: Column) -> bool {
        self.columns.iter().any(|&(known, _)| known == column)
    }

    /// Whether it has all the sizes of this operation.
    pub fn admits(&self, operation: Operation) -> bool {
        self.check_admits(operation).is_ok()
    }

    pub fn check_admits(&self, operation: Operation) -> Result<(), Cause> {
        let missing = operation.required().iter().find(|&&column| !self.has(column));
        missing.map_or(Ok(()), |it| Err(Cause::MissingColumn(it.into(), operation.required_text())))
    }

    /// What an incomplete header was probably meant for.
    fn likeliest(&self) -> Operation {
        let [of_products, of_convolutions] = [Operation::Matmul, Operation::Conv]
            .map(|operation| operation.required().iter().filter(|&&it| self.has(it)).count());
        if of_convolutions > of_products { Operation::Conv } else { Operation::Matmul }
    }

    fn check_repeats(&self) -> Result<(), Cause> {
        let repeat = self.columns.windows(2).find(|pair| pair[0].0 == pair[1].0);
        repeat.map_or(Ok(()), |pair| Err(Cause::RepeatedColumn(pair[0].0.into())))
    }

    /// To ignore a column such as `stride_h` would give another convolution.
    fn check_sides(&self) -> Result<(), Cause> {
        let mut titles = self.titles.cells().filter(|_| self.admits(Operation::Conv));
        let side = titles.find_map(|title| Some((title, Column::with_side(title)?)));
        side.map_or(Ok(()), |(title, it)| Err(Cause::OneSide(title.into(), it.into())))
    }

    pub fn len(&self) -> usize {
        self.titles.len()
    }

    /// A message for each column that means nothing here.
    pub fn ignored(&self) -> impl Iterator<Item = String> {
        let is_read = |at| self.columns.iter().any(|&(_, position)| position == at);
        let others =
            self.titles.cells().zip(0..).filter(move |&(t, at)| !t.is_empty() && !is_read(at));
        others.map(|(title, _)| format!("ignored column {title:?}{}", self.advice(title)))
    }

    fn advice(&self, title: &str) -> String {
        if Column::titled(title).is_some_and(Column::is_required) {
            return format!("; a convolution needs all of {}", Operation::Conv.required_text());
        }
        let has_convolutions = self.admits(Operation::Conv);
        let known = Column::VARIANTS.iter().filter(|it| has_convolutions || it.serves_products());
        let unknown = UnknownName::new("column", title, known);
        unknown.likely().map(|column| format!("; did you mean {column}?")).unwrap_or_default()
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
