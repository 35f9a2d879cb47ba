//! Runs strategies on spaces in which every config was measured before, to score them in seconds
//! and without noise.

mod entries;
mod formats;
mod recording;
mod repair;

use std::rc::Rc;

pub use self::{formats::RecordingError, recording::Recording};
use crate::search::StrategyKind;

/// How one search of a recording went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Replay {
    /// The distinct configs that were tried, failed ones included.
    pub trials: usize,
    /// The best time among them, in the recording's unit; `None` if all failed.
    pub best: Option<f64>,
    /// The recording's best time over that one; 0 if all failed.
    pub fraction_of_optimum: f64,
}

/// Searches until `trials` configs were tried or none is left. The strategy sees which configs
/// are legal and the times of those that it tries, nothing else.
pub fn replay(recording: &Rc<Recording>, kind: StrategyKind, seed: u64, trials: usize) -> Replay {
    let mut strategy = kind.start(recording.clone(), seed);
    let trial = |_| {
        let point = strategy.propose()?;
        let outcome = recording.outcome(&point);
        strategy.observe(point, outcome);
        Some(outcome.cost())
    };
    let costs: Vec<Option<f64>> = (0..trials).map_while(trial).collect();
    let best = costs.iter().flatten().copied().reduce(f64::min);
    let fraction_of_optimum = best.map_or(0.0, |best| recording.optimum() / best);
    Replay { trials: costs.len(), best, fraction_of_optimum }
}
