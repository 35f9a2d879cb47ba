//! A problem of a tuning file, as the tuner sees it.

use std::{cell::OnceCell, rc::Rc};

use serde_json::{Value as Json, json};
use tilewright_results::{
    Machine,
    internal::{Key, Status, Trial, Version},
};

use super::{
    janitor::Janitor,
    knob::Overrides,
    problem::FileProblem,
    runner::{CommandRunner, KILLED_ALONE, timeout_cause},
};
use crate::{
    helper::HelperCommand,
    provider::{ConfigSpace, Job, Provider, Runner, Supervisor, Trouble},
};

/// Another machine counts like this many doublings of a parameter, and so does any difference in a
/// parameter that is no positive number.
const OTHER_KIND: f64 = 3.0;

/// A job for each problem, with the values that `--set` gave its knobs. `janitor` must be a program
/// that calls [`serve_as_janitor`](super::serve_as_janitor).
pub fn jobs(
    problems: Vec<(FileProblem, Overrides)>,
    machine: &Machine,
    janitor: HelperCommand,
) -> Vec<Job> {
    let janitor = Rc::new((janitor, OnceCell::new()));
    let job = |(problem, overrides): (FileProblem, Overrides)| {
        let (label, weight) = (problem.name.clone(), problem.weight);
        let key = Key { problem: problem.text(), machine: machine.clone(), conditions: None };
        let provider = Commands { problem, overrides, key: key.clone(), janitor: janitor.clone() };
        Job { label, weight, key, work: None, provider: Box::new(provider) }
    };
    problems.into_iter().map(job).collect()
}

struct Commands {
    problem: FileProblem,
    overrides: Overrides,
    key: Key,
    /// Started by the first problem that is measured.
    janitor: Rc<(HelperCommand, OnceCell<Janitor>)>,
}

impl Provider for Commands {
    fn definition(&self) -> Json {
        json!({"file": self.problem.file_name(), "parameters": self.problem.instance.parameters})
    }

    fn version(&self) -> Version {
        Version { generator: 0, sources: self.problem.instance.file.hash }
    }

    fn space(&self) -> Result<Rc<dyn ConfigSpace>, String> {
        Ok(Rc::new(self.problem.space(&self.overrides).map_err(|error| error.to_string())?))
    }

    fn default_config(&self) -> String {
        self.problem.instance.config_text(&self.problem.default)
    }

    fn canonical(&self, config: &str) -> Option<String> {
        let instance = &self.problem.instance;
        let config = instance.parse(config).ok().filter(|config| instance.is_listed(config))?;
        Some(instance.config_text(&config))
    }

    fn fingerprint(&self, config: &str) -> Result<u64, String> {
        Ok(self.problem.instance.fingerprint(&self.problem.instance.parse(config)?))
    }

    /// For problems of one file, the doublings between their parameters.
    fn distance(&self, other: &Key) -> Option<f64> {
        let [ours, theirs] = [&self.key, other].map(|key| key.problem.split(' '));
        let mut words = ours.zip(theirs);
        words.next().filter(|(ours, theirs)| ours == theirs && other.conditions.is_none())?;
        let size = |word: &str| word.split_once('=')?.1.parse().ok().filter(|&it: &f64| it > 0.0);
        let apart = |(a, b)| size(a).zip(size(b)).map_or(OTHER_KIND, |(a, b)| (a / b).log2().abs());
        let parameters: f64 = words.filter(|(ours, theirs)| ours != theirs).map(apart).sum();
        Some(parameters + if self.key.machine == other.machine { 0.0 } else { OTHER_KIND })
    }

    fn depends_on_environment(&self) -> bool {
        true
    }

    /// A timeout says nothing once the file has another, and the next run may have more memory.
    fn may_pass_now(&self, failed: &Trial) -> bool {
        let cause = failed.detail.split(';').next().unwrap_or_default();
        let has_other_timeout = !cause.ends_with(&timeout_cause(&self.problem.instance));
        failed.status == Status::TimedOut && has_other_timeout || cause.ends_with(KILLED_ALONE)
    }

    fn runner<'a>(&'a self, supervisor: Supervisor<'a>) -> Result<Box<dyn Runner + 'a>, Trouble> {
        let (command, started) = &*self.janitor;
        let janitor = match started.get() {
            Some(janitor) => janitor,
            None => {
                let broken = |error| format!("no folder for candidates can be made: {error}");
                let janitor = Janitor::start(command).map_err(broken).map_err(Trouble::Broken)?;
                started.get_or_init(|| janitor)
            }
        };
        Ok(Box::new(CommandRunner::new(&self.problem.instance, janitor, supervisor)))
    }
}
