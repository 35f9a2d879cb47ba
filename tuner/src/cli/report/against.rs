//! The `--against` options, which choose the winners to compare with, and `--fail-slower`, which
//! turns a regression into an exit status for CI.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use itertools::Itertools;
use polars::prelude::DataFrame;
use tilewright_results::{Database, RunId, internal::listed};

use super::filters::check_runs;
use crate::{
    cli::{Failure, output},
    report::{Report, Selection, cells::rows},
    speedup::NOT_RACED,
};

#[derive(Args)]
#[command(group = ArgGroup::new("rival").multiple(true))]
pub struct Against {
    /// Compare with the winners in another database
    #[arg(long, value_name = "DB", group = "rival")]
    against: Option<PathBuf>,

    /// Compare with the winners of the machine whose short name contains this
    #[arg(long, value_name = "TEXT", group = "rival")]
    against_machine: Option<String>,

    /// Compare with the winners of this run
    #[arg(long, value_name = "N", group = "rival")]
    against_run: Option<u32>,

    /// Exit with 1 if a winner is gone, or is slower by more than both this and the noise
    #[arg(long, value_name = "PERCENT", requires = "rival", value_parser = percent)]
    fail_slower: Option<f64>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|it| (0.0..f64::INFINITY).contains(it)).ok_or("expected a number, 0 or more")
}

impl Against {
    pub fn database(&self) -> Option<&Path> {
        self.against.as_deref()
    }

    pub fn is_wanted(&self) -> bool {
        self.against.is_some() || self.against_machine.is_some() || self.against_run.is_some()
    }

    /// The other side uses the report's own database and filters, except where an option overrides
    /// them.
    pub fn compare(
        &self,
        report: &mut Report,
        database: &Database,
        selection: &Selection,
        has_workload: bool,
    ) -> Result<Option<DataFrame>, Failure> {
        if !self.is_wanted() {
            return Ok(None);
        }
        // Names may differ on the other side, and so may the numbers of runs.
        let mut theirs = Selection { workload: None, problems: Vec::new(), ..selection.clone() };
        theirs.runs = Vec::from_iter(self.against_run.map(RunId));
        if let Some(machine) = &self.against_machine {
            theirs.machines = vec![machine.clone()];
        }
        let other = self.database().map(Database::open).transpose()?;
        let other_database = other.as_ref().unwrap_or(database);
        let other = Report::new(other_database, &theirs)?;
        let comparison = report.comparison(&other)?;
        if rows(&comparison).iter().all(|row| row.text("verdict") == "not compared") {
            self.check_names(other_database, &theirs)?;
            return Err(Failure::failed(
                "nothing to compare: the other side has no other winner for any problem",
            ));
        }
        let unraced = rows(&comparison).into_iter().filter(|row| row.text("verdict") == NOT_RACED);
        let unraced = Vec::from_iter(unraced.map(|row| row.text("name")));
        output::warn_of("until `tune` has raced both winners, there is no verdict on", &unraced);
        if !has_workload && selection.problems.is_empty() {
            output::warn_of("only the other side has", report.find_absentees(&other));
        }
        Ok(Some(comparison))
    }

    /// Refuses a run or a machine that the other side's database does not know.
    fn check_names(&self, database: &Database, theirs: &Selection) -> Result<(), Failure> {
        check_runs(self.against_run.as_slice(), database)?;
        let Some(text) = &self.against_machine else { return Ok(()) };
        let names = database.keys()?.into_iter().map(|it| it.key.machine.name());
        let names = names.unique().collect_vec();
        if names.iter().any(|name| theirs.admits_machine(name)) {
            return Ok(());
        }
        let (path, known) = (database.path().display(), listed(&names).unwrap_or("none".into()));
        Err(Failure::bad_input(format_args!("{path} has no machine like {text:?}; it has {known}")))
    }

    pub fn judge(&self, comparison: &DataFrame) -> Result<(), Failure> {
        let Some(percent) = self.fail_slower else { return Ok(()) };
        let slower = rows(comparison).into_iter().filter(|row| match row.text("verdict") {
            "slower" => row.number("change") > Some(percent / 100.0),
            verdict => verdict == "no winner",
        });
        match Vec::from_iter(slower.map(|row| row.text("name"))).join(", ") {
            names if names.is_empty() => Ok(()),
            names => Err(Failure::failed(format_args!(
                "more than {percent}% slower, or without a winner: {names}"
            ))),
        }
    }
}
