//! What the rows of a summary mean for the workload, in sentences.

use tilewright_results::internal::listed;

use crate::{
    provider::Work,
    report::cells::{Row, heaviest_first},
    speedup::NOT_RACED,
    units,
};

/// How many problems the sentence on the remaining time names.
const LARGEST_SHARES: usize = 3;

/// More tuning is advised if the unfinished searches hold this share of the workload's time.
const WORTHWHILE_SHARE: f64 = 0.05;

pub(super) fn gain_over_default(rows: &[Row]) -> String {
    let times = weighted(rows, |row| row.number("default_seconds").zip(row.number("seconds")));
    times.map_or("No winner has been raced against its default config.".to_owned(), |times| {
        times.describe("with default configs")
    })
}

pub(super) fn unraced(rows: &[Row]) -> Option<String> {
    let names = names(rows, |row| row.is_unraced())?;
    Some(format!("No race has measured the speed-up of {names}. The next `tune` does."))
}

pub(super) fn former_defaults(rows: &[Row]) -> Option<String> {
    let names = names(rows, |row| row.flag("former_default"))?;
    Some(format!(
        "The default config has changed for {names}. These figures are against the former one, \
         and today's may be faster than the winner. The next `tune` races them."
    ))
}

pub(super) fn two_counts(rows: &[Row]) -> Option<String> {
    let needs_fewer = |row: &Row| row.number("needed_share").is_some_and(|share| share < 1.0);
    rows.iter().any(needs_fewer).then(|| Work::TWO_COUNTS.to_owned())
}

fn names(rows: &[Row], is_meant: fn(&&Row) -> bool) -> Option<String> {
    listed(&Vec::from_iter(rows.iter().filter(is_meant).map(|row| row.text("name"))))
}

pub(super) fn gain_over_library(rows: &[Row]) -> Option<String> {
    let times = weighted(rows, |row| {
        let ours = row.number("seconds")?;
        Some((ours * row.number("library_speedup")?, ours))
    });
    let has_ranges = rows.iter().any(|row| row.text("problem").contains(".."));
    let caveat = if has_ranges { ", if every call of a range had its largest sizes" } else { "" };
    Some(times?.describe("with the library") + caveat)
}

/// Our time is the one that the speed-up rests on, which may come from the baseline's own race.
pub(super) fn gain_over_baseline(rows: &[Row]) -> Option<String> {
    let times = weighted(rows, |row| {
        let theirs = row.number("baseline_seconds")?;
        Some((theirs, theirs / row.number("baseline_speedup")?))
    });
    Some(times?.describe("with the baseline"))
}

pub(super) fn remaining_time(rows: &[Row]) -> Option<String> {
    let largest = heaviest_first(rows).into_iter().take(LARGEST_SHARES).filter_map(|row| {
        Some(format!("{} {}", row.text("name"), units::percent(row.number("time_share")?)))
    });
    let largest = Vec::from_iter(largest).join(", ");
    let shares = rows.iter().filter_map(|row| Some((row.number("time_share")?, row)));
    let least =
        shares.map(|(share, row)| share * row.number("limit_share").unwrap_or(1.0).min(1.0));
    let spare = units::percent((1.0 - least.sum::<f64>()).max(0.0));
    let has_limits = rows.iter().any(|row| row.number("limit_share").is_some());
    let at_limits =
        has_limits.then(|| format!(" At the machine's limits it would be {spare} less."));
    (!largest.is_empty())
        .then(|| format!("The time goes to {largest}.{}", at_limits.unwrap_or_default()))
}

pub(super) fn advice(rows: &[Row]) -> String {
    let is_open =
        |row: &&Row| ["still gaining", "too few trials", NOT_RACED].contains(&row.text("outlook"));
    let open = Vec::from_iter(rows.iter().filter(is_open));
    let share = open.iter().filter_map(|row| row.number("time_share")).fold(0.0, |a, b| a + b);
    let lacks_winner = open.iter().any(|row| row.number("seconds").is_none());
    let verdict = if share >= WORTHWHILE_SHARE || lacks_winner { "likely" } else { "unlikely" };
    format!(
        "More tuning is {verdict} to help: {} of {} searches are unfinished, with {} of the time.",
        open.len(),
        rows.len(),
        units::percent(share)
    )
}

/// Weighted sums over the problems that have both times.
struct Times {
    before: f64,
    after: f64,
    counted: usize,
    problems: usize,
}

fn weighted(rows: &[Row], pair: fn(Row) -> Option<(f64, f64)>) -> Option<Times> {
    let mut times = Times { before: 0.0, after: 0.0, counted: 0, problems: rows.len() };
    for (weight, (before, after)) in rows.iter().filter_map(|&it| it.number("weight").zip(pair(it)))
    {
        times.before += weight * before;
        times.after += weight * after;
        times.counted += 1;
    }
    (times.counted > 0).then_some(times)
}

impl Times {
    fn describe(&self, rival: &str) -> String {
        let Self { before, after, counted, problems } = *self;
        let scope = match counted == problems {
            true => String::new(),
            false => format!(" of {counted} of these {problems} problems"),
        };
        let factor = units::factor(before / after);
        let [before, after] = [before, after].map(units::seconds);
        format!("Weighted time{scope}: {before} {rival}, {after} tuned ({factor})")
    }
}
