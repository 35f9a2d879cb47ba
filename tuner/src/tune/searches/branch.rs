//! A search that keeps to one value of a structural knob, such as one vectorised dimension.
//!
//! The other knobs of the best config suit its own structure. So changing only that looks bad, even
//! where the other structure wins with tiles of its own. A branch finds those tiles.

use std::rc::Rc;

use rand::{SeedableRng, rngs::StdRng};
use tilewright_spaces::space::{self, Axis, Blame, Point, Space};

use super::{
    search::{Observed, Search},
    turns::effort,
};
use crate::tune::{clock::Clock, session::Options};

/// Until it knows this many points, the strategy would draw them at random. Neighbours are quicker.
const FIRST_POINTS: usize = 10;

/// The points of a space that have one value on one axis.
struct Subspace {
    whole: Rc<dyn Space>,
    axis: usize,
    value: usize,
}

impl Space for Subspace {
    fn axes(&self) -> &[Axis] {
        self.whole.axes()
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        let canonical = self.whole.canonical(&point.with(self.axis, self.value))?;
        // The value may have no effect here, so that another stands for it.
        Some(canonical).filter(|it| it.get(self.axis) == self.value).ok_or_else(Blame::default)
    }
}

pub(super) struct Branch {
    space: Rc<Subspace>,
    pub search: Search,
    /// The number of its points whose outcome is known.
    known: usize,
    /// The best point of all searches, when it was last adapted to this branch and suggested.
    carried: Option<Point>,
    rng: StdRng,
}

impl Branch {
    /// One for each value of this axis, if it has several.
    pub fn all_of(whole: &Rc<dyn Space>, axis: usize, options: Options) -> Vec<Self> {
        let count = whole.axes()[axis].count();
        let branch = |value| {
            let space = Rc::new(Subspace { whole: whole.clone(), axis, value });
            let search = Search::new(space.clone(), options.strategy, options.seed);
            Self {
                space,
                search,
                known: 0,
                carried: None,
                rng: StdRng::seed_from_u64(options.seed),
            }
        };
        (0..count).filter(|_| count > 1).map(branch).collect()
    }

    pub fn has(&self, point: &Point) -> bool {
        point.get(self.space.axis) == self.space.value
    }

    /// Its [`effort`], where `least` is the best cost of all searches.
    pub fn effort(&self, least: f64) -> f64 {
        let unknown = if self.known == 0 { 1.0 } else { f64::INFINITY };
        effort(self.search.trials, self.search.best.as_ref().map_or(unknown, |it| it.0 / least))
    }

    /// `None` if it is used up, or has no legal point near `best`, the best point of all.
    pub fn propose(&mut self, best: &Point, observed: &Observed, clock: &Clock) -> Option<Point> {
        let Self { space, search, known, rng, .. } = self;
        if self.carried.replace(best.clone()).as_ref() != Some(best) {
            search.suggestions.extend(space::repair(&**space, best, Some(space.axis), rng));
        }
        if *known == 0 && search.suggestions.is_empty() {
            return None;
        }
        if let Some((_, own)) = search.best.as_ref().filter(|_| *known < FIRST_POINTS) {
            let neighbour = (0..FIRST_POINTS).find_map(|_| space::neighbour(&**space, own, rng));
            search.suggestions.extend(neighbour);
        }
        search.propose(observed, clock)
    }

    /// Learns the cost of one of its points, which is new unless it had an outcome before.
    pub fn observe(&mut self, point: &Point, cost: Option<f64>, is_new: bool) {
        self.known += usize::from(is_new);
        self.search.observe(point, cost);
    }
}
