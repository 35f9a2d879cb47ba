//! Sentences about a table, in which a page can link each problem's name to its section.

use std::fmt;

use itertools::Itertools;

use crate::report::cells::{Row, SubjectId, grouped};

/// A sentence names this many problems, and counts the rest.
const MOST_NAMES: usize = 5;

/// How much a remark matters, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tone {
    /// A conclusion that calls for action.
    Alarm,
    /// An answer to one of the reader's questions. A page opens with these.
    Conclusion,
    /// A help in reading the table.
    Note,
}

pub(crate) struct Remark {
    pub tone: Tone,
    /// Pieces of text, of which some are the name of a subject.
    pub spans: Vec<(String, Option<SubjectId>)>,
}

impl Remark {
    pub(super) fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, spans: Vec::new() }.text(text)
    }

    pub(super) fn text(mut self, text: impl Into<String>) -> Self {
        self.spans.push((text.into(), None));
        self
    }

    /// Lists the names of the rows, each with its detail in brackets if it has one.
    pub(super) fn names(mut self, rows: &[Row], detail: impl Fn(Row) -> Option<String>) -> Self {
        for (index, &row) in rows.iter().take(MOST_NAMES).enumerate() {
            self.spans.extend((index > 0).then(|| (", ".to_owned(), None)));
            self.spans.push((row.text("name").to_owned(), Some(row.subject())));
            self.spans.extend(detail(row).map(|detail| (format!(" ({detail})"), None)));
        }
        match rows.len().saturating_sub(MOST_NAMES) {
            0 => self,
            rest => self.text(format!(" and {rest} more")),
        }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spans.iter().try_for_each(|(text, _)| f.write_str(text))
    }
}

/// The rows that a sentence is about. `None` if there are none, and so nothing to say.
pub(super) fn those<'a>(rows: &[Row<'a>], is_meant: impl Fn(Row) -> bool) -> Option<Vec<Row<'a>>> {
    let meant = Vec::from_iter(rows.iter().copied().filter(|&row| is_meant(row)));
    (!meant.is_empty()).then_some(meant)
}

/// How often each text of a column occurs: `1 slower, 22 within noise`.
pub(super) fn tally(rows: &[Row], column: &str) -> String {
    let groups = grouped(rows, |row| row.text(column));
    groups.iter().map(|(text, rows)| format!("{} {text}", rows.len())).join(", ")
}
