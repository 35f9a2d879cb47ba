//! When a task races its best configs again: in playoffs, which choose among them, and in
//! refreshes, which spread the winner's figures over the run.

use super::Task;
use crate::{
    provider::Trouble,
    tune::{clock::LONGEST_PLAYOFF, session::Halt},
};

/// Each time that a problem's search has grown by this factor, a playoff may have this share of the
/// time since the last. So a run that is stopped has had one not long before.
const PLAYOFF_GROWTH: f64 = 1.5;
const PLAYOFF_SHARE: f64 = 0.03;

/// The same for a refresh. The heats that count then span most of a long run.
const REFRESH_GROWTH: f64 = 1.03;
const REFRESH_SHARE: f64 = 0.02;

/// The refreshes at the end of a run, and the most for a winner whose figure is still vague.
const FINAL_REFRESHES: usize = 16;
const MOST_FINAL_REFRESHES: usize = 64;

impl Task<'_> {
    pub(super) fn race_if_due(&mut self) -> Result<(), Halt> {
        let (clock, least) = (self.session.clock, self.least_playoff_seconds());
        let allowed = PLAYOFF_SHARE * (self.seconds - self.last_playoff);
        if self.seconds > PLAYOFF_GROWTH * self.last_playoff
            && allowed > least
            && clock.has_time_for_playoff(allowed)
        {
            self.last_playoff = self.seconds;
            self.play_off(allowed.min(LONGEST_PLAYOFF * least))?;
        } else if self.seconds > REFRESH_GROWTH * self.last_refresh
            && REFRESH_SHARE * (self.seconds - self.last_refresh) > self.refresh_seconds()
        {
            self.last_refresh = self.seconds;
            self.refresh()?;
        }
        Ok(())
    }

    pub fn least_playoff_seconds(&self) -> f64 {
        self.contest.least_playoff_seconds()
    }

    pub fn refresh_seconds(&self) -> f64 {
        self.contest.refresh_seconds()
    }

    pub fn final_refreshes(&self) -> usize {
        if self.contest.wants_heats() { MOST_FINAL_REFRESHES } else { FINAL_REFRESHES }
    }

    /// Tells the best configs apart in about this time.
    pub fn play_off(&mut self, seconds: f64) -> Result<(), Halt> {
        let outcome = self.contest.play_off(seconds);
        self.store(outcome)
    }

    /// Adds a heat to the winner's figures.
    pub fn refresh(&mut self) -> Result<(), Halt> {
        let outcome = self.contest.refresh();
        self.store(outcome)
    }

    /// What a race has found is kept, even if it was cut short.
    fn store(&mut self, outcome: Result<(), Trouble>) -> Result<(), Halt> {
        self.record_withdrawals()?;
        self.publish()?;
        Ok(outcome?)
    }
}
