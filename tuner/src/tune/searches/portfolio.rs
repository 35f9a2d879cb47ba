//! The searches that share one space of configs, and take turns.
//!
//! The main search goes on from the best config. A [`Branch`] for each other structure gets a
//! little time, for as long as it shows promise. Once the main search levels off, a search that
//! starts afresh from random points gets as much time as it does.
//!
//! The main search hears of every trial, so it follows whichever finds something better. The plain
//! strategies have only that search and take no suggestions, so that they can be compared.

use std::rc::Rc;

use tilewright_spaces::space::{Point, Space};

use super::{
    branch::Branch,
    search::{Observed, Search},
    turns::{Turns, patience},
};
use crate::{
    provider::ConfigSpace,
    search::StrategyKind,
    tune::{clock::Clock, session::Options},
};

/// The activities, and their shares of the time.
const MAIN: usize = 0;
const BRANCHES: usize = 1;
const RESTART: usize = 2;
const SHARES: [f64; 3] = [1.0, 0.25, 1.0];

/// No branch gets a turn before the main search has had this many trials.
const OPENING_TRIALS: u64 = 30;

/// It has levelled off after this many trials without a gain, and as many as it took to get there.
const LEVEL_TRIALS: u64 = 300;

/// A restart gives way to the next after this many trials without a gain of its own.
const RESTART_TRIALS: u64 = 150;

/// The strategy must see the champion as the best, even where noise has rated another higher.
const CHAMPION_LEAD: f64 = 0.999;

pub(super) struct Portfolio {
    pub space: Rc<dyn ConfigSpace>,
    options: Options,
    main: Search,
    branches: Vec<Branch>,
    restart: Option<Search>,
    restarts: u64,
    /// One set serves all searches, since each hears of every point in its space or takes no
    /// suggestions.
    observed: Observed,
    turns: Turns<3>,
    /// Of all its searches.
    pub seconds: f64,
    pub is_used_up: bool,
}

/// A point that one of the searches has proposed.
pub(super) struct Pick {
    activity: usize,
    branch: usize,
    point: Point,
}

impl Portfolio {
    pub fn new(space: Rc<dyn ConfigSpace>, options: Options) -> Self {
        let points: Rc<dyn Space> = space.clone();
        let axes =
            space.structural_axes().into_iter().filter(|_| options.strategy == StrategyKind::Model);
        let mut portfolio = Self {
            branches: axes.flat_map(|axis| Branch::all_of(&points, axis, options)).collect(),
            main: Search::new(points, options.strategy, options.seed),
            restart: None,
            restarts: 0,
            observed: Observed::default(),
            turns: Turns::new(SHARES),
            seconds: 0.0,
            is_used_up: false,
            space,
            options,
        };
        portfolio.main.suggestions.push_back(portfolio.space.start().clone());
        portfolio.space.guesses().iter().for_each(|config| portfolio.suggest(config));
        portfolio
    }

    pub fn start(&self) -> String {
        self.space.config(self.space.start())
    }

    /// The config of the space that is most like this one.
    pub fn nearest(&self, config: &str) -> Option<String> {
        Some(self.space.config(&self.space.nearest(config)?))
    }

    pub fn is_guided(&self) -> bool {
        self.options.strategy == StrategyKind::Model
    }

    /// Queues the config of the space that is most like this one.
    pub fn suggest(&mut self, config: &str) {
        if self.is_guided() {
            self.main.suggestions.extend(self.space.nearest(config));
        }
    }

    /// The same, ahead of all others.
    pub fn suggest_first(&mut self, config: &str) {
        let earlier = self.main.suggestions.len();
        self.suggest(config);
        self.main.suggestions.rotate_left(earlier);
    }

    /// The next config to try. With `None`, one of the searches has ended. Only while `may_explore`
    /// do others than the main one get a turn.
    pub fn propose(&mut self, may_explore: bool, clock: &Clock) -> Option<(Pick, String)> {
        let may_explore = may_explore && self.is_guided() && self.main.suggestions.is_empty();
        let branch = self.due_branch().filter(|_| may_explore);
        let has_levelled_off = self.main.fruitless_trials() > LEVEL_TRIALS.max(self.main.last_gain);
        let activity =
            self.turns.next([true, branch.is_some(), may_explore && has_levelled_off])?;
        let branch = branch.unwrap_or(0);
        let point = match activity {
            BRANCHES => self.propose_in_branch(branch, clock),
            RESTART => self.propose_afresh(clock),
            _ => self.main.propose(&self.observed, clock),
        };
        if point.is_none() {
            self.turns.charge(activity, 0.0);
        }
        self.is_used_up |= activity == MAIN && point.is_none();
        let config = self.space.config(point.as_ref()?);
        Some((Pick { activity, branch, point: point? }, config))
    }

