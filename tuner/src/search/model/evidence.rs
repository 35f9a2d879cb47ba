//! The trials that the model learns from. Their number is bounded, and with it the model's time.

use tilewright_spaces::space::Point;

use crate::search::Ledger;

/// Of many trials, the model sees the latest, the best, and some of every rank in between.
const LATEST: usize = 32;
const BEST: usize = 48;
const OTHERS: usize = 48;

/// Points, the best first, and their scores.
pub(super) struct Evidence {
    pub points: Vec<Point>,
    pub scores: Vec<f64>,
}

impl Evidence {
    /// `None` until a trial has worked. A failure scores as the worst trial that did.
    pub fn select(ledger: &Ledger) -> Option<Self> {
        let by_cost = |a: &(&Point, f64), b: &(&Point, f64)| a.1.total_cmp(&b.1);
        let mut trials: Vec<_> = ledger.costs().collect();
        if trials.len() > LATEST + BEST + OTHERS {
            let latest = trials.split_off(trials.len() - LATEST);
            trials.sort_by(by_cost);
            let rest = trials.split_off(BEST);
            trials.extend((0..OTHERS).map(|i| rest[i * rest.len() / OTHERS]).chain(latest));
        }
        trials.sort_by(by_cost);
        let (_, worst) = *trials.iter().rfind(|(_, cost)| cost.is_finite())?;
        let (_, best) = trials[0];
        let scored =
            trials.into_iter().map(|(point, cost)| (point.clone(), score(cost.min(worst) / best)));
        let (points, scores) = scored.unzip();
        Some(Self { points, scores })
    }
}

/// Near the best this follows the logarithm of the cost, in which the effects of knobs add up.
/// Far from it, it levels off, so that the model is not spent on how slow the slow points are.
fn score(slowdown: f64) -> f64 {
    1.0 / slowdown.sqrt()
}
