//! What every strategy keeps: its space, its random numbers, and the points that it has tried.

use std::{collections::HashSet, rc::Rc};

use rand::{SeedableRng, rngs::StdRng};
use tilewright_spaces::space::{self, Point, Points, Space};

use super::quick_hash;

/// Rejection sampling gives way to enumeration after this many consecutive points that were tried.
const MAX_REJECTIONS: usize = 32;

pub(super) struct Ledger {
    pub space: Rc<dyn Space>,
    pub rng: StdRng,
    /// Only the hashes of the points, since a long run tries millions.
    tried: HashSet<u64>,
    enumeration: Points<Rc<dyn Space>>,
}

impl Ledger {
    pub fn new(space: Rc<dyn Space>, seed: u64) -> Self {
        let enumeration = space::points(Rc::clone(&space));
        Self { space, rng: StdRng::seed_from_u64(seed), tried: HashSet::new(), enumeration }
    }

    /// Marks `point` as tried, so that it is not proposed again.
    pub fn claim(&mut self, point: Point) -> Point {
        self.record(&point);
        point
    }

    pub fn record(&mut self, point: &Point) {
        self.tried.insert(quick_hash(point));
    }

    pub fn count(&self) -> usize {
        self.tried.len()
    }

    pub fn is_tried(&self, point: &Point) -> bool {
        self.tried.contains(&quick_hash(point))
    }

    /// The first untried point of the enumeration.
    pub fn next_untried(&mut self) -> Option<Point> {
        self.enumeration.find(|point| !self.tried.contains(&quick_hash(point)))
    }

    /// A random untried point or, once those are rare, the next one of the enumeration.
    pub fn random_untried(&mut self) -> Option<Point> {
        (0..MAX_REJECTIONS)
            .map_while(|_| space::sample(&*self.space, &mut self.rng))
            .find(|point| !self.tried.contains(&quick_hash(point)))
            .or_else(|| self.next_untried())
    }
}