    /// The main search covers the branches that hold the best point.
    fn due_branch(&self) -> Option<usize> {
        let (least, best) =
            self.main.best.as_ref().filter(|_| self.main.trials >= OPENING_TRIALS)?;
        let others = self.branches.iter().enumerate().filter(|(_, branch)| !branch.has(best));
        let efforts = others.map(|(index, branch)| (index, branch.effort(*least)));
        let (index, effort) = efforts.min_by(|a, b| a.1.total_cmp(&b.1))?;
        (effort < patience(self.main.trials)).then_some(index)
    }

    fn propose_in_branch(&mut self, branch: usize, clock: &Clock) -> Option<Point> {
        let (_, best) = self.main.best.as_ref()?;
        let point = self.branches[branch].propose(best, &self.observed, clock);
        if point.is_none() {
            self.branches.remove(branch);
        }
        point
    }

    fn propose_afresh(&mut self, clock: &Clock) -> Option<Point> {
        self.restart.take_if(|restart| restart.fruitless_trials() > RESTART_TRIALS);
        let restart = self.restart.get_or_insert_with(|| {
            self.restarts += 1;
            // Seeds that users give are small, and two such runs should not share a restart.
            let seed = self.options.seed.wrapping_add(self.restarts << 32);
            Search::new(self.space.clone(), self.options.strategy, seed)
        });
        let point = restart.propose(&self.observed, clock);
        self.restart.take_if(|_| point.is_none());
        point
    }

    /// A cost is a ratio to the reference, and `None` a failure. A repeat is a config whose code had
    /// been tried before.
    pub fn observe(&mut self, pick: Pick, cost: Option<f64>, seconds: f64, is_repeat: bool) {
        match (pick.activity, &mut self.restart) {
            (BRANCHES, _) => self.branches[pick.branch].search.charge(seconds, is_repeat),
            (RESTART, Some(restart)) => {
                restart.charge(seconds, is_repeat);
                restart.observe(&pick.point, cost);
            }
            _ => self.main.charge(seconds, is_repeat),
        }
        self.turns.charge(pick.activity, seconds);
        self.seconds += seconds;
        self.tell(&pick.point, cost);
    }

    /// Tells the searches of a config that none of them proposed, if it is in the space.
    pub fn recall(&mut self, config: &str, cost: Option<f64>) {
        self.space.point(config).inspect(|point| self.tell(point, cost));
    }

    /// The same for a config that has proved to be the best.
    pub fn follow(&mut self, champion: &str, cost: f64) {
        let least = self.main.best.as_ref().map_or(cost, |(least, _)| CHAMPION_LEAD * least);
        self.recall(champion, Some(cost.min(least)));
    }

    fn tell(&mut self, point: &Point, cost: Option<f64>) {
        let is_new = self.observed.insert(point);
        self.main.observe(point, cost);
        let branches = self.branches.iter_mut().filter(|branch| branch.has(point));
        branches.for_each(|branch| branch.observe(point, cost, is_new));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        provider::simulated::{Simulated, config},
        tune::Limits,
    };

    #[test]
    fn a_search_that_has_levelled_off_shares_its_time_with_a_new_one_and_follows_that() {
        let options = Options { strategy: StrategyKind::Model, seed: 0, limits: Limits::default() };
        let mut portfolio = Portfolio::new(Rc::new(Simulated::grid(1, &[10; 4], |_| 1.0)), options);
        (1..=LEVEL_TRIALS).for_each(|x| portfolio.suggest(&config(x as usize)));
        let clock = Clock::new(&|| 0.0, options.limits);
        let mut trial = |cost_afresh| {
            let (pick, _) = portfolio.propose(true, &clock).unwrap();
            let is_afresh = pick.activity == RESTART;
            portfolio.observe(pick, Some(if is_afresh { cost_afresh } else { 1.0 }), 1.0, false);
            is_afresh
        };
        let mut restarts = |trials, cost| (0..trials).filter(|_| trial(cost)).count();
        assert_eq!(restarts(LEVEL_TRIALS + 2, 2.0), 0);
        assert_eq!([restarts(10, 2.0), restarts(10, 0.5)], [5, 1]);
        assert_eq!(portfolio.main.best.unwrap().0, 0.5);
    }
}
