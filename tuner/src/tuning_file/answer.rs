//! Which config a build should use for a problem of a tuning file, and why.
//!
//! A user's compiler may turn a config into wrong code for other parameters. So an answer is a
//! winner of this very problem, from this machine or another, or else the default config.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;
use tilewright_results::{
    Machine, Source, Winners,
    internal::{Entry, UnknownName, listed},
};

use super::{instance::Parameters, problem::FileProblem};
use crate::provider::Value;

/// A config for a problem of a tuning file.
#[derive(Serialize)]
pub struct FileAnswer {
    /// The problem's name.
    pub name: String,
    /// The tuning file's `name`.
    pub file: String,
    /// The problem as it is stored.
    #[serde(skip)]
    pub problem: String,
    parameters: Parameters,
    /// The short name of the machine that was asked about, if any.
    pub machine: Option<String>,
    /// Where the config comes from.
    pub source: Source,
    /// Where it won, if it is exact or nearest.
    pub origin: Option<Origin>,
    /// There is a winner, but the sources, the commands or the knobs have changed since.
    pub stale: bool,
    /// Every knob, in the order of the file.
    pub config: IndexMap<String, Value>,
    /// Its time, if this code was measured on this machine.
    pub seconds: Option<f64>,
}

/// Where a config won.
#[derive(Serialize)]
pub struct Origin {
    /// The machine's short name.
    pub machine: String,
}

impl FileProblem {
    /// The machine's own winner, else another's, else the default config.
    pub fn answer(&self, winners: &Winners, machine: Option<&Machine>) -> FileAnswer {
        let text = self.text();
        let entries = || winners.entries_for(&text).filter(|(_, entry)| entry.conditions.is_none());
        let usable = entries().filter_map(|(winner_machine, entry)| {
            let (config, stale) = self.usable(entry)?;
            Some(((Some(winner_machine) != machine, stale, winner_machine.name()), config, entry))
        });
        let has_own = entries().any(|(winner_machine, _)| Some(winner_machine) == machine);
        let Some(((is_foreign, stale, origin), config, entry)) =
            usable.min_by(|a, b| a.0.cmp(&b.0))
        else {
            let default = self.unmeasured(&self.default, Source::Default, machine);
            return FileAnswer { stale: has_own, ..default };
        };
        let source = if is_foreign { Source::Nearest } else { Source::Exact };
        FileAnswer {
            origin: Some(Origin { machine: origin }),
            stale: stale || is_foreign && has_own,
            seconds: (!is_foreign && !stale).then_some(entry.seconds),
            ..self.unmeasured(&config, source, machine)
        }
    }

    /// The answer with the knobs of a JSON object, and defaults for the others.
    pub fn answer_with(&self, json: &str, machine: Option<&Machine>) -> Result<FileAnswer, String> {
        let given: IndexMap<String, Json> = serde_json::from_str(json)
            .map_err(|error| format!("a config is a JSON object of knobs and values: {error}"))?;
        let mut config = self.instance.named(&self.default);
        for (name, value) in given {
            let unknown = || UnknownName::new("knob", &name, self.knob_names()).to_string();
            let wrong = |_| format!("{name} takes an integer, a boolean or text");
            *config.get_mut(&name).ok_or_else(unknown)? =
                serde_json::from_value(value).map_err(wrong)?;
        }
        let config = self.instance.checked(config.into_values().collect())?;
        Ok(self.unmeasured(&config, Source::Given, machine))
    }

    /// A winner's config and whether it is stale, unless the file now rules it out.
    fn usable(&self, entry: &Entry) -> Option<(Vec<Value>, bool)> {
        let config = self.instance.parse(&entry.config).ok()?;
        let stale = self.instance.fingerprint(&config) != entry.code_hash;
        (!stale || self.instance.is_listed(&config)).then_some((config, stale))
    }

    fn unmeasured(
        &self,
        config: &[Value],
        source: Source,
        machine: Option<&Machine>,
    ) -> FileAnswer {
        FileAnswer {
            name: self.name.clone(),
            file: self.file_name().to_owned(),
            problem: self.text(),
            parameters: self.instance.parameters.clone(),
            machine: machine.map(Machine::name),
            source,
            origin: None,
            stale: false,
            config: self.instance.named(config),
            seconds: None,
        }
    }
}

/// A sentence for each way in which these answers fall short of exact.
pub fn shortcomings(answers: &[FileAnswer], winners: &Winners) -> Vec<String> {
    let mut names = IndexMap::<_, Vec<&str>>::new();
    for FileAnswer { name, machine, source, origin, stale, .. } in answers {
        let machine = machine.as_deref().unwrap_or("this target");
        let reason = match winners.lock_file() {
            _ if *stale => "the tuning file or its sources have changed".to_owned(),
            Some(path) => format!("{} has no entry for {machine}", path.display()),
            None => format!("not tuned for {machine}"),
        };
        let outcome = match (source, origin) {
            (Source::Exact, _) if *stale => "a stale config".to_owned(),
            (Source::Nearest, Some(origin)) => format!("the config of {}", origin.machine),
            (Source::Default, _) => "the default config".to_owned(),
            _ => continue,
        };
        names.entry((reason, outcome)).or_default().push(name);
    }
    let sentence = |((reason, outcome), names): ((String, String), Vec<&str>)| {
        let verb = if names.len() == 1 { "gets" } else { "get" };
        Some(format!("{reason}, so {} {verb} {outcome}", listed(&names)?))
    };
    names.into_iter().filter_map(sentence).collect()
}
