//! What every strategy keeps: its space, its random numbers, and the points that it has tried.

use std::rc::Rc;

use indexmap::IndexMap;
use rand::{SeedableRng, rngs::StdRng};
use tilewright_spaces::space::{self, Point, Points, Space};

use super::Outcome;

/// How many samples in a row may be old before the enumeration takes over.
const STALE_SAMPLES: usize = 32;

pub(super) struct Ledger {
    pub space: Rc<dyn Space>,
    pub rng: StdRng,
    /// Oldest first. A point that was proposed but not yet observed has no outcome.
    trials: IndexMap<Point, Option<Outcome>>,
    enumeration: Points<Rc<dyn Space>>,
}

impl Ledger {
    pub fn new(space: Rc<dyn Space>, seed: u64) -> Self {
        let enumeration = space::points(Rc::clone(&space));
        Self { space, rng: StdRng::seed_from_u64(seed), trials: IndexMap::new(), enumeration }
    }

    /// Notes that `point` is being proposed.
    pub fn claim(&mut self, point: Point) -> Point {
        self.trials.insert(point.clone(), None);
        point
    }

    pub fn record(&mut self, point: Point, outcome: Outcome) {
        self.trials.insert(point, Some(outcome));
    }

    pub fn count(&self) -> usize {
        self.trials.len()
    }

    pub fn is_tried(&self, point: &Point) -> bool {
        self.trials.contains_key(point)
    }

    pub fn outcome(&self, point: &Point) -> Option<Outcome> {
        *self.trials.get(point)?
    }

    /// The observed points, oldest first, each with its cost, which is infinite for a failure.
    pub fn costs(&self) -> impl Iterator<Item = (&Point, f64)> {
        self.trials.iter().filter_map(|(point, outcome)| {
            Some((point, outcome.as_ref()?.cost().unwrap_or(f64::INFINITY)))
        })
    }

    /// The first untried point of the enumeration.
    pub fn next_untried(&mut self) -> Option<Point> {
        self.enumeration.find(|point| !self.trials.contains_key(point))
    }

    /// A random untried point, or any once they are rare.
    pub fn random_untried(&mut self) -> Option<Point> {
        (0..STALE_SAMPLES)
            .map_while(|_| space::sample(&*self.space, &mut self.rng))
            .find(|point| !self.trials.contains_key(point))
            .or_else(|| self.next_untried())
    }
}
