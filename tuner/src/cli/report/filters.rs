//! The options that choose what a report is about.

use clap::Args;
use tilewright_kernels::{Isa, UnknownName};
use tilewright_results::{CacheMode, Database, RunId};
use tilewright_spaces::workload::Workload;

use crate::{
    cli::{Failure, options::by_name, output},
    report::Selection,
};

#[derive(Args)]
pub struct Filters {
    /// Problems whose name or shape contains this
    #[arg(long, value_name = "TEXT")]
    problem: Vec<String>,

    /// Machines whose short name contains this
    #[arg(long, value_name = "TEXT")]
    machine: Vec<String>,

    /// An instruction set
    #[arg(long, value_parser = by_name::<Isa>())]
    isa: Vec<Isa>,

    /// A number of threads
    #[arg(long, value_name = "N")]
    threads: Vec<u32>,

    /// A cache mode
    #[arg(long, value_parser = by_name::<CacheMode>())]
    cache: Vec<CacheMode>,

    /// The trials and winners of a run, as `list runs` numbers them
    #[arg(long, value_name = "N")]
    run: Vec<u32>,
}

impl Filters {
    pub fn is_empty(&self) -> bool {
        let Self { problem, machine, isa, threads, cache, run } = self;
        problem.len() + machine.len() + isa.len() + threads.len() + cache.len() + run.len() == 0
    }

    /// Refuses an unknown run, which would go unnoticed if another `--run` had results.
    pub fn check_runs(&self, database: &Database) -> Result<(), Failure> {
        check_runs(&self.run, database)
    }

    /// Warns of each `--problem` that looks like a misspelt name.
    pub fn suggest_names(&self, database: &Database) -> Result<(), Failure> {
        let names = Vec::from_iter(database.keys()?.into_iter().filter_map(|it| it.name));
        for text in self.problem.iter().filter(|text| !names.contains(text)) {
            let unknown = UnknownName::new("problem", text, &names);
            if unknown.likely().is_some() {
                output::warn(unknown);
            }
        }
        Ok(())
    }

    /// An empty workload stands for every problem.
    pub fn selection(&self, workload: Workload) -> Selection {
        Selection {
            workload: Some(workload).filter(|it| !it.items().is_empty()),
            problems: self.problem.clone(),
            machines: self.machine.clone(),
            isas: self.isa.clone(),
            threads: self.threads.clone(),
            caches: self.cache.clone(),
            runs: self.run.iter().copied().map(RunId).collect(),
        }
    }
}

pub fn check_runs(runs: &[u32], database: &Database) -> Result<(), Failure> {
    let known = if runs.is_empty() { Vec::new() } else { database.runs()? };
    match runs.iter().find(|&&run| known.iter().all(|it| it.id != RunId(run))) {
        Some(run) => Err(Failure::bad_input(format_args!(
            "there is no run {run} in {}; `tilewright list runs` shows them",
            database.path().display()
        ))),
        None => Ok(()),
    }
}
