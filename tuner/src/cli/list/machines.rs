//! `list machines`: a row for each CPU model.

use serde::Serialize;
use tilewright_results::{Database, Machine};

use super::Row;
use crate::cli::{Failure, output::or_dash};

#[derive(Serialize)]
pub(super) struct MachineRow {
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
