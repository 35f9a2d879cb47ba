//! `tilewright lock`: copies every machine's winners for a workload from the database to a lock
//! file. The file keeps its other entries, and is replaced atomically.

use std::path::PathBuf;

use clap::Args;
use tilewright_results::{LockError, Winners};

use super::{Failure, inputs::WorkloadOptions, options::DatabaseOptions, output};
use crate::{provider::Description, tuning_file::FileProblem};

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
        let inputs = self.workload.read()?.in_tuned_form(&self.database)?;
        let products = inputs.products.distinct().into_iter();
        let problems = inputs.distinct_problems().into_iter();
        let named = products.map(|item| (item.problem.to_string(), item.name));
        let named = Vec::from_iter(named.chain(problems.map(|it| (it.text(), it.name))));
        let winners = self.database.winners()?.unwrap_or_else(|| {
            output::warn(self.database.absence());
            Winners::default()
        });
        let count = winners.lock(&self.out, &named.iter().map(|it| it.0.clone()).collect())?;
        let untuned = named.iter().filter(|(text, _)| winners.entries_for(text).next().is_none());
        let names = Vec::from_iter(untuned.map(|(_, name)| name.as_str()));
        output::warn_of("the database has no winner for", &names);
        let is_stale = |problem: &&FileProblem| {
            let text = problem.text();
            let mut entries = winners.entries_for(&text);
            entries.any(|(_, entry)| problem.is_stale(&entry.config, entry.code_hash))
        };
        let stale = inputs.problems.iter().filter(is_stale).map(|problem| problem.name.as_str());
        output::warn_of("the database has a stale winner for", &Vec::from_iter(stale));
        let noun = if count == 1 { "winner" } else { "winners" };
        output::line(format_args!("{}: {count} {noun} from the database", self.out.display()))
    }
}

impl From<LockError> for Failure {
    fn from(error: LockError) -> Self {
        Self::bad_input(error)
    }
}
