//! The table of a comparison. It shows the two figures that each verdict rests on, and no others:
//! a machine drifts, so two times would often contradict a verdict that is right.

use itertools::Itertools;
use polars::prelude::{DataFrame, PolarsResult};
use tilewright_results::internal::listed;

use super::{
    columns::{NAME, OF_TIME},
    remark::{Remark, Tone, tally, those},
    section::{Cell, Column, Role, Section, Topic},
};
use crate::{report::cells::Row, speedup::NOT_RACED, units};

/// In the order of the rows.
const VERDICTS: [&str; 6] =
    ["no winner", "slower", NOT_RACED, "faster", "within noise", "not compared"];

const COMPARISON: Topic = Topic {
    title: "Comparison",
    columns: &[
        NAME,
        VERDICT,
        CHANGE,
        NOISE,
        BASIS,
        OURS,
        THEIRS,
        OF_TIME,
        OTHER_MACHINE,
        OTHER_RUN,
    ],
    rank: |row| VERDICTS.iter().take_while(|&&it| it != row.text("verdict")).count(),
    remarks: &[outcome, balance, vague, drift],
};

const VERDICT: Column = Column {
    title: "verdict",
    role: Role::Result,
    meaning: "Whether this report's winner is slower or faster than the other side's.",
    cell: |row| Cell { is_alarming: is_regression(row), ..Cell::text(row.text("verdict")) },
};

const CHANGE: Column = Column {
    title: "change",
    role: Role::Result,
    meaning: "How much longer a call takes than on the other side, as follows from ours and theirs.",
    cell: |row| Cell::figure(row.number("change"), |change| signed(change, decimals(row))),
};

const NOISE: Column = Column {
    title: "noise",
    role: Role::Detail,
    meaning: "The changes that chance can cause. Only one outside this range is real.",
    cell: |row| {
        Cell::figure(row.number("noise").filter(|&noise| noise > 0.0), |noise| {
            bounds(noise).map(|bound| signed(bound, decimals(row))).join(" to ")
        })
    },
};

const BASIS: Column = Column {
    title: "compared by",
    role: Role::Detail,
    meaning: "The best measure that both winners have: the speed-up over the same config, the \
              share of the same limit, or else the time. The same code cannot have changed.",
    cell: |row| {
        Cell::text(match row.text("basis") {
            "ratios" => "speed-up",
            "limits" => "of limit",
            "seconds" => "time",
            other => other,
        })
    },
};

const OURS: Column = Column {
    title: "ours",
    role: Role::Detail,
    meaning: "That measure, for this report's winner.",
    cell: |row| measure(row, "measure"),
};

const THEIRS: Column = Column {
    title: "theirs",
    role: Role::Detail,
    meaning: "That measure, for the other side's winner.",
    cell: |row| measure(row, "other_measure"),
};

const OTHER_MACHINE: Column = Column {
    title: "their machine",
    role: Role::Context,
    meaning: "The other winner's machine and instruction set.",
    cell: |row| Cell::text(other_platform(row)),
};

const OTHER_RUN: Column = Column {
    title: "their run",
    role: Role::Context,
    meaning: "The run that last timed the other winner, as list runs numbers them.",
    cell: |row| Cell::figure(other_run(row).map(f64::from), |run| run.to_string()),
};

pub(crate) fn comparison(comparison: &DataFrame, most_rows: usize) -> PolarsResult<Vec<Section>> {
    COMPARISON.sections(comparison, most_rows)
}

fn is_regression(row: Row) -> bool {
    ["no winner", "slower"].contains(&row.text("verdict"))
}

/// The frame's measures grow with the time. Speed-ups and shares are shown as the summary has them.
fn measure(row: Row, column: &str) -> Cell {
    let measure = row.number(column);
    match row.text("basis") {
        "ratios" => Cell::figure(measure.map(f64::recip), |speedup| format!("{speedup:.3}x")),
        "limits" => Cell::figure(measure.map(f64::recip), |it| format!("{:.1}%", 100.0 * it)),
        "seconds" => Cell::figure(measure, units::seconds),
        _ => Cell::default(),
    }
}

/// The noise is a factor, so a gain leaves it sooner than a loss.
fn bounds(noise: f64) -> [f64; 2] {
    [1.0 / (1.0 + noise) - 1.0, noise]
}

