//! The table of winners, and what they mean for the workload.

use itertools::Itertools;
use polars::prelude::{DataFrame, PolarsResult};
use tilewright_results::internal::listed;

use super::{
    columns::*,
    remark::{Remark, Tone, those},
    section::{Section, Topic},
};
use crate::{provider::Work, report::cells::Row, units};

/// How many problems the sentence on the remaining time names.
const LARGEST_SHARES: usize = 3;

#[rustfmt::skip]
const WINNERS: Topic = Topic {
    title: "Winners",
    columns: &[
        NAME, TIME, SPEEDUP, INTERVAL, OVER_LIBRARY, LIBRARY, OVER_BASELINE, BASELINE, OF_TIME,
        WEIGHT, GFLOPS, OF_LIMIT, LIMIT, MISALIGNED, TRIALS, NOTES,
    ],
    rank: |_| 0,
    remarks: &[
        gain_over_default, gain_over_library, losses_to_library, gain_over_baseline, remaining_time,
        without_winner, failed_trials, stale, unraced, former_defaults, two_counts,
    ],
};

const BUCKETS: Topic = Topic {
    title: "Ranges of sizes",
    columns: &[NAME, SIZES, TIME, SPEEDUP, INTERVAL, OVER_LIBRARY],
    rank: |_| 0,
    remarks: &[|_| Some(Remark::new(Tone::Note, "A bucket's time is that at its last size."))],
};

/// The winners, in a section for each set of conditions.
pub(crate) fn summary(summary: &DataFrame, most_rows: usize) -> PolarsResult<Vec<Section>> {
    WINNERS.sections(summary, most_rows)
}

/// The winners of ranges of sizes, bucket by bucket.
pub(crate) fn buckets(buckets: &DataFrame, most_rows: usize) -> PolarsResult<Vec<Section>> {
    BUCKETS.sections(buckets, most_rows)
}

fn conclusion(text: impl Into<String>) -> Remark {
    Remark::new(Tone::Conclusion, text)
}

fn gain_over_default(rows: &[Row]) -> Option<Remark> {
    let times = |row: Row| row.number("default_seconds").zip(row.number("seconds"));
    Some(match weighted_times(rows, "with default configs", times) {
        Some(gain) => gain.text("."),
        None => conclusion("No winner has been raced against its default config."),
    })
}

fn gain_over_library(rows: &[Row]) -> Option<Remark> {
    let raced = those(rows, |row| row.number("library_speedup").is_some())?;
    let has_ranges = raced.iter().any(|row| row.flag("range"));
    let caveat = if has_ranges { ", if every call of a range had its largest sizes." } else { "." };
    let gain = weighted_times(rows, &rival("the library", &raced, "library")?, |row| {
        row.number("library_seconds").zip(row.number("seconds"))
    });
    Some(gain?.text(caveat))
}

/// A loss counts only if the whole interval of the speed-up is below 1.
fn losses_to_library(rows: &[Row]) -> Option<Remark> {
    let lost = those(rows, |row| row.number("library_speedup_high").is_some_and(|it| it < 1.0))?;
    let speedup = |row: Row| row.number("library_speedup").map(units::factor);
    Some(conclusion("The library beats the winner of ").names(&lost, speedup).text("."))
}

/// Our time is the one that the speed-up rests on, which may come from the baseline's own race.
fn gain_over_baseline(rows: &[Row]) -> Option<Remark> {
    let gain = weighted_times(rows, &rival("the baseline", rows, "baseline")?, |row| {
        let theirs = row.number("baseline_seconds")?;
        Some((theirs, theirs / row.number("baseline_speedup")?))
    });
    Some(gain?.text("."))
}

/// `with the baseline (MKL, BLIS)`, if the column names any library.
fn rival(kind: &str, rows: &[Row], column: &str) -> Option<String> {
    let names = rows.iter().map(|row| row.text(column)).filter(|name| !name.is_empty());
    Some(format!("with {kind} ({})", listed(&names.unique().collect_vec())?))
}

/// Sums the rival's times and ours by their weights, over the problems that have both.
fn weighted_times(
    rows: &[Row],
    rival: &str,
    times: fn(Row) -> Option<(f64, f64)>,
) -> Option<Remark> {
    let known = Vec::from_iter(rows.iter().filter_map(|&row| row.number("weight").zip(times(row))));
    let weighted = known.iter().map(|(weight, (theirs, ours))| (weight * theirs, weight * ours));
    let (theirs, ours) = weighted.reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
    let scope = match known.len() == rows.len() {
        true => String::new(),
        false => format!(" of {} of the {} problems", known.len(), rows.len()),
    };
    let (factor, [theirs, ours]) =
        (units::factor(theirs / ours), [theirs, ours].map(units::seconds));
    Some(conclusion(format!("Weighted time{scope}: {theirs} {rival}, {ours} tuned ({factor})")))
}

fn remaining_time(rows: &[Row]) -> Option<Remark> {
    let timed = those(rows, |row| row.number("time_share").is_some())?;
    let largest = &timed[..LARGEST_SHARES.min(timed.len())];
    let remark = conclusion("The time goes to ")
        .names(largest, |row| row.number("time_share").map(units::percent));
    let spare =
        |row: &Row| Some(row.number("time_share")? * (1.0 - row.number("limit_share")?).max(0.0));
    Some(match timed.iter().filter_map(spare).sum1().map(units::percent) {
        Some(spare) => remark.text(format!(". At the machine's limits it would be {spare} less.")),
        None => remark.text("."),
    })
}

fn without_winner(rows: &[Row]) -> Option<Remark> {
    let lacking = those(rows, |row| row.number("seconds").is_none())?;
    Some(Remark::new(Tone::Alarm, "There is no winner for ").names(&lacking, |_| None).text("."))
}

/// Those with the largest share of failures come first.
fn failed_trials(rows: &[Row]) -> Option<Remark> {
    let mut failing = those(rows, |row| row.count("ok") < row.count("trials"))?;
    let passed = |row: &Row| f64::from(row.count("ok")) / f64::from(row.count("trials"));
    failing.sort_by(|a, b| passed(a).total_cmp(&passed(b)));
    let counts = |row: Row| Some(failures(row).join(", "));
    Some(conclusion("Some trials failed for ").names(&failing, counts).text("."))
}

fn stale(rows: &[Row]) -> Option<Remark> {
    let stale = those(rows, |row| row.flag("stale"))?;
    let cure = ". Its config now gives other code than was timed, until the next `tune`.";
    Some(conclusion("The winner is stale for ").names(&stale, |_| None).text(cure))
}

fn unraced(rows: &[Row]) -> Option<Remark> {
    let unraced = those(rows, |row| row.is_unraced())?;
    let remark = conclusion("No race has measured the speed-up of ");
    Some(remark.names(&unraced, |_| None).text(". The next `tune` does."))
}

fn former_defaults(rows: &[Row]) -> Option<Remark> {
    let changed = those(rows, |row| row.flag("former_default"))?;
    Some(conclusion("The default config has changed for ").names(&changed, |_| None).text(
        ". These figures are against the former one, and today's may be faster than the winner. \
         The next `tune` races them.",
    ))
}

fn two_counts(rows: &[Row]) -> Option<Remark> {
    let needs_fewer = |row: &Row| row.number("needed_share").is_some_and(|share| share < 1.0);
    rows.iter().any(needs_fewer).then(|| Remark::new(Tone::Note, Work::TWO_COUNTS))
}
