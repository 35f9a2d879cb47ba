//! A user's limits on the values of one knob: a [`Setting`] replaces those that the generator
//! derives, and a [`Narrowing`] filters them.
//!
//! A narrowing always keeps the starting config's value, so it cannot empty a list.

use std::{fmt, str::FromStr};

use tilewright_kernels::{ConfigError, Knob, KnobKind, Value};

/// Enough for every block of up to 4,096 in steps of 16.
pub(super) const VALUE_LIMIT: usize = 256;

/// `KNOB=V[,V]`: these values in place of the derived ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub(super) knob: Knob,
    /// At least one.
    pub(super) values: Vec<Value>,
}

/// Why a text is not a [`Setting`].
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum SettingError {
    #[error("expected KNOB=VALUE or KNOB=VALUE,VALUE, such as tile_m=4,6")]
    Form,
    #[error("a knob may have at most {VALUE_LIMIT} values")]
    TooMany,
    #[error(transparent)]
    Config(#[from] ConfigError),
}

impl From<(Knob, Value)> for Setting {
    fn from((knob, value): (Knob, Value)) -> Self {
        Self { knob, values: vec![value] }
    }
}

impl FromStr for Setting {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let (name, values) = text.split_once('=').ok_or(SettingError::Form)?;
        if values.trim().is_empty() || values.contains('=') {
            return Err(SettingError::Form);
        } else if values.split(',').count() > VALUE_LIMIT {
            return Err(SettingError::TooMany);
        }
        let knob: Knob = name.parse()?;
        let values = values.split(',').map(|value| knob.parse(value)).collect::<Result<_, _>>()?;
        Ok(Self { knob, values })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<String> = self.values.iter().map(Value::to_string).collect();
        write!(f, "{}={}", self.knob, values.join(","))
    }
}

/// Conditions that a derived value must meet, unless it is the starting config's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Narrowing {
    pub only: Option<Vec<Value>>,
    pub min: Option<u32>,
    pub max: Option<u32>,
    /// The greatest distance from the starting config's value, in positions of the sorted list.
    pub near: Option<usize>,
}

impl Narrowing {
    /// The values that stay, in order. `start` is among them.
    pub fn apply(&self, knob: Knob, mut derived: Vec<Value>, start: Value) -> Vec<Value> {
        derived.push(start);
        let values = in_order(knob, derived);
        let start_index = values.iter().take_while(|&&value| value != start).count();
        let stays = |&(index, value): &(usize, Value)| {
            index == start_index
                || (self.admits(value)
                    && self.near.is_none_or(|near| index.abs_diff(start_index) <= near))
        };
        values.into_iter().enumerate().filter(stays).map(|(_, value)| value).collect()
    }

    fn admits(&self, value: Value) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&value))
            && self.min.is_none_or(|min| value >= Value::Number(min))
            && self.max.is_none_or(|max| value <= Value::Number(max))
    }
}

/// Sorts and deduplicates, so that similar values are adjacent. A cache block of 0 means no
/// blocking, and so sorts last.
pub(super) fn in_order(knob: Knob, mut values: Vec<Value>) -> Vec<Value> {
    let is_block = knob.is_block();
    values.sort_by_key(|&value| match (knob.kind(), value) {
        (KnobKind::Name(names), Value::Name(name)) => {
            (names.iter().position(|&n| n == name), value)
        }
        (_, Value::Number(0)) if is_block => (None, Value::Number(u32::MAX)),
        _ => (None, value),
    });
    values.dedup();
    values
}