/// Enough to show on which side of the noise a change lies.
fn decimals(row: Row) -> usize {
    let Some((change, noise)) = row.number("change").zip(row.number("noise")) else { return 1 };
    let tells = |&decimals: &usize| {
        bounds(noise).iter().all(|&bound| signed(bound, decimals) != signed(change, decimals))
    };
    (1..=4).find(tells).unwrap_or(1)
}

fn signed(change: f64, decimals: usize) -> String {
    format!("{:+.decimals$}%", 100.0 * change)
}

fn other_run(row: Row) -> Option<u32> {
    Some(row.count("other_run")).filter(|&run| run > 0)
}

fn other_platform(row: Row) -> String {
    let parts = ["other_machine", "other_isa"].map(|column| row.text(column));
    parts.iter().filter(|part| !part.is_empty()).join(" with ")
}

/// `run 2 of old.db (2026-05-04 03:02 UTC)`, and on which machines unless that is the report's own.
fn other_side(rows: &[Row]) -> Option<String> {
    let runs = rows.iter().filter_map(|&row| other_run(row)).sorted().dedup();
    let runs = Vec::from_iter(runs.map(|run| run.to_string()));
    let (noun, until) = if runs.len() > 1 { ("runs", "up to ") } else { ("run", "") };
    let runs = listed(&runs).map_or(String::new(), |runs| format!("{noun} {runs} of "));
    let latest = rows.iter().map(|row| row.text("other_made")).max()?.rsplit_once(':');
    let latest = latest.map(|(minute, _)| format!(" ({until}{} UTC)", minute.replace('T', " ")));
    let is_own = |row: &Row| {
        [row.text("machine"), row.text("isa")] == [row.text("other_machine"), row.text("other_isa")]
    };
    let platforms = rows.iter().filter(|row| !is_own(row)).map(|&row| other_platform(row));
    let platforms = listed(&platforms.filter(|it| !it.is_empty()).unique().collect_vec());
    let (database, platforms) =
        (rows[0].text("other_database"), platforms.map(|it| format!(" on {it}")));
    Some(format!("{runs}{database}{}{}", latest.unwrap_or_default(), platforms.unwrap_or_default()))
}

fn outcome(rows: &[Row]) -> Option<Remark> {
    let tone = if rows.iter().copied().any(is_regression) { Tone::Alarm } else { Tone::Conclusion };
    let counts = format!("Against {}: {}.", other_side(rows)?, tally(rows, "verdict"));
    Some(naming(Remark::new(tone, counts), " Slower: ", rows, "slower"))
}

/// Only changes beyond the noise count.
fn balance(rows: &[Row]) -> Option<Remark> {
    let changed = those(rows, |row| ["slower", "faster"].contains(&row.text("verdict")))?;
    let change = 1.0 / (1.0 - changed.iter().map(time_lost).sum::<f64>()) - 1.0;
    let text = format!("These changes come to {} of the weighted time.", signed(change, 1));
    Some(naming(Remark::new(Tone::Conclusion, text), " Faster: ", rows, "faster"))
}

/// Names the problems with this verdict, if any. Those that move the weighted time most come first.
fn naming(remark: Remark, opening: &str, rows: &[Row], verdict: &str) -> Remark {
    let Some(mut rows) = those(rows, |row| row.text("verdict") == verdict) else { return remark };
    rows.sort_by(|a, b| time_lost(b).abs().total_cmp(&time_lost(a).abs()));
    let change = |row: Row| Some(signed(row.number("change")?, decimals(row)));
    remark.text(opening).names(&rows, change).text(".")
}

/// What a change costs, as a share of this side's weighted time. A gain is negative.
fn time_lost(row: &Row) -> f64 {
    let figures = row.number("time_share").zip(row.number("change"));
    figures.map_or(0.0, |(share, change)| share * change / (1.0 + change))
}

fn vague(rows: &[Row]) -> Option<Remark> {
    let is_vague = |row: Row| row.number("noise").is_some_and(|noise| noise >= 1.0);
    let vague = those(rows, |row| row.text("verdict") == "within noise" && is_vague(row))?;
    let remark = Remark::new(Tone::Conclusion, "The noise would hide even twice the time for ");
    Some(remark.names(&vague, |_| None).text(". A longer `tune` on a quiet machine narrows it."))
}

fn drift(rows: &[Row]) -> Option<Remark> {
    let why = "A change is one of time, so + is slower. A machine drifts between runs, so times are \
               compared only if nothing else can be.";
    rows.iter().any(|row| row.number("change").is_some()).then(|| Remark::new(Tone::Note, why))
}
