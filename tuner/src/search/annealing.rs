//! Simulated annealing on the logarithm of the cost, by argmin's solver.
//!
//! The solver evaluates a move synchronously, but a strategy must return before the trial runs. So
//! a move to an untried point aborts the iteration with an error, which leaves the solver as it
//! was, and becomes the proposal. The next call repeats the iteration with the same move, whose
//! cost is now known.

use std::{cell::RefCell, collections::HashMap};

use argmin::{
    core::{CostFunction, Error, IterState, Problem, Solver, State},
    solver::simulatedannealing::{Anneal, SATempFunc, SimulatedAnnealing},
};
use rand::RngExt;
use rand_xoshiro::{Xoshiro256PlusPlus, rand_core::SeedableRng};
use tilewright_spaces::space::{self, Point};

use super::{Ledger, Outcome, Strategy, quick_hash};

/// At first, a move that costs 20% more is taken about one time in four.
const INITIAL_TEMPERATURE: f64 = 0.2;
const COOLING: f64 = 0.97;

/// After this many iterations without a new best, the temperature starts anew.
const REHEAT_AFTER: u64 = 150;

/// After this many moves in a row to tried points, the walk jumps to a random one.
const MAX_REVISITS: usize = 200;

type Walk = IterState<Point, (), (), (), (), f64>;

pub(super) struct Annealing {
    ledger: Ledger,
    /// The logarithm of each tried point's cost, by the point's hash. It is infinite for a point
    /// that failed or has no outcome yet.
    energies: HashMap<u64, f64>,
    solver: SimulatedAnnealing<f64, Xoshiro256PlusPlus>,
    walk: Walk,
    /// The last proposal, which the solver has yet to accept or reject.
    proposed: Option<Point>,
}

impl Annealing {
    pub fn new(mut ledger: Ledger) -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(ledger.rng.random());
        let solver = SimulatedAnnealing::new_with_rng(INITIAL_TEMPERATURE, rng)
            .expect("the temperature is positive")
            .with_temp_func(SATempFunc::Exponential(COOLING))
            .with_reannealing_best(REHEAT_AFTER);
        Self { ledger, energies: HashMap::new(), solver, walk: Walk::new(), proposed: None }
    }

    /// Iterates until the solver asks for the cost of an untried point.
    fn walk_on(&mut self) -> Option<Point> {
        self.walk.get_param()?;
        let (ledger, repeat) = (RefCell::new(&mut self.ledger), RefCell::new(self.proposed.take()));
        let mut moves = Problem::new(Moves { ledger, energies: &self.energies, repeat });
        for _ in 0..MAX_REVISITS {
            match self.solver.next_iter(&mut moves, self.walk.clone()) {
                Ok((walk, _)) => self.walk = walk,
                Err(error) => return error.downcast().ok().map(|Untried(point)| point),
            }
            self.walk.update();
        }
        None
    }
}

impl Strategy for Annealing {
    fn propose(&mut self) -> Option<Point> {
        let point = self.walk_on().or_else(|| self.ledger.random_untried())?;
        self.proposed = Some(point.clone());
        self.energies.insert(quick_hash(&point), f64::INFINITY);
        Some(self.ledger.claim(point))
    }

    /// The walk moves to any new best, whoever proposed it.
    fn observe(&mut self, point: Point, outcome: Outcome) {
        let energy = outcome.cost().map_or(f64::INFINITY, f64::ln);
        if energy < self.walk.get_best_cost() {
            self.walk = self.walk.clone().param(point.clone()).cost(energy);
            self.walk.update();
        }
        self.energies.insert(quick_hash(&point), energy);
        self.ledger.record(&point);
    }
}

/// The space as the solver sees it.
struct Moves<'a> {
    ledger: RefCell<&'a mut Ledger>,
    energies: &'a HashMap<u64, f64>,
    /// The move of the aborted iteration, which the next one must repeat.
    repeat: RefCell<Option<Point>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the point has not been tried")]
struct Untried(Point);

impl Anneal for Moves<'_> {
    type Param = Point;
    type Output = Point;
    type Float = f64;

    fn anneal(&self, point: &Point, _temperature: f64) -> Result<Point, Error> {
        let ledger = &mut **self.ledger.borrow_mut();
        let neighbour = || space::neighbour(&*ledger.space, point, &mut ledger.rng);
        Ok(self.repeat.take().or_else(neighbour).unwrap_or_else(|| point.clone()))
    }
}

impl CostFunction for Moves<'_> {
    type Param = Point;
    type Output = f64;

    fn cost(&self, point: &Point) -> Result<f64, Error> {
        Ok(*self.energies.get(&quick_hash(point)).ok_or_else(|| Untried(point.clone()))?)
    }
}
