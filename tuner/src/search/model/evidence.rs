//! The trials that the model learns from. Their number is bounded, and with it the model's time
//! and memory.

use indexmap::IndexMap;
use tilewright_spaces::space::Point;

use crate::search::Outcome;

/// Of many trials, the model sees the latest, the best, and some of every rank in between.
const LATEST: usize = 32;
const BEST: usize = 48;
const OTHERS: usize = 48;

/// The archive is thinned in the same way, and keeps so many times as many trials.
const RESERVE: usize = 4;

/// Points, the best first, and their scores.
pub(super) struct Evidence {
    pub points: Vec<Point>,
    pub scores: Vec<f64>,
}

/// Trials and their costs, which are infinite for failures. The latest come last.
#[derive(Default)]
pub(super) struct Archive(IndexMap<Point, f64>);

impl Archive {
    pub fn add(&mut self, point: Point, outcome: Outcome) {
        self.0.insert(point, outcome.cost().unwrap_or(f64::INFINITY));
        if self.0.len() > 2 * RESERVE * (LATEST + BEST + OTHERS) {
            let kept = self.select(RESERVE).into_iter();
            self.0 = kept.map(|(point, cost)| (point.clone(), cost)).collect();
        }
    }

    /// `None` until a trial has worked. A failure scores as the worst trial that did.
    pub fn evidence(&self) -> Option<Evidence> {
        let mut trials = self.select(1);
        trials.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (_, worst) = *trials.iter().rfind(|(_, cost)| cost.is_finite())?;
        let (_, best) = trials[0];
        let scored =
            trials.into_iter().map(|(point, cost)| (point.clone(), score(cost.min(worst) / best)));
        let (points, scores) = scored.unzip();
        Some(Evidence { points, scores })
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

/// Near the best this follows the logarithm of the cost, in which the effects of knobs add up.
/// Far from it, it levels off, so that the model is not spent on how slow the slow points are.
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
        let points = archive.evidence().unwrap().points;
        assert_eq!([&points[0], points.last().unwrap()].map(|point| point.get(0)), [7, 19_999]);
    }
}
