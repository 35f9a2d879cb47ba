//! The table of how far each search has come, and the advice on where more tuning would help.

use polars::prelude::{DataFrame, PolarsResult};

use super::{
    columns::{NAME, NOTES, OF_LIMIT, OF_TIME, TRIALS},
    remark::{Remark, Tone, tally},
    section::{Cell, Column, Role, Section, Topic},
};
use crate::{
    report::{cells::Row, frames::REAL_GAIN},
    units,
};

/// Searches that hold less of the workload's time together are not worth another run.
const WORTHWHILE_SHARE: f64 = 0.05;

const PROGRESS: Topic = Topic {
    title: "Progress",
    columns: &[NAME, OUTLOOK, LATE_GAIN, TRIALS, COMPARABLE, OF_TIME, OF_LIMIT, NOTES],
    rank: |row| Prospect::of(row) as usize,
    remarks: &[|rows| Some(advice(rows))],
};

const OUTLOOK: Column = Column {
    title: "outlook",
    role: Role::Result,
    meaning: "A search is finished if it is near its limit, has tried every config, or has \
              levelled off: it has had enough trials, and their second half gained next to nothing.",
    cell: |row| Cell::text(row.text("outlook")),
};

const LATE_GAIN: Column = Column {
    title: "late gain",
    role: Role::Result,
    meaning: "The speed that the second half of the trials added to the best of the first half.",
    cell: |row| Cell::figure(row.number("late_gain"), |gain| format!("{:.1}%", 100.0 * gain)),
};

const COMPARABLE: Column = Column {
    title: "comparable",
    role: Role::Detail,
    meaning: "The trials that count here, if some are stale or were timed beside another kernel.",
    cell: |row| {
        let fewer = Some(row.count("comparable_trials")).filter(|&it| it < row.count("trials"));
        Cell::figure(fewer.map(f64::from), |count| count.to_string())
    },
};

/// Whether more trials would find a better config.
#[derive(Clone, Copy, PartialEq)]
enum Prospect {
    Likely,
    /// The search is unfinished, but nothing shows that it is gaining.
    Unknown,
    Unlikely,
}

impl Prospect {
    fn of(row: Row) -> Self {
        match row.text("outlook") {
            "near its limit" | "all tried" | "levelled off" => Self::Unlikely,
            "still gaining" => Self::Likely,
            _ if lacks_winner(row) || real_gain(row).is_some() => Self::Likely,
            _ => Self::Unknown,
        }
    }
}

/// Whether each search has more to find.
pub(crate) fn progress(summary: &DataFrame, most_rows: usize) -> PolarsResult<Vec<Section>> {
    PROGRESS.sections(summary, most_rows)
}

/// The rows are in the order of their prospects.
fn advice(rows: &[Row]) -> Remark {
    let (open, finished) =
        rows.split_at(rows.partition_point(|&row| Prospect::of(row) != Prospect::Unlikely));
    let (likely, unknown) =
        open.split_at(open.partition_point(|&row| Prospect::of(row) == Prospect::Likely));
    let start = |text| Remark::new(Tone::Conclusion, text);
    if share(likely) >= WORTHWHILE_SHARE || likely.iter().copied().any(lacks_winner) {
        let advice = naming(start(""), "More tuning is likely to help ", likely);
        naming(advice, " It may also help ", unknown)
    } else if share(open) >= WORTHWHILE_SHARE {
        naming(start(""), "More tuning may help ", open)
    } else {
        let why = format!("the searches are finished ({}).", tally(finished, "outlook"));
        let most = if open.is_empty() { "" } else { "for most of the time, " };
        let advice = start("More tuning is unlikely to help: ").text(most).text(why);
        naming(advice, " That leaves ", open)
    }
}

/// Adds a sentence on these searches, if there are any: which they are, why, and what is at stake.
fn naming(advice: Remark, opening: &str, rows: &[Row]) -> Remark {
    if rows.is_empty() {
        return advice;
    }
    let stake = match rows.iter().copied().all(lacks_winner) {
        true => ".".to_owned(),
        false => format!(", with {} of the time.", units::percent(share(rows))),
    };
    advice.text(opening).names(rows, |row| Some(reason(row))).text(stake)
}

fn reason(row: Row) -> String {
    let trials = match (row.count("comparable_trials"), row.count("trials")) {
        (1, 1) => "1 trial".to_owned(),
        (comparable, all) if comparable == all => format!("{all} trials"),
        (comparable, all) => format!("{comparable} comparable trials of {all}"),
    };
    match (real_gain(row), row.text("outlook")) {
        _ if lacks_winner(row) => "no winner".to_owned(),
        (Some(gain), _) => {
            format!("gained {} in the second half of {trials}", units::percent(gain))
        }
        (None, "too few trials") => format!("only {trials}"),
        (None, outlook) => outlook.to_owned(),
    }
}

fn lacks_winner(row: Row) -> bool {
    row.number("seconds").is_none()
}

fn real_gain(row: Row) -> Option<f64> {
    row.number("late_gain").filter(|&gain| gain >= REAL_GAIN)
}

fn share(rows: &[Row]) -> f64 {
    rows.iter().filter_map(|row| row.number("time_share")).sum()
}
