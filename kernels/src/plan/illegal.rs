//! Why a config does not suit a problem.

use std::fmt;

use crate::{ConfigError, Knob, ProblemError};

/// A config that no kernel can be made from, with the knobs to blame.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Illegal {
    reason: String,
    knobs: Vec<Knob>,
}

impl Illegal {
    pub(crate) fn new(knobs: &[Knob], reason: impl fmt::Display) -> Self {
        Self { reason: reason.to_string(), knobs: knobs.to_vec() }
    }

    /// The knobs of which one at least must change, the likeliest first.
    pub fn knobs(&self) -> &[Knob] {
        &self.knobs
    }
}

impl From<ProblemError> for Illegal {
    fn from(error: ProblemError) -> Self {
        Self::new(&[], error)
    }
}

impl From<ConfigError> for Illegal {
    fn from(error: ConfigError) -> Self {
        Self::new(&[], error)
    }
}

/// Returns an [`Illegal`] that blames some knobs, unless a condition holds.
macro_rules! require {
    ($condition:expr, [$($knob:expr),*], $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Illegal::new(&[$($knob),*], format_args!($($reason)+)));
        }
    };
}

pub(super) use require;
