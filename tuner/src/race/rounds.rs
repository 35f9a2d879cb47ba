//! Times from interleaved rounds, and what can be concluded from them.

use serde::{Deserialize, Serialize};

/// The mean of a quiet machine's times is within this factor of their lower quartile.
const QUIET_SPREAD: f64 = 1.3;

/// By how many standard deviations of a coin's tosses a contender must lead in rounds won.
const LEAD: f64 = 1.2;

/// How many of so many rounds a contender must win for its lead to count: a sign test.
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

    /// One contender's time over another's: the median over the rounds, in each of which both
    /// met the same machine, and the geometric mean over the sizes.
    pub fn ratio(&self, contender: usize, other: usize) -> f64 {
        let sizes = self.0.first().map_or(0, |round| round[contender].len());
        let at_size = |size: usize| {
            let ratios = self.0.iter().map(|round| round[contender][size] / round[other][size]);
            median(&sorted(ratios)).ln()
        };
        ((0..sizes).map(at_size).sum::<f64>() / sizes as f64).exp()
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
        median(&self.times(contender))
    }

    /// The order statistics between which that median lies with about 95% confidence.
    pub fn interval(&self, contender: usize) -> (f64, f64) {
        let (times, count) = (self.times(contender), self.count() as f64);
        let outside = (count / 2.0 - 0.98 * count.sqrt()).max(0.0) as usize;
        (times[outside], times[times.len() - 1 - outside])
    }

    /// A contender's shortest time at the last size.
    pub fn least(&self, contender: usize) -> f64 {
        self.times(contender)[0]
    }

    /// Whether something else seems to have had the core for much of the time.
    pub fn is_disturbed(&self) -> bool {
        let times = self.times(0);
        times.iter().sum::<f64>() / times.len() as f64 > QUIET_SPREAD * times[times.len() / 4]
    }

    fn times(&self, contender: usize) -> Vec<f64> {
        sorted(self.0.iter().filter_map(|round| round[contender].last().copied()))
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> f64 {
    sorted[sorted.len() / 2].midpoint(sorted[(sorted.len() - 1) / 2])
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
    fn the_interval_of_a_hundred_times_is_the_textbook_one() {
        let times = rounds((1..=100).map(|time| [f64::from(time), 1.0]));
        assert_eq!((times.seconds(0), times.interval(0)), (50.5, (41.0, 60.0)));
    }

    #[test]
    fn long_interruptions_count_as_a_disturbance() {
        let every_tenth =
            |slow| rounds((0..50).map(|i| [if i % 10 == 0 { slow } else { 1.0 }, 1.0]));
        assert!(every_tenth(10.0).is_disturbed() && !every_tenth(1.5).is_disturbed());
    }
}
