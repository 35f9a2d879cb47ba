//! `tilewright replay`: runs a search strategy on recorded timings, and prints how close it came to
//! the optimum. Nothing is measured, so the same seed gives the same result.

use std::{fs::File, path::PathBuf, rc::Rc};

use clap::{Args, value_parser};
use serde_json::json;

use super::{Failure, output, search_options::SearchOptions};
use crate::replay::{Recording, RecordingError, replay};

/// Scores a strategy on a space in which every config was measured before
#[derive(Args)]
#[command(after_help = "Example:\n  tilewright replay gemm.json.gz --trials 50 --repeat 40")]
pub struct Arguments {
    /// A Kernel Tuner cache or T4 results, plain or gzipped
    file: PathBuf,

    #[command(flatten)]
    search: SearchOptions,

    /// Distinct configs that a run may try
    #[arg(long, value_name = "N", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    trials: u32,

    /// Runs, each with the next seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    repeat: u32,

    /// Print a line of JSON for each run
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let recording = Rc::new(self.read()?);
        for caveat in recording.caveats() {
            output::warn(format_args!("{}: {caveat}", self.file.display()));
        }
        let SearchOptions { strategy, seed } = self.search;
        let seeds = (0..self.repeat).map(|run| seed.wrapping_add(run.into()));
        let mut runs =
            seeds.map(|seed| (seed, replay(&recording, strategy, seed, self.trials as usize)));
        if self.json {
            return runs.try_for_each(|(seed, run)| {
                output::json(&json!({
                    "strategy": strategy.to_string(),
                    "seed": seed,
                    "trials": run.trials,
                    "best": run.best,
                    "optimum": recording.optimum(),
                    "fraction_of_optimum": run.fraction_of_optimum,
                }))
            });
        }
        let runs: Vec<_> = runs.collect();
        let rows = runs.iter().map(|(seed, run)| {
            let best = output::or_dash(run.best.map(|best| format!("{best:.4}")));
            let fraction = format!("{:.3}", run.fraction_of_optimum);
            vec![seed.to_string(), run.trials.to_string(), best, fraction]
        });
        output::table(&["seed", "trials", "best time", "fraction of optimum"], rows)?;
        let sum: f64 = runs.iter().map(|(_, run)| run.fraction_of_optimum).sum();
        output::line(format_args!("\nmean fraction of optimum: {:.4}", sum / runs.len() as f64))
    }

    fn read(&self) -> Result<Recording, Failure> {
        let recording =
            File::open(&self.file).map_err(RecordingError::Read).and_then(Recording::read);
        recording.map_err(|error| Failure::bad_file(&self.file, error))
    }
}
