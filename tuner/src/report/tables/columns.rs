//! The columns that tables take from the summary and the buckets, each with its meaning.

use itertools::Itertools;
use strum::VariantArray;
use tilewright_results::internal::Status;

use super::section::{Cell, Column, Role};
use crate::{report::cells::Row, speedup::NOT_RACED, units};

pub(super) const NAME: Column = Column {
    title: "name",
    role: Role::Result,
    meaning: "",
    cell: |row| Cell { link: Some(row.subject()), ..Cell::text(row.text("name")) },
};

pub(super) const TIME: Column = Column {
    title: "time",
    role: Role::Result,
    meaning: "One call of the winner. For a range of sizes, at the largest.",
    cell: |row| match row.number("seconds") {
        None => Cell { is_alarming: true, ..Cell::text("no winner") },
        seconds => Cell::figure(seconds, units::seconds),
    },
};

pub(super) const SPEEDUP: Column = Column {
    title: "speed-up",
    role: Role::Result,
    meaning: "The default config's time over the winner's, measured side by side in rounds that \
              had no part in choosing it. For a range, the geometric mean over its sizes.",
    cell: |row| match row.number("speedup") {
        None if row.is_unraced() => Cell::text(NOT_RACED),
        speedup => Cell::figure(speedup, units::factor),
    },
};

pub(super) const INTERVAL: Column = Column {
    title: "interval",
    role: Role::Detail,
    meaning: "The speed-up's 95% interval. A winner that is the default config needs none.",
    cell: |row| interval(row).unwrap_or_default(),
};

pub(super) const OVER_LIBRARY: Column = Column {
    title: "over library",
    role: Role::Detail,
    meaning: "The time of the library of tune --library over the winner's, in the same rounds. \
              For a range, the geometric mean over its sizes.",
    cell: |row| Cell::figure(row.number("library_speedup"), units::factor),
};

pub(super) const LIBRARY: Column = Column {
    title: "library",
    role: Role::Context,
    meaning: "The library that the winner raced.",
    cell: |row| Cell::text(row.text("library")),
};

pub(super) const OVER_BASELINE: Column = Column {
    title: "over baseline",
    role: Role::Detail,
    meaning: "The time of the fastest library of --baseline over ours.",
    cell: |row| Cell::figure(row.number("baseline_speedup"), units::factor),
};

pub(super) const BASELINE: Column = Column {
    title: "baseline",
    role: Role::Context,
    meaning: "The fastest library of --baseline.",
    cell: |row| Cell::text(row.text("baseline")),
};

pub(super) const OF_TIME: Column = Column {
    title: "of time",
    role: Role::Detail,
    meaning: "The problem's share of the weighted time, which sums each time by its weight.",
    cell: |row| Cell::figure(row.number("time_share"), units::percent),
};

pub(super) const WEIGHT: Column = Column {
    title: "weight",
    role: Role::Detail,
    meaning: "Calls for each run of the model.",
    cell: |row| Cell::figure(row.number("weight"), |weight| weight.to_string()),
};

pub(super) const GFLOPS: Column = Column {
    title: "GFLOP/s",
    role: Role::Detail,
    meaning: "Billions of multiplications and additions a second, also where those are of integers.",
    cell: |row| Cell::figure(row.number("gflops"), |gflops| format!("{gflops:.1}")),
};

pub(super) const OF_LIMIT: Column = Column {
    title: "of limit",
    role: Role::Detail,
    meaning: "The least time that the machine allows, over the winner's.",
    cell: |row| Cell::figure(row.number("limit_share"), units::percent),
};

pub(super) const LIMIT: Column = Column {
    title: "limit",
    role: Role::Detail,
    meaning: "What sets that least time: the multiply-adds at the machine's peak for their types \
              (compute), or merely reading the operands (memory).",
    cell: |row| Cell::text(row.text("bound")),
};

pub(super) const MISALIGNED: Column = Column {
    title: "misaligned",
    role: Role::Detail,
    meaning: "The speed-up with operands 16 bytes past a page, where malloc puts large ones.",
    cell: |row| Cell::figure(row.number("misaligned_speedup"), units::factor),
};

pub(super) const TRIALS: Column = Column {
    title: "trials",
    role: Role::Detail,
    meaning: "The configs that were tried, with those that failed.",
    cell: |row| Cell::figure(Some(row.count("trials").into()), |count| count.to_string()),
};

pub(super) const NOTES: Column = Column {
    title: "notes",
    role: Role::Detail,
    meaning: "The failed trials by type. A stale winner's config now gives other code than was \
              timed, and a former default is no longer what an untuned problem gets.",
    cell: notes,
};

pub(super) const SIZES: Column = Column {
    title: "sizes",
    role: Role::Result,
    meaning: "A bucket of the range, which may have knobs of its own.",
    cell: |row| sizes(row).unwrap_or_default(),
};

/// It sorts by its relative width.
fn interval(row: Row) -> Option<Cell> {
    let (low, high) = row.number("speedup_low").zip(row.number("speedup_high"))?;
    Some(Cell { order: Some(high / low - 1.0), ..Cell::text(units::factor_interval((low, high))?) })
}

fn sizes(row: Row) -> Option<Cell> {
    let (first, last) = row.size("first").zip(row.size("last"))?;
    let text = units::sizes(row.text("dimension"), first, last);
    Some(Cell { order: Some(last as f64), ..Cell::text(text) })
}

/// The failures by type, and what has changed since the winner was timed.
fn notes(row: Row) -> Cell {
    let changes = ["stale", "former_default"].into_iter().filter(|flag| row.flag(flag));
    Cell::text(failures(row).chain(changes.map(|flag| flag.replace('_', " "))).join(", "))
}

/// A count for each way in which some trials failed, such as `2 timed out`.
pub(in crate::report) fn failures(row: Row) -> impl Iterator<Item = String> {
    Status::VARIANTS.iter().filter(|&&status| status != Status::Ok).filter_map(move |&status| {
        let (name, count) = (<&str>::from(status), row.count(status.into()));
        (count > 0).then(|| format!("{count} {}", name.replace('_', " ")))
    })
}
