//! A table with its remarks, and how a frame becomes one for each set of conditions.

use itertools::Itertools;
use polars::prelude::{DataFrame, PolarsResult};

use super::remark::{Remark, Tone};
use crate::report::{
    cells::{Row, SubjectId, rows},
    order::by_conditions,
};

/// A table under a heading, and what there is to say about it.
pub(crate) struct Section {
    pub heading: String,
    /// Those of all its rows, or empty if they differ.
    pub conditions: String,
    pub titles: Vec<Title>,
    pub lines: Vec<Line>,
    pub remarks: Vec<Remark>,
}

impl Section {
    pub fn has_figures(&self, column: usize) -> bool {
        self.lines.iter().any(|line| line.cells[column].order.is_some())
    }

    /// Takes the first `most_rows` rows as its lines, and says if there are more.
    pub(super) fn fill<R>(
        mut self,
        rows: &[R],
        most_rows: usize,
        line: impl Fn(&R) -> Line,
    ) -> Self {
        self.lines = rows.iter().take(most_rows).map(line).collect();
        let omission = || format!("The first {most_rows} of {} rows are shown.", rows.len());
        self.remarks.extend((rows.len() > most_rows).then(|| Remark::new(Tone::Note, omission())));
        self
    }
}

pub(crate) struct Title {
    pub text: String,
    /// Empty if the title says it all.
    pub meaning: &'static str,
    /// Whether a narrow page keeps the column on the line of the name.
    pub is_result: bool,
}

/// A row of a table. The first cell names it.
pub(crate) struct Line {
    pub cells: Vec<Cell>,
    /// The problem's text. It is long, so it stands apart from the columns.
    pub problem: String,
}

#[derive(Default)]
pub(crate) struct Cell {
    pub text: String,
    /// What a figure is sorted by.
    pub order: Option<f64>,
    /// The subject to whose section it leads.
    pub link: Option<SubjectId>,
    pub is_alarming: bool,
}

impl Cell {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(super) fn figure(value: Option<f64>, show: impl Fn(f64) -> String) -> Self {
        Self { order: value, ..Self::text(value.map(show).unwrap_or_default()) }
    }
}

/// What a column is for, which decides where and whether it is shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// What the table is read for.
    Result,
    Detail,
    /// It is left out if it would only repeat one text, which a remark then has.
    Context,
}

pub(super) struct Column {
    pub title: &'static str,
    pub role: Role,
    pub meaning: &'static str,
    pub cell: fn(Row) -> Cell,
}

impl Column {
    pub fn title(&self) -> Title {
        let is_result = self.role == Role::Result;
        Title { text: self.title.to_owned(), meaning: self.meaning, is_result }
    }

    fn is_needed(&self, rows: &[Row]) -> bool {
        let mut texts = rows.iter().map(|&row| (self.cell)(row).text).filter(|it| !it.is_empty());
        if self.role == Role::Context { !texts.all_equal() } else { texts.next().is_some() }
    }
}

/// What there is to say about some rows, if anything.
type Observation = fn(&[Row]) -> Option<Remark>;

/// A kind of table.
pub(super) struct Topic {
    pub title: &'static str,
    pub columns: &'static [Column],
    /// Rows of a lower rank come first, and within a rank those that take more of the time.
    pub rank: fn(Row) -> usize,
    /// They get all rows in that order, also those that are not shown.
    pub remarks: &'static [Observation],
}

impl Topic {
    /// A section for each set of conditions, with at most `most_rows` rows.
    pub fn sections(&self, frame: &DataFrame, most_rows: usize) -> PolarsResult<Vec<Section>> {
        Ok(by_conditions(frame)?.iter().map(|part| self.section(part, most_rows)).collect())
    }

    fn section(&self, part: &DataFrame, most_rows: usize) -> Section {
        let mut rows = rows(part);
        rows.sort_by_cached_key(|&row| (self.rank)(row));
        let shown = &rows[..most_rows.min(rows.len())];
        let columns = Vec::from_iter(self.columns.iter().filter(|it| it.is_needed(shown)));
        let conditions = rows.first().map(|row| row.conditions()).unwrap_or_default();
        let section = Section {
            heading: format!("{} on {conditions}", self.title),
            conditions,
            titles: columns.iter().map(|column| column.title()).collect(),
            lines: Vec::new(),
            remarks: self.remarks.iter().filter_map(|remark| remark(&rows)).collect(),
        };
        section.fill(&rows, most_rows, |&row| Line {
            cells: columns.iter().map(|column| (column.cell)(row)).collect(),
            problem: row.text("problem").to_owned(),
        })
    }
}
