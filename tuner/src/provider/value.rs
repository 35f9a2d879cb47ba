//! The value of a knob, for any provider.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

/// In JSON, it is a boolean, a number or a string.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Integer(i64),
    Flag(bool),
    Text(Cow<'static, str>),
}

/// The type of a knob's values, which its column in a report gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Integers that fit in a `u32`.
    Count,
    Integer,
    Flag,
    /// Text, or values of several kinds.
    Text,
}

impl Value {
    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(integer) = *self { Some(integer) } else { None }
    }

    pub fn kind(&self) -> Kind {
        match *self {
            Self::Integer(integer) if u32::try_from(integer).is_ok() => Kind::Count,
            Self::Integer(_) => Kind::Integer,
            Self::Flag(_) => Kind::Flag,
            Self::Text(_) => Kind::Text,
        }
    }
}

impl Kind {
    /// The narrowest kind that holds the values of both.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Count | Self::Integer, Self::Count | Self::Integer) => Self::Integer,
            _ => Self::Text,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}
