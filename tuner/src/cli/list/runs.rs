//! `list runs`: a row for each time that `tune` ran.

use serde::Serialize;
use tilewright_results::Database;

use super::Row;
use crate::cli::{
    Failure,
    output::{self, or_dash},
};

#[derive(Serialize)]
pub(super) struct RunRow {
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
