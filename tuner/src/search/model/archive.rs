//! The trials that the Gaussian process is fitted to.
//!
//! A fit takes cubic time in their number, so the training set is a subset of bounded size. It
//! always includes the best trial. Costs become scores in (0, 1], of which higher is better.

use indexmap::IndexMap;
use tilewright_spaces::space::Point;

use crate::search::Outcome;

/// The training set takes the latest trials, the best, and others spread evenly over the ranks.
const LATEST: usize = 32;
const BEST: usize = 48;
const OTHERS: usize = 48;

/// The archive is thinned by the same rule, to this multiple of the training set's size.
const ARCHIVE_SCALE: usize = 4;

/// Points, the best first, and their scores.
pub(super) struct TrainingSet {
    pub points: Vec<Point>,
    pub scores: Vec<f64>,
}

/// Trials and their costs, which are infinite for failures. The latest come last.
#[derive(Default)]
pub(super) struct Archive(IndexMap<Point, f64>);

impl Archive {
    pub fn add(&mut self, point: Point, outcome: Outcome) {
        self.0.insert(point, outcome.cost().unwrap_or(f64::INFINITY));
        if self.0.len() > 2 * ARCHIVE_SCALE * (LATEST + BEST + OTHERS) {
            let kept = self.select(ARCHIVE_SCALE).into_iter();
            self.0 = kept.map(|(point, cost)| (point.clone(), cost)).collect();
        }
    }

    /// `None` until a trial has worked. A failure scores as the worst trial that did.
    pub fn training_set(&self) -> Option<TrainingSet> {
        let mut trials = self.select(1);
        trials.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (_, worst) = *trials.iter().rfind(|(_, cost)| cost.is_finite())?;
        let (_, best) = trials[0];
        let scored =
            trials.into_iter().map(|(point, cost)| (point.clone(), score(cost.min(worst) / best)));
        let (points, scores) = scored.unzip();
        Some(TrainingSet { points, scores })
    }

    fn select(&self, scale: usize) -> Vec<(&Point, f64)> {
        let [latest, best, others] = [LATEST, BEST, OTHERS].map(|count| count * scale);
        let mut trials = Vec::from_iter(self.0.iter().map(|(point, &cost)| (point, cost)));
        if trials.len() > latest + best + others {
            let latest = trials.split_off(trials.len() - latest);
            trials.sort_by(|a, b| a.1.total_cmp(&b.1));
            let rest = trials.split_off(best);
            trials.extend((0..others).map(|i| rest[i * rest.len() / others]).chain(latest));
        }
        trials
    }
}

/// Warps a cost, given relative to the best one. Near the best, the score follows the logarithm of
/// the cost, in which the effects of knobs add up. Far from it, the score levels off, so that
/// differences among slow points do not dominate the fit.
fn score(slowdown: f64) -> f64 {
    1.0 / slowdown.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_search_keeps_few_trials_and_among_them_its_best() {
        let mut archive = Archive::default();
        for trial in 0..20_000usize {
            archive.add(Point::from_iter([trial]), Outcome::Cost(1.0 + trial.abs_diff(7) as f64));
        }
        assert!(archive.0.len() <= 1024);
        let points = archive.training_set().unwrap().points;
        assert_eq!([&points[0], points.last().unwrap()].map(|point| point.get(0)), [7, 19_999]);
    }
}
