//! Search strategies, which choose the next point to try through an ask-and-tell interface.
//!
//! A strategy knows a [`Space`] and the outcomes of trials, nothing else. It advances one trial a
//! call, so that its caller can interleave searches, resume one, or replay a recording. It never
//! proposes a point twice.

mod annealing;
mod exhaustive;
mod ledger;
mod model;
mod random;
#[cfg(test)]
mod tests;

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    rc::Rc,
};

use strum::{Display, EnumString, VariantArray, VariantNames};
use tilewright_spaces::space::{Point, Space};

use self::{
    annealing::Annealing, exhaustive::Exhaustive, ledger::Ledger, model::ModelGuided,
    random::Random,
};

/// A search in progress. The same seed and the same observations give the same proposals.
pub trait Strategy {
    /// A canonical point that was neither proposed nor observed before, or `None` if the space is
    /// used up.
    fn propose(&mut self) -> Option<Point>;

    /// A cheaper [`Self::propose`], for when a trial takes less time than choosing it well would.
    fn propose_quickly(&mut self) -> Option<Point> {
        self.propose()
    }

    /// Learns how a canonical point of the space did. It need not have been proposed: history and
    /// starting points come this way too. A later outcome for a point replaces the earlier one.
    fn observe(&mut self, point: Point, outcome: Outcome);
}

/// The result of a trial.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// Lower is better, in any one unit. A cost that is not positive and finite is a failure.
    Cost(f64),
    /// The point is legal, but did not work.
    Failed,
}

impl Outcome {
    /// The cost, unless the trial failed.
    pub fn cost(self) -> Option<f64> {
        match self {
            Self::Cost(cost) if cost > 0.0 && cost.is_finite() => Some(cost),
            _ => None,
        }
    }
}

/// The strategies by name.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum StrategyKind {
    /// Bayesian optimisation, with a Gaussian process and expected improvement.
    #[default]
    Model,
    /// Simulated annealing.
    Annealing,
    /// Random points.
    Random,
    /// Every point, in a fixed order.
    Exhaustive,
}

impl StrategyKind {
    /// Starts a search that has seen no trial yet.
    pub fn start(self, space: Rc<dyn Space>, seed: u64) -> Box<dyn Strategy> {
        let ledger = Ledger::new(space, seed);
        match self {
            Self::Model => Box::new(ModelGuided::new(ledger)),
            Self::Annealing => Box::new(Annealing::new(ledger)),
            Self::Random => Box::new(Random(ledger)),
            Self::Exhaustive => Box::new(Exhaustive(ledger)),
        }
    }
}

/// A hash for use in memory only: it may differ between builds, so it must never be stored.
pub(crate) fn quick_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
