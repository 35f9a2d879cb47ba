//! The knobs of a tuning file, and the values that `--set` puts in place of theirs.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use toml::Value as Toml;

use crate::provider::Value;

const VALUE_LIMIT: usize = 4096;

/// Keeps a config within a line of a lock file.
const TEXT_LIMIT: usize = 4096;

/// For some knobs, by name, the values to search in place of the file's.
pub type Overrides = BTreeMap<String, Vec<Value>>;

pub(super) struct Knob {
    pub name: String,
    pub line: usize,
    /// At least one, in the order of the file.
    pub values: IndexSet<Value>,
    pub default: Value,
}

impl Knob {
    /// From a list of values, or a single one.
    pub fn new(name: String, line: usize, entry: Toml) -> Result<Self, String> {
        let list = if let Toml::Array(list) = entry { list } else { vec![entry] };
        if list.len() > VALUE_LIMIT {
            return Err(format!("{name} has more than {VALUE_LIMIT} values"));
        }
        let values = list.into_iter().map(|toml| value(&name, toml));
        let values = values.collect::<Result<IndexSet<_>, _>>()?;
        let empty = || format!("{name} has no values, so the space is empty");
        Ok(Self { default: values.first().ok_or_else(empty)?.clone(), name, line, values })
    }

    pub fn set_default(&mut self, entry: Toml) -> Result<(), String> {
        let default = value(&self.name, entry)?;
        if !self.values.contains(&default) {
            let shown = serde_json::json!(default);
            return Err(format!("the default {shown} is none of the values of {}", self.name));
        }
        self.default = default;
        Ok(())
    }

    /// Whether a value may reach a command or a template. A database may be someone else's, so
    /// text must be the file's own. A knob that has integers takes any.
    pub fn admits(&self, value: &Value) -> bool {
        let is_integer = |value: &Value| value.integer().is_some();
        self.values.contains(value) || is_integer(value) && self.values.iter().any(is_integer)
    }

    /// Reads `V[,V]` from the command line. A listed value may itself hold commas.
    pub fn parse_list(&self, list: &str) -> Result<Vec<Value>, String> {
        let listed = |word: &str| self.values.iter().find(|it| it.to_string() == word).cloned();
        let parse = |word: &str| {
            let value = listed(word).or_else(|| listed(word.trim()));
            let value = value.or_else(|| word.trim().parse().ok().map(Value::Integer));
            value.filter(|value| self.admits(value)).ok_or_else(|| {
                format!("{word:?} is none of the values of {}; add it to the file", self.name)
            })
        };
        match listed(list) {
            Some(value) => Ok(vec![value]),
            None if list.split(',').count() > VALUE_LIMIT => {
                Err(format!("{} may have at most {VALUE_LIMIT} values", self.name))
            }
            None => list.split(',').map(parse).collect(),
        }
    }
}

fn value(knob: &str, toml: Toml) -> Result<Value, String> {
    match toml {
        Toml::Integer(integer) => Ok(Value::Integer(integer)),
        Toml::Boolean(flag) => Ok(Value::Flag(flag)),
        Toml::String(text) if text.len() > TEXT_LIMIT || text.contains('\0') => {
            Err(format!("a value of {knob} has a NUL character, or more than {TEXT_LIMIT} bytes"))
        }
        Toml::String(text) => Ok(Value::Text(text.into())),
        Toml::Float(number) => Err(format!(
            "{knob} takes integers, booleans or text, so write {number:?} as \"{number:?}\""
        )),
        other => {
            Err(format!("{knob} takes integers, booleans or text, but no {}", other.type_str()))
        }
    }
}
