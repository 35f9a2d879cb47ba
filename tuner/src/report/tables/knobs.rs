//! The best that each value of each knob reached, with the knobs that matter most first.
//!
//! Only the winner's value shows as 100%. A trial that seemed to match it may have been lucky, and
//! shows as a tie.

use std::fmt;

use itertools::Itertools;
use polars::prelude::DataFrame;

use super::{
    remark::{Remark, Tone},
    section::{Cell, Line, Section, Title},
};
use crate::report::cells::{Row, grouped, rows};

/// The most values of one knob that its line lists.
const MOST_VALUES: usize = 8;

/// How to read the scores.
pub(in crate::report) const LEGEND: [&str; 2] = [
    "* marks the winner's value, ≈ one whose best trial seemed as fast, perhaps by luck, and ? one \
     that was tried too seldom to tell.",
    "Knobs are ranked by how much their worst well-tried value loses.",
];

/// The best that the trials with one value, or with one tile, reached.
pub(in crate::report) struct Score<'a> {
    pub value: &'a str,
    /// Of the winner's speed.
    pub percent: u32,
    pub trials: u32,
    pub is_seldom: bool,
    pub has_won: bool,
}

impl<'a> Score<'a> {
    pub fn of(row: &Row<'a>) -> Self {
        Self {
            value: row.text("value"),
            percent: (100.0 * share(row)).round() as u32,
            trials: row.count("trials"),
            is_seldom: row.flag("seldom"),
            has_won: row.flag("won"),
        }
    }

    pub fn is_tie(&self) -> bool {
        self.percent == 100 && !self.has_won
    }

    /// The value, with the winner's mark.
    pub fn label(&self) -> String {
        let value = if self.value.is_empty() { "\"\"" } else { self.value };
        format!("{value}{}", if self.has_won { "*" } else { "" })
    }
}

impl fmt::Display for Score<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = |is_set, mark| if is_set { mark } else { "" };
        write!(f, "{}{}%{}", mark(self.is_tie(), "≈"), self.percent, mark(self.is_seldom, "?"))
    }
}

fn share(row: &Row) -> f64 {
    row.number("share_of_best").unwrap_or_default()
}

/// One problem's knobs by rank, each with the winner's value first and then the best.
pub(in crate::report) fn ranked<'a>(rows: &[Row<'a>]) -> Vec<(&'a str, Vec<Score<'a>>)> {
    let rank = |scores: &[Score]| {
        let worst = |seldom: bool| {
            scores.iter().filter(|it| it.is_seldom == seldom).map(|it| it.percent).min()
        };
        [false, true].map(|seldom| worst(seldom).unwrap_or(100))
    };
    let knobs = grouped(rows, |row| row.text("knob")).into_iter().map(|(knob, rows)| {
        let scores = rows.iter().map(Score::of);
        (knob, scores.sorted_by_key(|it| std::cmp::Reverse((it.has_won, it.percent))).collect_vec())
    });
    knobs.sorted_by_cached_key(|(_, scores)| rank(scores)).collect()
}

/// A warning about one problem's scores, if they need it.
pub(in crate::report) fn doubt(rows: &[Row]) -> Option<&'static str> {
    let doubt = "The winner was not raced, so values that were tried late may look too good.";
    rows.iter().any(|row| !row.flag("raced")).then_some(doubt)
}

/// A section for each problem, with a row for each knob. The last one has the legend.
pub(crate) fn knobs(knobs: &DataFrame) -> Vec<Section> {
    let title = |text: &str| Title { text: text.to_owned(), meaning: "", is_result: true };
    let note = |text| Remark::new(Tone::Note, text);
    let section = |rows: Vec<Row>| Section {
        heading: format!("{} on {}", rows[0].text("name"), rows[0].conditions()),
        conditions: rows[0].conditions(),
        titles: ["knob", "best of each value, against the winner"].map(title).into(),
        lines: ranked(&rows).iter().map(|(knob, scores)| line(knob, scores)).collect(),
        remarks: doubt(&rows).map(note).into_iter().collect(),
    };
    let mut sections = grouped(&rows(knobs), Row::subject).into_values().map(section).collect_vec();
    if let Some(last) = sections.last_mut() {
        last.remarks.extend(LEGEND.map(note));
    }
    sections
}

fn line(knob: &str, scores: &[Score]) -> Line {
    let listed = scores.iter().take(MOST_VALUES).map(|score| format!("{} {score}", score.label()));
    let rest = (scores.len() > MOST_VALUES).then(|| format!("{} more", scores.len() - MOST_VALUES));
    let cells = vec![Cell::text(knob), Cell::text(listed.chain(rest).join(", "))];
    Line { cells, problem: String::new() }
}
