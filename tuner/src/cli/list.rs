//! `tilewright list`: prints the machines, runs or problems in a database, which it only reads. A
//! missing database is a warning, not a failure.

use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::Value as Json;
use tilewright_results::{
    Database, Machine,
    internal::{BucketTiming, StoredKey, Winner},
};

use super::{
    Failure,
    options::DatabaseOptions,
    output::{self, or_dash},
};
use crate::{
    speedup::{NOT_RACED, Speedup},
    stored, units,
};

/// Shows what the database holds
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright list machines
  tilewright list problems --json")]
pub struct Arguments {
    #[arg(default_value = "machines")]
    what: Listing,

    #[command(flatten)]
    database: DatabaseOptions,

    /// Print each row as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Listing {
    /// CPU models, with the names that --target takes
    Machines,
    /// Each time that `tune` ran
    Runs,
    /// Each problem, for each machine and set of conditions
    Problems,
}

/// A line of a listing, as JSON or in a table.
trait Row: Serialize + Sized {
    const TITLES: &[&str];

    fn all(database: &Database) -> Result<Vec<Self>, Failure>;

    fn cells(&self) -> Vec<String>;
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let Some(database) = self.database.open()? else {
            output::warn(self.database.absence());
            return Ok(());
        };
        match self.what {
            Listing::Machines => self.print::<MachineRow>(&database),
            Listing::Runs => self.print::<RunRow>(&database),
            Listing::Problems => self.print::<ProblemRow>(&database),
        }
    }

    fn print<R: Row>(&self, database: &Database) -> Result<(), Failure> {
        let rows = R::all(database)?;
        if self.json {
            return rows.iter().try_for_each(output::json);
        }
        output::table(R::TITLES, rows.iter().map(R::cells))
    }
}

#[derive(Serialize)]
struct MachineRow {
    name: String,
    #[serde(flatten)]
    machine: Machine,
    isa: Option<String>,
    host: bool,
    problems: u64,
    trials: u64,
}

impl Row for MachineRow {
    const TITLES: &[&str] = &["name", "model", "isa", "problems", "trials", "notes"];

    fn all(database: &Database) -> Result<Vec<Self>, Failure> {
        let (host, stored) = (Machine::host(), database.keys()?);
        let row = |machine: Machine| {
            let keys = stored.iter().map(|it| &it.key).filter(|key| key.machine == machine);
            let trials = keys.clone().map(|key| database.count_trials(key).map(|it| it.trials));
            Ok(Self {
                name: machine.name(),
                isa: machine.best_isa().map(|isa| isa.to_string()),
                host: machine == host,
                problems: keys.count() as u64,
                trials: trials.sum::<Result<_, _>>()?,
                machine,
            })
        };
        database.machines()?.into_iter().map(row).collect()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            self.machine.model.clone(),
            or_dash(self.isa.as_ref()),
            self.problems.to_string(),
            self.trials.to_string(),
            if self.host { "this machine" } else { "" }.to_owned(),
        ]
    }
}

#[derive(Serialize)]
struct RunRow {
    run: u32,
    started: String,
    machine: Option<String>,
    version: String,
    strategy: String,
    seed: u64,
    problems: u64,
    trials: u64,
}

impl Row for RunRow {
    const TITLES: &[&str] =
        &["run", "started", "machine", "version", "strategy", "seed", "problems", "trials"];

    fn all(database: &Database) -> Result<Vec<Self>, Failure> {
        let rows = database.runs()?.into_iter().map(|run| Self {
            run: run.id.0,
            started: output::timestamp(run.started),
            machine: run.machine,
            version: run.version,
            strategy: run.strategy,
            seed: run.seed,
            problems: run.problems,
            trials: run.trials,
        });
        Ok(rows.collect())
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.run.to_string(),
            self.started.clone(),
            or_dash(self.machine.as_ref()),
            self.version.clone(),
            self.strategy.clone(),
            self.seed.to_string(),
            self.problems.to_string(),
            self.trials.to_string(),
        ]
    }
}

#[derive(Serialize)]
struct ProblemRow {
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
