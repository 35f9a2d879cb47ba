//! A tuning file with one problem's parameters: enough to judge, name and render any config.
//!
//! Here a config is a slice with a value for each knob, in the order of the file.

use std::{collections::BTreeMap, rc::Rc};

use indexmap::IndexMap;
use minijinja::value::{Serde, Value as Context};
use serde_json::{Value as Json, json};
use tilewright_results::internal::UnknownName;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    command::FOLDER,
    constraint::{self, Constraint},
    definition::Definition,
    error::Mistake,
    knob::Knob,
};
use crate::provider::Value;

pub(super) type Parameters = IndexMap<String, Json>;

pub(super) struct Instance {
    pub file: Rc<Definition>,
    pub parameters: Parameters,
}

impl Instance {
    /// What the problem is stored under, such as `sgemm m=64 n=192`. The order of the parameters
    /// does not count. It never starts with a digit, as a matrix product does.
    pub fn text(&self) -> String {
        let name = &self.file.name;
        let is_plain = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let name = if is_plain { name.clone() } else { json!(name).to_string() };
        let parameters = BTreeMap::from_iter(&self.parameters).into_iter();
        parameters.fold(name, |text, (name, value)| format!("{text} {name}={value}"))
    }

    /// Refuses a placeholder or a constraint that mentions what this problem does not have.
    pub fn check_names(&self, problem: &str) -> Result<(), Mistake> {
        let words = self.file.commands().flat_map(|command| &command.words);
        let words = words.map(|word| ("placeholder", word.line, &word.names, Some(FOLDER)));
        let constraints = self.file.constraints.iter().map(|it| ("name", it.line, &it.names, None));
        for (kind, line, names, extra) in words.chain(constraints) {
            let knobs = self.file.knobs.iter().map(|knob| knob.name.as_str());
            let known = knobs.chain(self.parameters.keys().map(String::as_str)).chain(extra);
            let is_unknown = |name: &&String| {
                known.clone().all(|it| it != *name) && !constraint::is_built_in(name)
            };
            if let Some(name) = names.iter().find(is_unknown) {
                let unknown = UnknownName::new(kind, name, known);
                return Err(Mistake::at(line, format!("for the problem {problem}: {unknown}")));
            }
        }
        Ok(())
    }

    /// What placeholders and constraints see.
    pub fn context(&self, config: &[Value], folder: Option<&str>) -> Context {
        let knobs = self.names().zip(config.iter().map(|value| Context::from(Serde(value))));
        let parameters = self.parameters.iter().map(|(name, it)| (&**name, Serde(it).into()));
        let folder = folder.map(|folder| (FOLDER, folder.into()));
        Context::from_pairs(knobs.chain(parameters).chain(folder))
    }

    /// Among the file's first `count` constraints, the first that the config breaks.
    pub fn broken_constraint(&self, config: &[Value], count: usize) -> Option<&Constraint> {
        let constraints = Some(&self.file.constraints[..count]).filter(|it| !it.is_empty())?;
        let context = self.context(config, None);
        constraints.iter().find(|constraint| !constraint.holds(&context))
    }

    /// The config, if its knobs admit their values and it keeps every constraint.
    pub fn checked(&self, config: Vec<Value>) -> Result<Vec<Value>, String> {
        let mut pairs = self.file.knobs.iter().zip(&config);
        if let Some((knob, value)) = pairs.find(|(knob, value)| !knob.admits(value)) {
            return Err(format!("{} is none of the values of {}", json!(value), knob.name));
        }
        match self.broken_constraint(&config, self.file.constraints.len()) {
            Some(constraint) => Err(format!("the config breaks {:?}", constraint.text)),
            None => Ok(config),
        }
    }

    /// A config from its stored text, legal or not. The file may have been edited since: a knob
    /// that is new has its default value, and one that is gone is dropped.
    pub fn read(&self, text: &str) -> Result<Vec<Value>, String> {
        let mut stored: BTreeMap<String, Value> =
            serde_json::from_str(text).map_err(|_| "expected a JSON object of knobs and values")?;
        let value = |knob: &Knob| stored.remove(&knob.name).unwrap_or_else(|| knob.default.clone());
        Ok(self.file.knobs.iter().map(value).collect())
    }

    /// The same, if it is legal.
    pub fn parse(&self, text: &str) -> Result<Vec<Value>, String> {
        self.checked(self.read(text)?)
    }

    /// The config as it is stored. The order of the knobs does not count.
    pub fn config_text(&self, config: &[Value]) -> String {
        json!(BTreeMap::from_iter(self.names().zip(config))).to_string()
    }

    pub fn named(&self, config: &[Value]) -> IndexMap<String, Value> {
        self.names().map(str::to_owned).zip(config.iter().cloned()).collect()
    }

    /// Whether the file lists each of its values. Only `--set` and `--config` bring others.
    pub fn is_listed(&self, config: &[Value]) -> bool {
        self.file.knobs.iter().zip(config).all(|(knob, value)| knob.values.contains(value))
    }

    /// Taking a value out of the file changes this too, so a winner that has it becomes stale.
    pub fn fingerprint(&self, config: &[Value]) -> u64 {
        let all = json!([self.file.hash, self.config_text(config), self.is_listed(config)]);
        xxh3_64(all.to_string().as_bytes()).max(1)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.file.knobs.iter().map(|knob| knob.name.as_str())
    }
}
