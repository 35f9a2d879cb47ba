//! The default strategy: Bayesian optimisation, with a Gaussian process as the surrogate and
//! expected improvement as the acquisition function.
//!
//! A space is too large to score in full, so each round ranks a set of candidates, and two kinds of
//! round alternate. A local round ranks only the incumbent's neighbours, which pays where most of a
//! space is far slower. A global round adds random points, neighbours of the runners-up, and
//! neighbours of the candidates that rank highest.

mod archive;
mod cholesky;
mod features;
mod gaussian;

use indexmap::IndexMap;
use tilewright_spaces::space::{self, Point};

use self::{
    archive::{Archive, TrainingSet},
    gaussian::{GaussianProcess, Posterior},
};
use super::{Ledger, Outcome, Strategy};

/// The size of the random initial design. Trials observed from earlier runs count towards it.
const INITIAL_DESIGN_SIZE: usize = 10;

/// The batch of proposals per fit grows by one for every this many trials, since a late trial
/// changes the model little.
const TRIALS_PER_EXTRA_PROPOSAL: usize = 150;
const MAX_BATCH: usize = 32;

/// The candidates of a global round: random points, and moves from each of a few good points.
const RANDOM_CANDIDATES: usize = 16;
const GOOD_POINTS: usize = 8;
const MOVES_EACH: usize = 6;

/// The best candidates carry over to the next global round, which so continues their hill climb on
/// the acquisition function.
const SHORTLIST: usize = 32;

pub(super) struct ModelGuided {
    ledger: Ledger,
    archive: Archive,
    process: GaussianProcess,
    /// The best point at the last round, and its neighbours, which are cached until it changes.
    incumbent: Option<Point>,
    neighbours: Vec<Point>,
    shortlist: Vec<Point>,
    /// What is left of the last round's best candidates, the best last.
    queue: Vec<Point>,
    /// How many more of them to propose before the model is refitted.
    batch_left: usize,
    local_round: bool,
}

impl ModelGuided {
    pub fn new(ledger: Ledger) -> Self {
        Self {
            process: GaussianProcess::new(ledger.space.axes()),
            ledger,
            archive: Archive::default(),
            incumbent: None,
            neighbours: Vec::new(),
            shortlist: Vec::new(),
            queue: Vec::new(),
            batch_left: 0,
            local_round: false,
        }
    }

    /// Fits the model, and returns untried candidates, the most promising first.
    fn round(&mut self) -> Option<Vec<Point>> {
        let TrainingSet { points, scores } = self.archive.training_set()?;
        // Take more gradient steps early, when they are cheap and each new point moves the fit
        // most.
        for _ in 0..(100 / points.len()).clamp(1, 4) {
            self.process.fit_step(&points, &scores);
        }
        if self.incumbent.as_ref() != points.first() {
            self.incumbent = points.first().cloned();
            self.neighbours =
                space::neighbours(&*self.ledger.space, &points[0], &mut self.ledger.rng);
        }
        let posterior = self.process.posterior(&points, &scores)?;
        let mut ranking = Ranking { posterior, incumbent_score: scores[0], rated: IndexMap::new() };
        ranking.add(self.neighbours.iter().cloned(), &self.ledger);
        self.local_round = !self.local_round && !ranking.rated.is_empty();
        if !self.local_round {
            ranking.add(self.shortlist.drain(..), &self.ledger);
            ranking.add(random_points(&mut self.ledger), &self.ledger);
            ranking.add(moves_from(&points[1..], &mut self.ledger), &self.ledger);
            ranking.add(moves_from(&ranking.best(GOOD_POINTS), &mut self.ledger), &self.ledger);
            self.shortlist = ranking.best(SHORTLIST);
        }
        Some(ranking.best(MAX_BATCH))
    }
}

impl Strategy for ModelGuided {
    fn propose(&mut self) -> Option<Point> {
        if self.batch_left == 0 {
            self.queue.clear();
        }
        self.propose_quickly()
    }

    /// Takes the next candidate of the last ranking, and refits only when none is left.
    fn propose_quickly(&mut self) -> Option<Point> {
        self.queue.retain(|point| !self.ledger.is_tried(point));
        if self.queue.is_empty() && self.ledger.count() >= INITIAL_DESIGN_SIZE {
            self.queue = self.round().into_iter().flatten().rev().collect();
            self.batch_left = 1 + self.ledger.count() / TRIALS_PER_EXTRA_PROPOSAL;
        }
        self.batch_left = self.batch_left.saturating_sub(1);
        let point = self.queue.pop().or_else(|| self.ledger.random_untried())?;
        Some(self.ledger.claim(point))
    }

    fn observe(&mut self, point: Point, outcome: Outcome) {
        self.ledger.record(&point);
        self.archive.add(point, outcome);
    }
}

/// Untried candidates, by falling expected improvement.
struct Ranking<'a> {
    posterior: Posterior<'a>,
    incumbent_score: f64,
    rated: IndexMap<Point, f64>,
}

impl Ranking<'_> {
    fn add(&mut self, candidates: impl IntoIterator<Item = Point>, ledger: &Ledger) {
        let rate = |point: &Point| self.posterior.expected_improvement(point, self.incumbent_score);
        for point in candidates.into_iter().filter(|point| !ledger.is_tried(point)) {
            self.rated.entry(point).or_insert_with_key(rate);
        }
        self.rated.sort_by(|_, a, _, b| b.total_cmp(a));
    }

    fn best(&self, count: usize) -> Vec<Point> {
        self.rated.keys().take(count).cloned().collect()
    }
}

fn random_points(ledger: &mut Ledger) -> Vec<Point> {
    (0..RANDOM_CANDIDATES).map_while(|_| space::sample(&*ledger.space, &mut ledger.rng)).collect()
}

/// Random neighbours of the first few of `points`.
fn moves_from(points: &[Point], ledger: &mut Ledger) -> Vec<Point> {
    let starts = points.iter().take(GOOD_POINTS).flat_map(|point| [point; MOVES_EACH]);
    starts.filter_map(|point| space::neighbour(&*ledger.space, point, &mut ledger.rng)).collect()
}
