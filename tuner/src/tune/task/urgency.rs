//! Whether a task goes on, and how much its next trial is worth.

use super::Task;

/// Within this share of its limit, a problem has nothing left to find.
const NEAR_LIMIT: f64 = 0.99;

/// This many trials without an improvement halve the gain that is likely.
const PATIENCE_TRIALS: f64 = 150.0;

impl Task<'_> {
    pub fn is_open(&self) -> bool {
        match self.session.options.limits.trials {
            _ if self.searches.is_used_up || self.is_environment_broken => false,
            Some(limit) => self.standing.trials < limit,
            None => !self.is_at_limit(),
        }
    }

    /// A kernel may read faster than the loop that measures the bandwidth. So a limit set by memory
    /// counts only after many trials without a gain.
    fn is_at_limit(&self) -> bool {
        let measured = self.job.work.zip(self.contest.winner());
        let is_doubtful = measured.and_then(|(work, it)| work.is_bound_by_memory(it)) == Some(true)
            && self.fruitless_trials() < PATIENCE_TRIALS;
        self.share_of_limit() * self.contest.limit_margin() >= NEAR_LIMIT && !is_doubtful
    }

    /// 0 if no limit is known.
    fn share_of_limit(&self) -> f64 {
        let work = self.job.work.filter(|work| !work.is_range);
        work.and_then(|work| work.share_of_limit(self.contest.winner()?)).unwrap_or(0.0)
    }

    fn fruitless_trials(&self) -> f64 {
        (self.standing.trials - self.last_gain) as f64
    }

    /// Its due share of the time over what it has had. The share grows with weight x run time x
    /// likely gain, but by a root, since each further trial finds less than the one before.
    pub fn urgency(&self) -> f64 {
        let timed = self.contest.winner().map(|champion| champion.timing.seconds);
        let stake = self.job.weight * timed.unwrap_or_else(|| self.contest.runner.sample_seconds());
        let gain = (1.0 - self.share_of_limit()).clamp(0.02, 0.5)
            / (1.0 + self.fruitless_trials() / PATIENCE_TRIALS);
        stake.powf(0.25) * gain.sqrt() / (self.seconds + 1e-3)
    }
}
