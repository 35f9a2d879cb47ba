//! The default strategy: a Gaussian process rates candidates by their expected improvement.
//!
//! Rounds alternate. A local one rates only the champion's neighbours, which pays where most of a
//! space is far slower. A wide one adds random points, neighbours of the runners-up, and
//! neighbours of the candidates that rate best.

mod cholesky;
mod evidence;
mod features;
mod gaussian;

use indexmap::IndexMap;
use tilewright_spaces::space::{self, Point};

use self::{
    evidence::{Archive, Evidence},
    gaussian::{GaussianProcess, Posterior},
};
use super::{Ledger, Outcome, Strategy};

/// The first trials are random, unless as many were observed already.
const RANDOM_TRIALS: usize = 10;

/// A round makes one more proposal for every so many trials: late ones teach the model little.
const TRIALS_PER_EXTRA_PROPOSAL: usize = 150;
const MOST_PROPOSALS: usize = 32;

/// The candidates of a wide round: random points, and moves from each of a few good points.
const RANDOM_CANDIDATES: usize = 16;
const GOOD_POINTS: usize = 8;
const MOVES_EACH: usize = 6;

/// The candidates that one wide round hands to the next, so that their ascent goes on.
const SHORTLIST: usize = 32;

pub(super) struct ModelGuided {
    ledger: Ledger,
    archive: Archive,
    process: GaussianProcess,
    /// The champion whose neighbours were last worked out, and those neighbours.
    champion: Option<Point>,
    neighbours: Vec<Point>,
    shortlist: Vec<Point>,
    /// What is left of the last round's best candidates, the best last.
    queue: Vec<Point>,
    /// How many of them are worth proposing before the next round.
    due: usize,
    local_round: bool,
}

impl ModelGuided {
    pub fn new(ledger: Ledger) -> Self {
        Self {
            process: GaussianProcess::new(ledger.space.axes()),
            ledger,
            archive: Archive::default(),
            champion: None,
            neighbours: Vec::new(),
            shortlist: Vec::new(),
            queue: Vec::new(),
            due: 0,
            local_round: false,
        }
    }

    /// Fits the model, and returns untried candidates, the most promising first.
    fn round(&mut self) -> Option<Vec<Point>> {
        let Evidence { points, scores } = self.archive.evidence()?;
        // Few points are quick to fit, and each new one changes much.
        for _ in 0..(100 / points.len()).clamp(1, 4) {
            self.process.learn(&points, &scores);
        }
        if self.champion.as_ref() != points.first() {
            self.champion = points.first().cloned();
            self.neighbours =
                space::neighbours(&*self.ledger.space, &points[0], &mut self.ledger.rng);
        }
        let posterior = self.process.given(&points, &scores)?;
        let mut ranking = Ranking { posterior, target: scores[0], rated: IndexMap::new() };
        ranking.add(self.neighbours.iter().cloned(), &self.ledger);
        self.local_round = !self.local_round && !ranking.rated.is_empty();
        if !self.local_round {
            ranking.add(self.shortlist.drain(..), &self.ledger);
            ranking.add(random_points(&mut self.ledger), &self.ledger);
            ranking.add(moves_from(&points[1..], &mut self.ledger), &self.ledger);
            ranking.add(moves_from(&ranking.best(GOOD_POINTS), &mut self.ledger), &self.ledger);
            self.shortlist = ranking.best(SHORTLIST);
        }
        Some(ranking.best(MOST_PROPOSALS))
    }
}

impl Strategy for ModelGuided {
    fn propose(&mut self) -> Option<Point> {
        if self.due == 0 {
            self.queue.clear();
        }
        self.propose_quickly()
    }

    /// Goes on down the last round's ranking.
    fn propose_quickly(&mut self) -> Option<Point> {
        self.queue.retain(|point| !self.ledger.is_tried(point));
        if self.queue.is_empty() && self.ledger.count() >= RANDOM_TRIALS {
            self.queue = self.round().into_iter().flatten().rev().collect();
            self.due = 1 + self.ledger.count() / TRIALS_PER_EXTRA_PROPOSAL;
        }
        self.due = self.due.saturating_sub(1);
        let point = self.queue.pop().or_else(|| self.ledger.random_untried())?;
        Some(self.ledger.claim(point))
    }

    fn observe(&mut self, point: Point, outcome: Outcome) {
        self.ledger.record(&point, outcome);
        self.archive.add(point, outcome);
    }
}

/// Untried candidates, by falling expected improvement.
struct Ranking<'a> {
    posterior: Posterior<'a>,
    target: f64,
    rated: IndexMap<Point, f64>,
}

impl Ranking<'_> {
    fn add(&mut self, candidates: impl IntoIterator<Item = Point>, ledger: &Ledger) {
        let rate = |point: &Point| self.posterior.expected_improvement(point, self.target);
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
