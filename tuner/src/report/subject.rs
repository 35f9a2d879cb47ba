//! One problem under one set of conditions: a row of a report's summary.

use tilewright_results::{
    Database, DatabaseError, RunId,
    internal::{Claim, Conditions, Key, Recorded, Trial, Winner},
};

use crate::provider::{Description, Knobs, Work};

/// A key that has results, with the name and weight under which it is reported.
pub(super) struct Subject {
    pub key: Key,
    /// The short name of the key's machine.
    pub machine: String,
    pub label: String,
    pub weight: f64,
    /// Every label and symbol that the workload has for the problem.
    pub names: Vec<String>,
    pub winner: Option<Winner>,
    pub description: Box<dyn Description>,
    pub work: Option<Work>,
    /// The runs whose trials count; all of them if this is empty.
    pub runs: Vec<RunId>,
}

impl Subject {
    /// The machine and conditions as text. Tables are grouped by it, since only times taken under
    /// the same conditions can be compared.
    pub fn conditions(&self) -> String {
        conditions(&self.machine, self.key.conditions.as_ref())
    }

    /// Whether it has a winner with an unbiased ratio.
    pub fn is_raced(&self) -> bool {
        self.winner.as_ref().is_some_and(Winner::is_raced)
    }

    pub fn winning_knobs(&self) -> Option<Knobs> {
        self.description.knobs(&self.winner.as_ref()?.config)
    }

    /// The last claim to its winner, which says from which run that is.
    pub fn claim(&self, database: &Database) -> Result<Option<Claim>, DatabaseError> {
        let claims = database.claims(&self.key)?.into_iter();
        let own =
            claims.filter(|it| self.winner.as_ref() == Some(&it.winner) && self.has_run(it.run));
        Ok(own.max_by_key(|claim| claim.made))
    }

    fn has_run(&self, run: RunId) -> bool {
        self.runs.is_empty() || self.runs.contains(&run)
    }

    pub fn for_each_trial(
        &self,
        database: &Database,
        mut visit: impl FnMut(Recorded<Trial>),
    ) -> Result<(), DatabaseError> {
        database.for_each_trial(&self.key, |trial| {
            if self.has_run(trial.run) {
                visit(trial);
            }
        })
    }
}

pub(super) fn conditions(machine: &str, conditions: Option<&Conditions>) -> String {
    match conditions {
        Some(Conditions { isa, threads, cache }) => {
            format!("{machine} with {isa}, threads {threads}, cache {cache}")
        }
        None => format!("{machine}, from tuning files"),
    }
}
