//! A row for each problem: its winner, and what became of its trials.

use std::collections::HashMap;

use indexmap::IndexMap;
use polars::prelude::{Column, DataFrame, PolarsResult};
use strum::VariantArray;
use tilewright_results::internal::{Status, Winner};

use super::{Studied, Subject, column, identity, speedup_columns, time_shares};
use crate::{
    report::Baseline,
    speedup::{NOT_RACED, Speedup},
};

/// Beyond this share of its roofline limit, a kernel has little left to gain.
const NEAR_LIMIT: f64 = 0.95;

/// A search usually needs this many trials to come near its best.
const ENOUGH_TRIALS: u32 = 200;

/// A smaller gain in the second half of the trials may be timing noise.
pub(in crate::report) const REAL_GAIN: f64 = 0.03;

impl Studied<'_> {
    fn winner(&self) -> Option<&Winner> {
        self.subject.winner.as_ref()
    }

    fn seconds(&self) -> Option<f64> {
        Some(self.winner()?.timing.seconds)
    }

    fn bytes(&self) -> Option<f64> {
        Some(self.subject.work?.bytes as f64)
    }

    fn limit_seconds(&self) -> Option<f64> {
        self.subject.work?.limit_seconds(self.winner()?)
    }

    fn limit_share(&self) -> Option<f64> {
        self.subject.work?.share_of_limit(self.winner()?)
    }

    /// For a range of sizes, by the ratio of its last bucket, to which the seconds belong.
    fn library_seconds(&self) -> Option<f64> {
        let winner = self.winner()?;
        let speedup = match winner.buckets.last() {
            Some(last) => Speedup::of_bucket_over_library(winner, last),
            None => Speedup::over_library(winner),
        };
        Some(winner.timing.seconds * speedup?.factor)
    }

    fn bound(&self) -> Option<&'static str> {
        let is_reading = self.subject.work?.is_bound_by_memory(self.winner()?)?;
        Some(if is_reading { "memory" } else { "compute" })
    }

    fn is_stale(&self) -> bool {
        self.winner().is_some_and(|it| self.subject.description.is_stale(&it.config, it.code_hash))
    }

    fn has_former_default(&self) -> bool {
        self.winner().is_some_and(|winner| self.subject.description.has_former_default(winner))
    }

    /// Only a race tells whether the gains of a search were real.
    fn late_gain(&self) -> Option<f64> {
        self.digest.late_gain().filter(|_| self.subject.is_raced())
    }

    /// Whether more tuning is likely to help, and why.
    fn outlook(&self) -> &'static str {
        match self.late_gain() {
            _ if self.limit_share().is_some_and(|share| share >= NEAR_LIMIT) => "near its limit",
            _ if self.digest.has_tried_all => "all tried",
            _ if self.winner().is_none() && self.digest.trials() >= ENOUGH_TRIALS => "no winner",
            _ if self.digest.comparable_trials < ENOUGH_TRIALS => "too few trials",
            _ if !self.subject.is_raced() => NOT_RACED,
            Some(gain) if gain < REAL_GAIN => "levelled off",
            _ => "still gaining",
        }
    }
}

pub(in crate::report) fn summary(rows: &[Studied], baseline: &Baseline) -> PolarsResult<DataFrame> {
    let mut columns = identity::columns(rows.iter().map(|row| (row.subject, 1)));
    let [speedup, low, high] = speedup_columns(rows, |row| Speedup::of(row.winner()?));
    columns.extend(time_columns(rows, speedup));
    columns.extend(limit_columns(rows));
    columns.extend(baseline_columns(rows, baseline));
    columns.extend([
        column("config", rows, |row| Some(row.winner()?.config.as_str())),
        column("stale", rows, Studied::is_stale),
        column("late_gain", rows, Studied::late_gain),
        column("outlook", rows, Studied::outlook),
        column("trials", rows, |row| row.digest.trials()),
    ]);
    columns.extend(
        Status::VARIANTS
            .iter()
            .map(|&status| column(status.into(), rows, |row| row.digest.statuses[status as usize])),
    );
    columns.extend([low, high]);
    columns.extend(race_columns(rows));
    columns.extend(library_columns(rows));
    columns.extend([
        column("needed_share", rows, |row| Some(row.subject.work?.needed_share())),
        column("arithmetic", rows, |row| row.subject.description.arithmetic()),
        column("range", rows, |row| row.subject.work.is_some_and(|work| work.is_range)),
        column("library_seconds", rows, Studied::library_seconds),
        column("comparable_trials", rows, |row| row.digest.comparable_trials),
        column("last_failure", rows, |row| row.digest.last_failure.as_deref()),
    ]);
    DataFrame::new(rows.len(), columns)
}

