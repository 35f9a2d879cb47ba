//! How much a task's next trial is worth.

use tilewright_results::internal::Winner;

use super::Task;
use crate::tune::Limits;

/// Within this share of its limit, a problem has nothing left to find.
const NEAR_LIMIT: f64 = 0.99;

/// So many trials without an improvement halve the gain that is likely.
const PATIENCE_TRIALS: f64 = 150.0;

impl Task {
    pub fn is_open(&self, limits: Limits) -> bool {
        match limits.trials {
            _ if self.fronts.are_used_up() => false,
            Some(limit) => self.standing.trials < limit,
            None => !self.is_at_limit(),
        }
    }

    /// A kernel may read faster than the loop that measures memory, so that limit needs some doubt.
    fn is_at_limit(&self) -> bool {
        let reads_most = |it: &Winner| it.is_bound_by_memory(&self.key.problem) == Some(true);
        let is_doubtful = self.contest.champion.as_ref().is_some_and(reads_most)
            && self.fruitless_trials() < PATIENCE_TRIALS;
        self.share_of_limit() >= NEAR_LIMIT && !is_doubtful
    }

    fn share_of_limit(&self) -> f64 {
        let share = |it: &Winner| Some(it.limit_seconds(&self.key.problem)? / it.timing.seconds);
        // The limit says nothing of a range's small sizes.
        let is_static = self.contest.setup.sizes.len() == 1;
        self.contest.champion.as_ref().filter(|_| is_static).and_then(share).unwrap_or(0.0)
    }

    fn fruitless_trials(&self) -> f64 {
        (self.standing.trials - self.last_gain) as f64
    }

    /// Its due share of the time over what it has had. The share grows with weight x run time x
    /// likely gain, but by a root, since each further trial finds less than the one before.
    pub fn urgency(&self) -> f64 {
        let stake = self.standing.item.weight * self.contest.expected_seconds();
        let gain = (1.0 - self.share_of_limit()).clamp(0.02, 0.5)
            / (1.0 + self.fruitless_trials() / PATIENCE_TRIALS);
        stake.powf(0.25) * gain.sqrt() / (self.seconds + 1e-3)
    }
}
