//! Finds the header of a table, and with it the delimiter.
//!
//! The header is the first line that names the sizes of a product or of a convolution, with some
//! delimiter. Titles and notes may stand above it.
//!
//! Tables of products often have notes under titles such as `op`, `kernel` or `stride`. So those
//! count as columns only beside all the sizes of a convolution. Of two titles for one column, ours
//! counts, and the other gets a warning.

use std::collections::BTreeSet;

use strum::VariantArray;
use tilewright_kernels::UnknownName;

use super::{
    Cause, Column, Item, Operation, Place, Record, WorkloadError, foreign::Foreign, records, titles,
};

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
    /// The foreign ones, from left to right.
    foreign: Vec<(Foreign, usize)>,
    /// A title of a transposition is spelt as BLAS has it, and not as we do.
    pub has_blas_titles: bool,
}

impl Header {
    /// The first line that is a header, and the text below it.
    pub fn find<'a>(
        text: &'a str,
        delimiters: &[u8],
        place: &Place,
    ) -> Result<(Self, &'a str), WorkloadError> {
        let mut nearest: Option<Self> = None;
        for (line, number, body) in candidate_lines(text) {
            for header in delimiters.iter().filter_map(|&d| Self::parse(line, number, d)) {
                if header.is_complete() {
                    return Ok((
                        header.checked().map_err(|cause| place.at(number).error(cause))?,
                        body,
                    ));
                }
                if header.likeness() > nearest.as_ref().map_or(1, Self::likeness) {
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
        Self::new(records::read(text, delimiter).next()?.1.ok()?, line, delimiter)
    }

    fn new(titles: Record, line: usize, delimiter: u8) -> Option<Self> {
        // A command such as `bench -m 8 -n 8 -k 8` is no header.
        if delimiter == b' ' && !titles.cells().all(|it| it.starts_with(char::is_alphabetic)) {
            return None;
        }
        let overridden = titles::overridden(titles.cells());
        let read = |title: &str| !overridden.iter().any(|it| it.eq_ignore_ascii_case(title));
        let known = |(title, at)| Some((Column::titled(title).filter(|_| read(title))?, at));
        let mut columns = Vec::from_iter(titles.cells().zip(0..).filter_map(known));
        columns.sort();
        Some(Self { line, delimiter, titles, columns, foreign: Vec::new(), has_blas_titles: false })
    }

    fn is_complete(&self) -> bool {
        Operation::VARIANTS.iter().any(|&operation| self.admits(operation))
    }

    fn checked(self) -> Result<Self, Cause> {
        let header = self.resolved();
        header.check_repeats().and(header.check_sides()).map(|()| header)
    }

    /// Decides which titles are read, and as what.
    fn resolved(mut self) -> Self {
        let (titles, has_convolutions) = (&self.titles, self.admits(Operation::Conv));
        let serves = |&(it, at): &(Column, usize)| {
            has_convolutions || it.serves_products_as(titles.cell(at))
        };
        self.columns.retain(serves);
        let is_own = |&(it, at): &(Column, usize)| it.is_named(titles.cell(at));
        let own = BTreeSet::from_iter(self.columns.iter().filter(|it| is_own(it)).map(|it| it.0));
        self.columns.retain(|it| is_own(it) || !own.contains(&it.0) || !it.0.serves_products());

        let foreign = self.unread().filter_map(|(title, at)| Some((Foreign::titled(title)?, at)));
        let is_needed = |(it, _): &(Foreign, usize)| it.column().is_none_or(|it| !self.has(it));
        let foreign = foreign.filter(is_needed).collect();
        let is_blas =
            |title: &str| ["transa", "transb"].iter().any(|it| title.eq_ignore_ascii_case(it));
        let has_blas_titles = self.titles.cells().any(is_blas);
        Self { foreign, has_blas_titles, ..self }
    }

    /// The titles that mean nothing here, with their positions.
    fn unread(&self) -> impl Iterator<Item = (&str, usize)> {
        let read = self.columns.iter().map(|it| it.1).chain(self.foreign.iter().map(|it| it.1));
        let read = BTreeSet::from_iter(read);
        self.titles
            .cells()
            .zip(0..)
            .filter(move |(title, at)| !title.is_empty() && !read.contains(at))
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

    /// How much an incomplete header looks like one: its known titles, if a size is among them.
    fn likeness(&self) -> usize {
        if self.columns.iter().any(|(column, _)| column.is_required()) {
            self.columns.len()
        } else {
            0
        }
    }

    /// What an incomplete header was probably meant for.
    fn likeliest(&self) -> Operation {
        let [of_products, of_convolutions] = [Operation::Matmul, Operation::Conv]
            .map(|operation| operation.required().iter().filter(|&&it| self.has(it)).count());
        if of_convolutions > of_products { Operation::Conv } else { Operation::Matmul }
    }

    fn check_repeats(&self) -> Result<(), Cause> {
        let Some(pair) = self.columns.windows(2).find(|pair| pair[0].0 == pair[1].0) else {
            return Ok(());
        };
        let (column, titles) = (pair[0].0, [0, 1].map(|at| self.titles.cell(pair[at].1)));
        Err(match titles.iter().all(|title| column.is_named(title)) {
            true => Cause::RepeatedColumn(column.into()),
            false => Cause::TwoTitles(column.into(), titles.map(str::to_owned)),
        })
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
        self.unread().map(|(title, _)| match Column::suggested_by(title) {
            Some(column) if self.has(column) => {
                format!(
                    "column {title:?} may change the product, but {column} was read in its place"
                )
            }
            Some(column) => column.unread_under(title),
            None => format!("ignored column {title:?}{}", self.advice(title)),
        })
    }

    fn advice(&self, title: &str) -> String {
        if Column::titled(title).is_some_and(Column::is_required) {
            return format!("; a convolution needs all of {}", Operation::Conv.required_text());
        }
        if ["calls", "count", "call_count"].iter().any(|it| it.eq_ignore_ascii_case(title)) {
            return "; calls for each run go in weight".to_owned();
        }
        let has_convolutions = self.admits(Operation::Conv);
        let known = Column::VARIANTS.iter().filter(|it| has_convolutions || it.serves_products());
        let unknown = UnknownName::new("column", title, known);
        unknown.likely().map(|column| format!("; did you mean {column}?")).unwrap_or_default()
    }

    /// The row as a new header, if it is one. Joined files have several, and so do Markdown pages.
    pub fn successor(&self, record: &Record, line: usize) -> Result<Option<Self>, Cause> {
        let has_number = record.cells().any(|cell| cell.parse::<u64>().is_ok());
        let header = (!has_number).then(|| Self::new(record.clone(), line, self.delimiter));
        header.flatten().filter(Self::is_complete).map(Self::checked).transpose()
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

    /// The same for the foreign columns, each with its title.
    pub fn foreign_cells<'a>(
        &'a self,
        record: &'a Record,
    ) -> impl Iterator<Item = (Foreign, &'a str, &'a str)> {
        self.foreign
            .iter()
            .take_while(|it| it.1 < record.len())
            .map(|&(it, at)| (it, self.titles.cell(at), record.cell(at)))
    }
}
