//! `list problems`: a row for each key, with its winner. A stale winner shows no figures.

use serde::Serialize;
use serde_json::Value as Json;
use tilewright_results::{
    Database,
    internal::{BucketTiming, StoredKey, Winner},
};

use super::Row;
use crate::{
    cli::{Failure, output::or_dash},
    speedup::{NOT_RACED, Speedup},
    stored, units,
};

#[derive(Serialize)]
pub(super) struct ProblemRow {
    name: String,
    problem: Json,
    #[serde(skip)]
    problem_text: String,
    machine: String,
    isa: Option<String>,
    threads: Option<u32>,
    cache: Option<String>,
    trials: u64,
    failed: u64,
    stale_trials: u64,
    /// Whether the winner is stale.
    stale: bool,
    seconds: Option<f64>,
    raced: bool,
    #[serde(flatten)]
    speedup: SpeedupFields,
    misaligned_speedup: Option<f64>,
    /// The speed-ups are over a config that is no longer the default.
    former_default: bool,
    buckets: Vec<BucketRow>,
}

#[derive(Serialize)]
struct SpeedupFields {
    speedup: Option<f64>,
    speedup_low: Option<f64>,
    speedup_high: Option<f64>,
}

impl From<Option<Speedup>> for SpeedupFields {
    fn from(speedup: Option<Speedup>) -> Self {
        let (speedup_low, speedup_high) = speedup.and_then(|it| it.interval).unzip();
        Self { speedup: speedup.map(|it| it.factor), speedup_low, speedup_high }
    }
}

#[derive(Serialize)]
struct BucketRow {
    dimension: String,
    first: u64,
    last: u64,
    seconds: f64,
    #[serde(flatten)]
    speedup: SpeedupFields,
}

impl BucketRow {
    fn all(winner: &Winner) -> Vec<Self> {
        let row = |bucket: &BucketTiming| Self {
            dimension: bucket.dimension.clone(),
            first: bucket.first,
            last: bucket.last,
            seconds: bucket.seconds,
            speedup: Speedup::of_bucket(winner, bucket).into(),
        };
        winner.buckets.iter().map(row).collect()
    }
}

impl ProblemRow {
    fn speedup_cell(&self) -> String {
        match self.speedup.speedup.map(units::factor) {
            Some(factor) if self.former_default => format!("{factor} over a former default"),
            None if self.seconds.is_some() && !self.raced => NOT_RACED.to_owned(),
            factor => or_dash(factor),
        }
    }
}

impl Row for ProblemRow {
    const TITLES: &[&str] = &[
        "name", "problem", "machine", "isa", "threads", "cache", "trials", "failed", "stale",
        "time", "speed-up",
    ];

    fn all(database: &Database) -> Result<Vec<Self>, Failure> {
        let row = |StoredKey { key, name, definition }| {
            let (counts, winner) = (database.count_trials(&key)?, database.winner(&key)?);
            let description = stored::describe(&key, &Default::default());
            let stale =
                winner.as_ref().is_some_and(|it| description.is_stale(&it.config, it.code_hash));
            let winner = winner.as_ref().filter(|_| !stale);
            let [name, _] = description.label_and_symbol(&name.unwrap_or_default());
            let conditions = key.conditions.as_ref();
            Ok(Self {
                name,
                problem: description.definition().or(definition.parse().ok()).unwrap_or_default(),
                machine: key.machine.name(),
                isa: conditions.map(|it| it.isa.clone()),
                threads: conditions.map(|it| it.threads),
                cache: conditions.map(|it| it.cache.clone()),
                problem_text: key.problem,
                trials: counts.trials,
                failed: counts.failed,
                stale_trials: counts.stale,
                stale,
                seconds: winner.map(|winner| winner.timing.seconds),
                raced: winner.is_some_and(Winner::is_raced),
                speedup: winner.and_then(Speedup::of).into(),
                misaligned_speedup: winner.and_then(Speedup::misaligned).map(|it| it.factor),
                former_default: winner.is_some_and(|it| description.has_former_default(it)),
                buckets: winner.map(BucketRow::all).unwrap_or_default(),
            })
        };
        let mut rows =
            database.keys()?.into_iter().map(row).collect::<Result<Vec<_>, Failure>>()?;
        // The order in which they were stored depends on that of any merges.
        rows.sort_by_cached_key(|row| (row.machine.clone(), row.cells()));
        Ok(rows)
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            self.problem_text.clone(),
            self.machine.clone(),
            or_dash(self.isa.as_ref()),
            or_dash(self.threads),
            or_dash(self.cache.as_ref()),
            self.trials.to_string(),
            self.failed.to_string(),
            self.stale_trials.to_string(),
            if self.stale { "stale".to_owned() } else { or_dash(self.seconds.map(units::seconds)) },
            self.speedup_cell(),
        ]
    }
}
