//! A strategy at work in a space, with suggestions that go before its own ideas.

use std::{
    collections::{HashSet, VecDeque},
    rc::Rc,
};

use tilewright_spaces::space::{Point, Space};

use crate::{
    search::{Outcome, Strategy, StrategyKind, quick_hash},
    tune::clock::Clock,
};

/// Once choosing has taken this share of a search's time, the strategy must propose quickly.
const THINKING_SHARE: f64 = 0.15;

/// After this many configs in a row whose code was known, a space counts as used up.
const REPEAT_LIMIT: u32 = 500;

/// A new best cost counts as a gain if it is below this share of the last.
const GAIN: f64 = 0.995;

/// The points whose outcome is known. It keeps only their hashes, since a night has millions.
#[derive(Default)]
pub(super) struct Observed(HashSet<u64>);

impl Observed {
    /// Says whether the point is new.
    pub fn insert(&mut self, point: &Point) -> bool {
        self.0.insert(quick_hash(point))
    }

    fn contains(&self, point: &Point) -> bool {
        self.0.contains(&quick_hash(point))
    }
}

pub(super) struct Search {
    strategy: Box<dyn Strategy>,
    pub suggestions: VecDeque<Point>,
    pub best: Option<(f64, Point)>,
    /// Its own proposals, and how many of them came before its last gain.
    pub trials: u64,
    pub last_gain: u64,
    repeats: u32,
    seconds: f64,
    thinking_seconds: f64,
}

impl Search {
    pub fn new(space: Rc<dyn Space>, strategy: StrategyKind, seed: u64) -> Self {
        Self {
            strategy: strategy.start(space, seed),
            suggestions: VecDeque::new(),
            best: None,
            trials: 0,
            last_gain: 0,
            repeats: 0,
            seconds: 0.0,
            thinking_seconds: 0.0,
        }
    }

    /// Its trials since the last gain.
    pub fn fruitless_trials(&self) -> u64 {
        self.trials - self.last_gain
    }

    /// The next point to try, unless the space is used up. It drops suggestions that were observed.
    pub fn propose(&mut self, observed: &Observed, clock: &Clock) -> Option<Point> {
        self.suggestions.retain(|point| !observed.contains(point));
        let start = clock.now();
        let point = match self.suggestions.pop_front() {
            _ if self.repeats >= REPEAT_LIMIT => return None,
            Some(point) => point,
            None if self.thinking_seconds > THINKING_SHARE * self.seconds => {
                self.strategy.propose_quickly()?
            }
            None => self.strategy.propose()?,
        };
        self.thinking_seconds += clock.now() - start;
        Some(point)
    }

    /// Counts a trial that it proposed. A repeat is one whose code had been tried before.
    pub fn charge(&mut self, seconds: f64, is_repeat: bool) {
        (self.trials, self.seconds) = (self.trials + 1, self.seconds + seconds);
        self.repeats = if is_repeat { self.repeats + 1 } else { 0 };
    }

    /// Learns the cost of any point of its space. `None` is a failure.
    pub fn observe(&mut self, point: &Point, cost: Option<f64>) {
        self.strategy.observe(point.clone(), cost.map_or(Outcome::Failed, Outcome::Cost));
        let least = self.best.as_ref().map_or(f64::INFINITY, |(least, _)| *least);
        if let Some(cost) = cost.filter(|&cost| cost < least) {
            self.best = Some((cost, point.clone()));
            self.last_gain = if cost < GAIN * least { self.trials } else { self.last_gain };
        }
    }
}
