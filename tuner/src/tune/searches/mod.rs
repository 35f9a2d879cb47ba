//! What a problem tries next.
//!
//! A problem of one size has one [`Portfolio`] of searches. A range of sizes has one for each bucket
//! of each of its [`Layouts`], as soon as some config works.
//!
//! A cost is always a ratio to the reference, so the costs of all searches can be compared.

mod branch;
mod bucket_costs;
mod layout;
mod layouts;
mod portfolio;
mod search;
mod turns;

use std::rc::Rc;

use tilewright_results::internal::Timing;

use self::{
    layouts::{Layouts, Purpose},
    portfolio::{Pick, Portfolio},
};
use super::{
    rating::{Partition, Rating, Scope},
    session::Session,
};
use crate::provider::{ConfigSpace, Provider};

/// After this share of a run, a new start would not get far enough to win.
const EXPLORING_SHARE: f64 = 0.8;

/// A config to try.
pub(super) struct Proposal {
    origin: Origin,
    /// `None` if a part does not go with the others.
    pub config: Option<String>,
    pub scope: Scope,
}

enum Origin {
    Whole(Pick),
    Layouts(Purpose),
}

impl Proposal {
    /// Whether it must be timed even if its code has been, since each bucket's ratio is needed.
    pub fn must_be_timed(&self) -> bool {
        matches!(self.origin, Origin::Layouts(Purpose::Opening(_) | Purpose::Challenge(_)))
    }
}

/// What came of a [`Proposal`].
pub(super) struct Feedback {
    /// `None` if it failed.
    pub rating: Option<Rating>,
    /// Its code had been tried before.
    pub is_repeat: bool,
    pub seconds: f64,
}

pub(super) struct Searches<'a> {
    session: &'a Session<'a>,
    partition: Partition,
    /// For one config at all sizes.
    whole: Portfolio,
    layouts: Option<Layouts<'a>>,
    champion: Option<String>,
    pub is_used_up: bool,
}

impl<'a> Searches<'a> {
    pub fn new(
        provider: &'a dyn Provider,
        space: Rc<dyn ConfigSpace>,
        session: &'a Session,
    ) -> Self {
        Self {
            partition: Partition::of(provider),
            whole: Portfolio::new(space, session.options),
            layouts: provider.buckets().map(|buckets| Layouts::new(buckets, session)),
            champion: None,
            is_used_up: false,
            session,
        }
    }

    /// The config from which the search starts.
    pub fn start(&self) -> String {
        self.whole.start()
    }

    pub fn has_in_space(&self, config: &str) -> bool {
        self.whole.space.point(config).is_some()
    }

    /// Goes on from the champion, as it is now.
    pub fn follow(&mut self, champion: Option<(&str, &Rating)>) {
        let former = std::mem::replace(&mut self.champion, champion.map(|it| it.0.into()));
        match (champion, &mut self.layouts) {
            (Some((config, rating)), Some(layouts)) => layouts.follow(config, rating),
            (Some((config, rating)), None) if former != self.champion => {
                self.whole.follow(config, self.partition.overall(rating));
            }
            _ => {}
        }
    }

    /// After this many trials. `None` only passes the turn, unless it [is used
    /// up](Self::is_used_up).
    pub fn propose(&mut self, trials: u64) -> Option<Proposal> {
        let clock = self.session.clock;
        let may_explore = clock.progress(trials) < EXPLORING_SHARE;
        if let Some(layouts) = self.layouts.as_mut().filter(|_| self.champion.is_some()) {
            let proposed = layouts.propose(may_explore);
            self.is_used_up = proposed.is_none() && layouts.is_used_up();
            let (purpose, config, scope) = proposed?;
            return Some(Proposal { origin: Origin::Layouts(purpose), config, scope });
        }
        let proposed = self.whole.propose(may_explore, clock);
        self.is_used_up = self.whole.is_used_up;
        let (pick, config) = proposed?;
        Some(Proposal { origin: Origin::Whole(pick), config: Some(config), scope: Scope::Whole })
    }

    pub fn observe(&mut self, proposal: Proposal, feedback: Feedback) {
        match (proposal.origin, &mut self.layouts) {
            (Origin::Layouts(purpose), Some(layouts)) => layouts.observe(purpose, feedback),
            (Origin::Layouts(_), None) => {}
            (Origin::Whole(pick), _) => {
                let cost = feedback.rating.map(|rating| self.partition.overall(&rating));
                self.whole.observe(pick, cost, feedback.seconds, feedback.is_repeat);
            }
        }
    }

    /// Tells the search for all sizes of a config's cost.
    pub fn recall(&mut self, config: &str, cost: Option<f64>) {
        self.whole.recall(config, cost);
    }

    /// Whether the buckets have searches of their own.
    pub fn has_buckets(&self) -> bool {
        self.layouts.is_some()
    }

    /// Tells the searches of the champion's layout what these trials show, oldest first.
    pub fn recall_buckets(&mut self, trials: &[(String, Option<Timing>)]) {
        self.layouts.iter_mut().for_each(|layouts| layouts.recall(trials));
    }

    /// Queues something like this config, which may be one for another problem.
    pub fn suggest(&mut self, config: &str) {
        self.whole.suggest(config);
        self.suggest_layout(config);
    }

    /// The same, ahead of all others.
    pub fn suggest_first(&mut self, config: &str) {
        self.whole.suggest_first(config);
        self.suggest_layout(config);
    }

    fn suggest_layout(&mut self, config: &str) {
        if let Some(layouts) = self.layouts.as_mut().filter(|_| self.whole.is_guided())
            && let Some(allowed) = self.whole.nearest(config)
        {
            layouts.suggest(config, &allowed);
        }
    }
}
