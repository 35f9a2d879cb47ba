//! The problems that a run is asked for, before they become jobs.

use std::collections::{HashMap, HashSet};

use tilewright_spaces::{kernel::Setting, workload::Item};

use super::shard::Shard;
use crate::{
    cli::Failure,
    tuning_file::{FileProblem, Overrides},
};

/// The distinct problems of a run, with the values that `--set` gave.
pub(super) struct Plan {
    pub items: Vec<Item>,
    pub settings: Vec<Setting>,
    pub problems: Vec<FileProblem>,
    /// By the text of each problem.
    pub overrides: HashMap<String, Overrides>,
}

impl Plan {
    /// Refuses a tuning file whose space is empty or, if they are needed, whose programs are
    /// missing.
    pub fn check_files(&self, needs_programs: bool) -> Result<(), Failure> {
        let mut found = HashSet::new();
        for problem in &self.problems {
            let space =
                problem.space(&self.overrides[&problem.text()]).map_err(Failure::bad_input)?;
            if needs_programs {
                problem.check_programs(&space, &mut found).map_err(Failure::bad_input)?;
            }
        }
        Ok(())
    }

    /// Drops the problems of all other shards.
    pub fn keep(&mut self, shard: Option<Shard>) {
        shard.inspect(|shard| shard.select(&mut self.items, &mut self.problems));
    }
}
