//! When a run ends, and how much of it the final playoffs get.
//!
//! Scheduling reads the time only from a [`Clock`], so that tests can run a night in a moment.

use std::time::Duration;

/// The share of a budget that the final playoffs get, unless they need more.
const PLAYOFF_SHARE: f64 = 0.1;

/// However much they need, the search keeps the rest.
const MOST_PLAYOFF_SHARE: f64 = 0.3;

/// A playoff gains little from running longer than this multiple of its shortest length.
pub(super) const LONGEST_PLAYOFF: f64 = 500.0;

/// The multiple after a search that ended early, in a run with a budget and in one without.
const SHORT_PLAYOFF: f64 = 8.0;
const UNBUDGETED_PLAYOFF: f64 = 1.1;

/// The most of a budget that goes into recalling earlier trials, and the time for that without one.
const RECALL_SHARE: f64 = 0.1;
const RECALL_SECONDS: f64 = 5.0;

/// No further stored winner is timed again once this share of a budget would be gone.
const RETIMING_SHARE: f64 = 0.4;

/// How far work in flight may run past the budget.
const OVERTIME_SECONDS: f64 = 1.0;

/// A run ends at the first of these. With neither, it ends when every space is used up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// Wall time for all of it, the final playoffs included.
    pub budget: Option<Duration>,
    /// New trials for each problem.
    pub trials: Option<u64>,
}

pub(super) struct Clock<'a> {
    /// Seconds since the run began.
    elapsed: &'a dyn Fn() -> f64,
    limits: Limits,
}

impl<'a> Clock<'a> {
    pub fn new(elapsed: &'a dyn Fn() -> f64, limits: Limits) -> Self {
        Self { elapsed, limits }
    }

    /// Seconds since the run began.
    pub fn now(&self) -> f64 {
        (self.elapsed)()
    }

    fn budget(&self) -> f64 {
        self.limits.budget.map_or(f64::INFINITY, |budget| budget.as_secs_f64())
    }

    pub fn seconds_left(&self) -> f64 {
        self.budget() - self.now()
    }

    pub fn is_overdue(&self) -> bool {
        self.seconds_left() < -OVERTIME_SECONDS
    }

    /// How far the search of a problem with this many trials has come, from 0 to 1.
    pub fn progress(&self, trials: u64) -> f64 {
        let by_trials = self.limits.trials.map_or(0.0, |limit| trials as f64 / limit as f64);
        by_trials.max(self.now() / self.budget())
    }

    /// The time that each problem has for recalling its earlier trials.
    pub fn recall_seconds(&self, problems: usize) -> f64 {
        let share = RECALL_SHARE * self.budget() / problems.max(1) as f64;
        if self.limits.budget.is_some() { share } else { RECALL_SECONDS }
    }

    /// Whether there is time to spend this long on timing a stored winner again.
    pub fn may_retime(&self, seconds: f64) -> bool {
        self.now() + seconds < RETIMING_SHARE * self.budget()
    }

    /// The time to keep for final playoffs that need `least` in all.
    pub fn playoff_reserve(&self, least: f64) -> f64 {
        let wanted = (PLAYOFF_SHARE * self.budget()).clamp(least, LONGEST_PLAYOFF * least);
        wanted.min(MOST_PLAYOFF_SHARE * self.budget())
    }

    /// Whether a playoff of this length would end well before the final ones begin.
    pub fn has_time_for_playoff(&self, seconds: f64) -> bool {
        self.now() + seconds < (1.0 - MOST_PLAYOFF_SHARE) * self.budget()
    }

    /// The final playoffs' share of a budgeted run whose search ends now.
    pub fn earned_seconds(&self) -> f64 {
        self.limits.budget.map_or(0.0, |_| self.now() * PLAYOFF_SHARE / (1.0 - PLAYOFF_SHARE))
    }

    /// The most multiples of their least length that the final playoffs should take, if they begin
    /// now and need `least` in all.
    pub fn playoff_stretch(&self, least: f64) -> f64 {
        match self.limits.budget {
            Some(_) => (self.earned_seconds() / least).clamp(SHORT_PLAYOFF, LONGEST_PLAYOFF),
            None => UNBUDGETED_PLAYOFF,
        }
    }
}
