//! The half of a provider that builds, checks and times candidates.
//!
//! No config is timed before it has passed a check. A candidate may be wrong, crash or hang, and
//! that must cost one [`Failure`], never the run.

use tilewright_results::internal::Status;

use crate::race::{Heat, Rounds};

/// Measures the configs of one problem. With a `bucket`, it times only that bucket's sizes.
pub trait Runner {
    /// A candidate's time over its rival's, if a small slice of the problem shows that it is far
    /// slower. It then needs no screening.
    fn rule_out(
        &mut self,
        _candidate: &str,
        _rival: &str,
        _bucket: Option<usize>,
    ) -> Result<Option<f64>, Trouble> {
        Ok(None)
    }

    /// Builds and checks a candidate, then times it for as long as it might win. It is contender
    /// 0, and the rival, which has been screened before, is contender 1.
    fn screen(
        &mut self,
        candidate: &str,
        rival: Option<&str>,
        bucket: Option<usize>,
    ) -> Result<Rounds, Trouble>;

    /// Makes any further checks that are too costly for every candidate, before one is promoted.
    fn verify(&mut self, config: &str) -> Result<(), Trouble>;

    /// Times configs that have been screened.
    fn race(
        &mut self,
        field: &[&str],
        bucket: Option<usize>,
        heat: Heat,
    ) -> Result<Rounds, Trouble>;

    /// About how much wall time one contender's turn in a round takes.
    fn sample_seconds(&self) -> f64;

    /// About how long it takes to move the operands for a heat.
    fn heat_seconds(&self) -> f64 {
        0.0
    }

    /// The seconds that a call is likely to lose in a user's program, but not in a race. They count
    /// when a champion is chosen, and are in no reported time.
    fn handicap(&self, _config: &str) -> f64 {
        0.0
    }

    /// The least rounds and seconds that settle a duel.
    fn duel_length(&self) -> (usize, f64);

    /// Whether it owns the operands, and so honours a heat's alignment and limits.
    fn owns_operands(&self) -> bool {
        false
    }

    /// The name of a library that computes the same problem, and runs in the heats that ask for it.
    fn library(&self) -> Option<&str> {
        None
    }

    /// Looks at the machine's state. It is called every few seconds.
    fn probe(&mut self) -> Result<(), Trouble> {
        Ok(())
    }

    /// Only these configs will be raced again, so what was built for others may go.
    fn keep_only(&mut self, _configs: &[&str]) {}
}

/// The run, as a runner sees it.
#[derive(Clone, Copy)]
pub struct Supervisor<'a> {
    /// Once this holds, any wait must end soon with [`Trouble::Stopped`].
    pub must_stop: &'a dyn Fn() -> bool,
    /// Hears of what makes times less certain.
    pub warn: &'a dyn Fn(Disturbance),
}

/// Something that makes times less certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// Something else is using the machine.
    Busy,
    /// Other tuners left too few cores free.
    SharedCores,
    /// A problem's first config reports no time of its own, so it is timed from outside.
    WallClock,
    /// Some of a problem's configs report their own time, and others are timed from outside.
    MixedClocks,
}

/// Why a runner gave no times.
#[derive(Debug)]
pub enum Trouble {
    /// A config is at fault. This is a result like any other.
    Failed(Failure),
    /// The run ended first.
    Stopped,
    /// The runner cannot work, for this reason.
    Broken(String),
}

/// How a config failed.
#[derive(Clone, Debug)]
pub struct Failure {
    pub status: Status,
    /// For people.
    pub detail: String,
    /// The config, if the runner can tell which of a race's it was.
    pub culprit: Option<String>,
}

impl Failure {
    pub fn new(status: Status, detail: String) -> Self {
        Self { status, detail, culprit: None }
    }
}

impl Trouble {
    /// Names the config that is at fault, if one is.
    pub fn blaming(self, config: &str) -> Self {
        match self {
            Self::Failed(failure) => Failure { culprit: Some(config.into()), ..failure }.into(),
            other => other,
        }
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
