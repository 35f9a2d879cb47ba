//! What every strategy keeps: its space, its random numbers, and the points that it has tried.

use std::{collections::HashMap, rc::Rc};

use rand::{SeedableRng, rngs::StdRng};
use tilewright_spaces::space::{self, Point, Points, Space};

use super::{Outcome, quick_hash};

/// Rejection sampling gives way to enumeration after this many consecutive points that were tried.
const MAX_REJECTIONS: usize = 32;

pub(super) struct Ledger {
    pub space: Rc<dyn Space>,
    pub rng: StdRng,
    /// Keyed by the point's hash to save memory, since a long run tries millions. The cost is
    /// infinite for a point that failed or has no outcome yet.
    costs: HashMap<u64, f64>,
    enumeration: Points<Rc<dyn Space>>,
}

impl Ledger {
    pub fn new(space: Rc<dyn Space>, seed: u64) -> Self {
        let enumeration = space::points(Rc::clone(&space));
        Self { space, rng: StdRng::seed_from_u64(seed), costs: HashMap::new(), enumeration }
    }

    /// Marks `point` as tried, so that it is not proposed again. It counts as failed until its
    /// outcome is recorded.
    pub fn claim(&mut self, point: Point) -> Point {
        self.record(&point, Outcome::Failed);
        point
    }

    pub fn record(&mut self, point: &Point, outcome: Outcome) {
        self.costs.insert(quick_hash(point), outcome.cost().unwrap_or(f64::INFINITY));
    }

    pub fn count(&self) -> usize {
        self.costs.len()
    }

    pub fn is_tried(&self, point: &Point) -> bool {
        self.cost(point).is_some()
    }

    pub fn cost(&self, point: &Point) -> Option<f64> {
        self.costs.get(&quick_hash(point)).copied()
    }

    /// The first untried point of the enumeration.
    pub fn next_untried(&mut self) -> Option<Point> {
        self.enumeration.find(|point| !self.costs.contains_key(&quick_hash(point)))
    }

    /// A random untried point or, once those are rare, the next one of the enumeration.
    pub fn random_untried(&mut self) -> Option<Point> {
        (0..MAX_REJECTIONS)
            .map_while(|_| space::sample(&*self.space, &mut self.rng))
            .find(|point| !self.costs.contains_key(&quick_hash(point)))
            .or_else(|| self.next_untried())
    }
}