fn race_columns(rows: &[Studied]) -> [Column; 3] {
    [
        column("misaligned_speedup", rows, |row| Some(Speedup::misaligned(row.winner()?)?.factor)),
        column("raced", rows, |row| row.subject.is_raced()),
        column("former_default", rows, Studied::has_former_default),
    ]
}

fn library_columns(rows: &[Studied]) -> [Column; 4] {
    let speedup = |row: &Studied| Speedup::over_library(row.winner()?);
    [
        column("library", rows, |row| Some(row.winner()?.library.as_ref()?.name.as_str())),
        column("library_speedup", rows, |row| Some(speedup(row)?.factor)),
        column("library_speedup_low", rows, |row| Some(speedup(row)?.interval?.0)),
        column("library_speedup_high", rows, |row| Some(speedup(row)?.interval?.1)),
    ]
}

fn time_columns(rows: &[Studied], speedup: Column) -> [Column; 8] {
    let time_share = time_shares(rows.iter().map(|row| row.subject));
    [
        column("weight", rows, |row| row.subject.weight),
        column("seconds", rows, Studied::seconds),
        column("seconds_low", rows, |row| Some(row.winner()?.interval?.0)),
        column("seconds_high", rows, |row| Some(row.winner()?.interval?.1)),
        column("default_seconds", rows, |row| {
            row.winner().filter(|it| it.is_raced())?.default_seconds
        }),
        column("gflops", rows, |row| Some(row.subject.work?.gflops(row.seconds()?))),
        speedup,
        column("time_share", rows, |row| time_share(row.subject)),
    ]
}

fn limit_columns(rows: &[Studied]) -> [Column; 6] {
    [
        column("flops_per_byte", rows, |row| Some(row.subject.work?.flops / row.bytes()?)),
        column("read_gbps", rows, |row| Some(row.bytes()? / row.winner()?.read_seconds? / 1e9)),
        column("peak_gflops", rows, |row| Some(row.winner()?.peak_flops? / 1e9)),
        column("limit_seconds", rows, Studied::limit_seconds),
        column("limit_share", rows, Studied::limit_share),
        column("bound", rows, Studied::bound),
    ]
}

fn baseline_columns(rows: &[Studied], baseline: &Baseline) -> [Column; 3] {
    let rivals =
        Vec::from_iter(rows.iter().enumerate().map(|(at, row)| (baseline.0.get(&at), row)));
    [
        column("baseline", &rivals, |&(rival, _)| Some(rival?.library.as_str())),
        column("baseline_seconds", &rivals, |&(rival, _)| Some(rival?.seconds)),
        column("baseline_speedup", &rivals, |&(rival, row)| {
            Some(rival?.seconds / rival?.our_seconds.or(row.seconds())?)
        }),
    ]
}

pub(in crate::report) fn machines(subjects: &[Subject]) -> PolarsResult<DataFrame> {
    let (mut labels, mut times) = (IndexMap::new(), IndexMap::<_, HashMap<_, _>>::new());
    for subject @ Subject { key, label, winner, .. } in subjects {
        labels.insert(key.problem.as_str(), label.as_str());
        let seconds = winner.as_ref().map(|winner| (key.problem.as_str(), winner.timing.seconds));
        times.entry(subject.conditions()).or_default().extend(seconds);
    }
    let rows = Vec::from_iter(labels);
    let mut columns =
        vec![column("name", &rows, |row| row.1), column("problem", &rows, |row| row.0)];
    columns.extend(times.iter().map(|(conditions, times)| {
        column(conditions, &rows, |(problem, _)| times.get(problem).copied())
    }));
    DataFrame::new(rows.len(), columns)
}
