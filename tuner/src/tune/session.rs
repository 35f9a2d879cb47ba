//! What all problems of a run share, and the reasons for which a run halts.

use tilewright_results::{DatabaseError, RunId, internal::Writer};

use super::{
    clock::{Clock, Limits},
    events::Event,
};
use crate::{
    provider::{Failure, Supervisor, Trouble},
    search::StrategyKind,
};

/// How a run searches, whatever its providers.
#[derive(Clone, Copy)]
pub struct Options {
    /// How the next config is chosen.
    pub strategy: StrategyKind,
    /// Seeds the strategy.
    pub seed: u64,
    /// When the run ends.
    pub limits: Limits,
}

/// Why a run cannot go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TuneError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("{0}")]
    Provider(String),
    #[error("{0}: {1}")]
    EmptySpace(String, String),
}

/// Why a step ends early.
pub(super) enum Halt {
    Stopped,
    Failed(TuneError),
}

impl From<DatabaseError> for Halt {
    fn from(error: DatabaseError) -> Self {
        Self::Failed(error.into())
    }
}

/// For calls that run no config, in which any failure is the provider's.
impl From<Trouble> for Halt {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Stopped => Self::Stopped,
            Trouble::Broken(cause) | Trouble::Failed(Failure { detail: cause, .. }) => {
                Self::Failed(TuneError::Provider(cause))
            }
        }
    }
}

pub(super) struct Session<'a> {
    pub options: Options,
    pub database: &'a Writer,
    pub run: RunId,
    pub clock: &'a Clock<'a>,
    pub supervisor: Supervisor<'a>,
    /// How long each problem may take to go through its earlier trials.
    pub recall_seconds: f64,
    pub observe: &'a dyn Fn(Event),
}

impl Session<'_> {
    pub fn must_stop(&self) -> bool {
        (self.supervisor.must_stop)()
    }

    /// Holds while a recall that starts now may go on.
    pub fn recall_timer(&self) -> impl Fn() -> bool {
        let end = self.clock.now() + self.recall_seconds;
        move || self.clock.now() < end && !self.must_stop()
    }
}
