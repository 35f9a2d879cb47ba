//! Times from interleaved rounds, and what can be concluded from them.

use serde::{Deserialize, Serialize};

use super::statistics::{Sample, geometric_mean};

/// The mean of a quiet machine's times is within this factor of their lower quartile.
const QUIET_SPREAD: f64 = 1.3;

/// By how many standard deviations of a coin's tosses a contender must lead in rounds won.
const LEAD: f64 = 1.2;

/// How many of these rounds a contender must win for its lead to count: a sign test.
pub fn rounds_to_win(rounds: usize) -> usize {
    ((rounds as f64 + LEAD * (rounds as f64).sqrt()) / 2.0).ceil() as usize
}

/// Seconds for one call, by round, contender and size.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rounds(pub Vec<Vec<Vec<f64>>>);

impl Rounds {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn sizes(&self) -> usize {
        self.0.first().map_or(0, |round| round[0].len())
    }

    /// At each size, one contender's time over another's: the median over the rounds, in each of
    /// which both met the same machine.
    pub fn ratios(&self, contender: usize, other: usize) -> Vec<f64> {
        let at_size = |size: usize| {
            let ratios = self.0.iter().map(|round| round[contender][size] / round[other][size]);
            Sample::from_iter(ratios).median()
        };
        (0..self.sizes()).map(at_size).collect()
    }

    /// The geometric mean of those.
    pub fn ratio(&self, contender: usize, other: usize) -> f64 {
        geometric_mean(self.ratios(contender, other))
    }

    /// The number of rounds in which a contender was faster than another.
    pub fn won(&self, contender: usize, other: usize) -> usize {
        let total = |times: &[f64]| times.iter().map(|time| time.ln()).sum::<f64>();
        let won = self.0.iter().filter(|round| total(&round[contender]) < total(&round[other]));
        won.count()
    }

    /// Whether a contender is faster than another by more than luck would explain.
    pub fn clearly_beats(&self, contender: usize, other: usize) -> bool {
        self.won(contender, other) >= rounds_to_win(self.count())
            && self.ratio(contender, other) < 1.0
    }

    /// A contender's median time at the last size.
    pub fn seconds(&self, contender: usize) -> f64 {
        self.times(contender).median()
    }

    /// A contender's shortest time at the last size.
    pub fn least(&self, contender: usize) -> f64 {
        self.times(contender).quantile(0.0)
    }

    /// Whether something else seems to have had the core for much of the time.
    pub fn is_disturbed(&self) -> bool {
        let times = self.times(0);
        times.mean() > QUIET_SPREAD * times.quantile(0.25)
    }

    fn times(&self, contender: usize) -> Sample {
        self.0.iter().filter_map(|round| round[contender].last().copied()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds(times: impl IntoIterator<Item = [f64; 2]>) -> Rounds {
        Rounds(times.into_iter().map(|pair| pair.map(|time| vec![time]).into()).collect())
    }

    #[test]
    fn drift_and_one_outlier_leave_the_ratio_alone() {
        let drifting = rounds([[1.0, 2.0], [2.0, 4.0], [9.0, 3.0], [4.0, 8.0], [1.5, 3.0]]);
        assert_eq!((drifting.ratio(0, 1), drifting.won(0, 1)), (0.5, 4));
    }

    #[test]
    fn long_interruptions_count_as_a_disturbance() {
        let every_tenth =
            |slow| rounds((0..50).map(|i| [if i % 10 == 0 { slow } else { 1.0 }, 1.0]));
        assert!(every_tenth(10.0).is_disturbed() && !every_tenth(1.5).is_disturbed());
    }
}
