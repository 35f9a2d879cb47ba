//! A strategy at work in a space of configs, with suggestions that go before its own ideas.

use std::{
    collections::{HashSet, VecDeque},
    rc::Rc,
};

use tilewright_spaces::space::Point;

use super::{clock::Clock, session::Options};
use crate::{
    provider::ConfigSpace,
    search::{Outcome, Strategy, StrategyKind, quick_hash},
};

/// Beyond this share of a search's time, the strategy is asked to think less.
const THINKING_SHARE: f64 = 0.15;

pub(super) struct Search {
    space: Rc<dyn ConfigSpace>,
    strategy: Box<dyn Strategy>,
    /// The plain strategies stay plain, so that they can be compared.
    takes_suggestions: bool,
    suggestions: VecDeque<Point>,
    /// The hashes of points, since a night has millions.
    observed: HashSet<u64>,
    thinking_seconds: f64,
}

impl Search {
    pub fn new(space: Rc<dyn ConfigSpace>, options: Options) -> Self {
        let mut search = Self {
            strategy: options.strategy.start(space.clone(), options.seed),
            takes_suggestions: options.strategy == StrategyKind::Model,
            suggestions: VecDeque::from([space.start().clone()]),
            observed: HashSet::new(),
            thinking_seconds: 0.0,
            space,
        };
        search.space.guesses().iter().for_each(|config| search.suggest(config));
        search
    }

    pub fn start(&self) -> String {
        self.space.config(self.space.start())
    }

    /// Queues the config of the space that is most like this one.
    pub fn suggest(&mut self, config: &str) {
        if self.takes_suggestions {
            self.suggestions.extend(self.space.nearest(config));
        }
    }

    /// The same, ahead of all others.
    pub fn suggest_first(&mut self, config: &str) {
        let earlier = self.suggestions.len();
        self.suggest(config);
        self.suggestions.rotate_left(earlier);
    }

    /// The next config to try, unless the space is used up. The search has had `seconds` so far.
    pub fn propose(&mut self, seconds: f64, clock: &Clock) -> Option<(Point, String)> {
        self.suggestions.retain(|point| !self.observed.contains(&quick_hash(point)));
        let start = clock.now();
        let point = match self.suggestions.pop_front() {
            Some(point) => point,
            None if self.thinking_seconds > THINKING_SHARE * seconds => {
                self.strategy.propose_quickly()?
            }
            None => self.strategy.propose()?,
        };
        self.thinking_seconds += clock.now() - start;
        let config = self.space.config(&point);
        Some((point, config))
    }

    /// `None` is a failure.
    pub fn observe(&mut self, point: Point, cost: Option<f64>) {
        self.observed.insert(quick_hash(&point));
        self.strategy.observe(point, cost.map_or(Outcome::Failed, Outcome::Cost));
    }

    /// The same for a config, if it is in the space.
    pub fn recall(&mut self, config: &str, cost: Option<f64>) {
        if let Some(point) = self.space.point(config) {
            self.observe(point, cost);
        }
    }
}
