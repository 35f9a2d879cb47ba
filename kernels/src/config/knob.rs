//! Knobs by name, for the code that treats them all alike: spaces, parsers and reports.

use std::{fmt, str::FromStr};

use serde::Serialize;

use super::{Config, ConfigError, KNOBS, Knob, knob_named};
use crate::UnknownName;

/// The value of a knob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// A size or a count.
    Number(u32),
    /// A switch.
    Flag(bool),
    /// One of several named choices.
    Name(&'static str),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

/// Which values a knob takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KnobKind {
    /// [`Value::Number`].
    Number,
    /// [`Value::Flag`].
    Flag,
    /// [`Value::Name`], one of these.
    Name(&'static [&'static str]),
}

/// The type of a field of [`Config`].
pub(super) trait KnobType: Into<Value> {
    const KIND: KnobKind;

    fn from_value(value: Value) -> Option<Self>;
}

impl KnobType for u32 {
    const KIND: KnobKind = KnobKind::Number;

    fn from_value(value: Value) -> Option<Self> {
        if let Value::Number(number) = value { Some(number) } else { None }
    }
}

impl KnobType for bool {
    const KIND: KnobKind = KnobKind::Flag;

    fn from_value(value: Value) -> Option<Self> {
        if let Value::Flag(flag) = value { Some(flag) } else { None }
    }
}

/// A knob's row in the table that `knobs!` builds, which is indexed by the [`Knob`].
pub(super) struct Field {
    pub knob: Knob,
    pub name: &'static str,
    pub kind: KnobKind,
    pub get: fn(&Config) -> Value,
    pub set: fn(&mut Config, Value) -> Option<()>,
}

impl Knob {
    /// Those that decide how a constant B is packed. The ones that matter most come last.
    #[doc(hidden)]
    pub const WEIGHT_LAYOUT: [Self; 9] = [
        Self::OuterB,
        Self::SwizzleB,
        Self::TileK,
        Self::Vectorize,
        Self::Nibbles,
        Self::PanelN,
        Self::GroupScales,
        Self::Hoist,
        Self::Winograd,
    ];

    /// Every knob, in order.
    pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
        KNOBS.iter().map(|field| field.knob)
    }

    /// The key in a config's JSON.
    pub fn name(self) -> &'static str {
        KNOBS[self as usize].name
    }

    /// Which values it takes.
    pub fn kind(self) -> KnobKind {
        KNOBS[self as usize].kind
    }

    /// Whether it is the size of a cache block, where 0 stands for the largest of all.
    #[doc(hidden)]
    pub fn is_block(self) -> bool {
        matches!(self, Self::BlockM | Self::BlockN | Self::BlockK)
    }

    /// Whether it cuts a call into parts, which only threads have a use for.
    #[doc(hidden)]
    pub fn is_parts(self) -> bool {
        matches!(self, Self::PartsBatch | Self::PartsM | Self::PartsN)
    }

    /// Its value in a config.
    pub fn get(self, config: &Config) -> Value {
        (KNOBS[self as usize].get)(config)
    }

    /// Changes its value in a config.
    pub fn set(self, config: &mut Config, value: Value) -> Result<(), ConfigError> {
        (KNOBS[self as usize].set)(config, value).ok_or_else(|| self.bad_value(&value.to_string()))
    }

    /// Gives it the value that it has in another config.
    pub(crate) fn copy(self, from: &Config, to: &mut Config) {
        (KNOBS[self as usize].set)(to, self.get(from));
    }

    /// Reads one of its values, in any letter case.
    pub fn parse(self, text: &str) -> Result<Value, ConfigError> {
        let word = text.trim();
        let is_word = |name: &&str| name.eq_ignore_ascii_case(word);
        let value = match self.kind() {
            KnobKind::Number => word.parse().ok().map(Value::Number),
            KnobKind::Flag if word == "0" || word == "1" => Some(Value::Flag(word == "1")),
            KnobKind::Flag => word.to_lowercase().parse().ok().map(Value::Flag),
            KnobKind::Name(names) => names.iter().copied().find(is_word).map(Value::Name),
        };
        value.ok_or_else(|| self.bad_value(text))
    }

    fn bad_value(self, found: &str) -> ConfigError {
        let unknown = |known: &[&str]| {
            UnknownName::new(&format!("{} value", self.name()), found, known).into()
        };
        match self.kind() {
            KnobKind::Number => ConfigError::NotANumber { knob: self, found: found.to_owned() },
            KnobKind::Flag => unknown(&["false", "true"]),
            KnobKind::Name(names) => unknown(names),
        }
    }
}

impl fmt::Display for Knob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl FromStr for Knob {
    type Err = ConfigError;

    fn from_str(name: &str) -> Result<Self, ConfigError> {
        let knob = knob_named(name).or_else(|| knob_named(&name.trim().to_ascii_lowercase()));
        knob.ok_or_else(|| UnknownName::new("knob", name, Self::all()).into())
    }
}
