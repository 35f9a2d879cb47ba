//! `tilewright lock`

use std::path::PathBuf;

use clap::Args;
use tilewright_results::{LockError, Winners};

use super::{
    Failure,
    options::{DatabaseOptions, WorkloadOptions},
    output,
};

/// Writes every machine's winners to a text file, from which a build needs no database
#[derive(Args)]
#[command(after_help = "Example:
  tilewright lock model.csv --out tilewright.lock
  tilewright export model.csv --lock tilewright.lock --out kernels")]
pub struct Arguments {
    #[command(flatten)]
    workload: WorkloadOptions,

    /// The lock file. If it exists, it keeps its other entries
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    database: DatabaseOptions,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let items = self.workload.read()?.distinct();
        let winners = self.database.winners()?.unwrap_or_else(|| {
            output::warn(format_args!("there is no {}", self.database.path().display()));
            Winners::default()
        });
        let problems: Vec<_> = items.iter().map(|item| item.problem.clone()).collect();
        let count = winners.write_lock(&self.out, &problems)?;
        let untuned = items.iter().filter(|item| !winners.has(&item.problem));
        let names = Vec::from_iter(untuned.map(|item| item.name.as_str()));
        output::warn_of("the database has no winner for", &names);
        let noun = if count == 1 { "winner" } else { "winners" };
        output::line(format_args!("{}: {count} {noun} from the database", self.out.display()))
    }
}

impl From<LockError> for Failure {
    fn from(error: LockError) -> Self {
        Self::bad_input(error)
    }
}
