//! Chooses the layout that all buckets of a range of sizes share, such as narrow or widened weights.
//!
//! A layout is judged over all buckets, each with its own best part. Most of the time goes to the
//! champion's layout. The rest opens others, and improves those that show promise. One whose parts
//! add up to less than the champion's time challenges it as a whole.

use std::{collections::VecDeque, iter::Peekable};

use tilewright_results::internal::Timing;

use super::{
    Feedback,
    layout::{LayoutSearch, PartTrial},
    turns::{Turns, effort, patience},
};
use crate::{
    provider::Buckets,
    tune::{
        rating::{Partition, Rating, Scope},
        session::Session,
    },
};

/// The activities, and their shares of the time.
const LEADER: usize = 0;
const RIVALS: usize = 1;
const SHARES: [f64; 2] = [0.6, 0.4];

/// A new layout competes with the open rivals as if it had this [`effort`] for each of them.
const OPENING_EFFORT: f64 = 0.25;

pub(super) struct Layouts<'a> {
    buckets: &'a dyn Buckets,
    partition: Partition,
    session: &'a Session<'a>,
    /// The champion's comes first.
    open: Vec<LayoutSearch<'a>>,
    /// Configs whose layouts are opened next, with parts like theirs. The provider's own follow.
    suggested: VecDeque<String>,
    unopened: Peekable<Box<dyn Iterator<Item = Option<String>> + 'a>>,
    trials: u64,
    turns: Turns<2>,
}

/// What a proposal of [`Layouts`] is for.
pub(super) enum Purpose {
    /// The first config of a layout, which is timed at all sizes.
    Opening(String),
    /// The same for the best config of this open layout.
    Challenge(usize),
    Part(usize, PartTrial),
}

impl<'a> Layouts<'a> {
    pub fn new(buckets: &'a dyn Buckets, session: &'a Session) -> Self {
        Self {
            partition: Partition(buckets.ranges()),
            open: Vec::new(),
            suggested: VecDeque::new(),
            unopened: buckets.layouts().peekable(),
            trials: 0,
            turns: Turns::new(SHARES),
            buckets,
            session,
        }
    }

    pub fn is_used_up(&mut self) -> bool {
        self.open.iter().all(|it| it.is_used_up() && it.is_timed_whole) && !self.has_unopened()
    }

    fn has_unopened(&mut self) -> bool {
        !self.suggested.is_empty() || self.unopened.peek().is_some()
    }

    /// Puts the champion's layout first.
    pub fn follow(&mut self, champion: &str, rating: &Rating) {
        match self.find(champion) {
            Some(index) => self.open[..=index].rotate_right(1),
            None => {
                let search =
                    LayoutSearch::new(self.buckets, champion, rating, self.session.options);
                self.open.insert(0, search);
            }
        }
        self.open[0].follow(champion, rating);
    }

    fn find(&self, config: &str) -> Option<usize> {
        if self.open.first().is_some_and(|leader| leader.config == config) {
            return Some(0);
        }
        let key = self.buckets.layout(config);
        self.open.iter().position(|layout| layout.key == key)
    }

    /// `config` has the parts to try, and `allowed` the nearest layout that the space has.
    pub fn suggest(&mut self, config: &str, allowed: &str) {
        self.open.iter_mut().take(1).for_each(|leader| leader.suggest(config));
        self.suggested.extend(self.compose(allowed, Some(config)));
    }

    pub fn recall(&mut self, trials: &[(String, Option<Timing>)]) {
        let (partition, timer) = (&self.partition, self.session.recall_timer());
        self.open.iter_mut().take(1).for_each(|leader| leader.recall(trials, partition, &timer));
    }

    /// The next trial: its purpose, config and scope. `None` only passes the turn: see
    /// [`Self::is_used_up`].
    pub fn propose(&mut self, may_explore: bool) -> Option<(Purpose, Option<String>, Scope)> {
        let leader = self.open.first()?;
        let (least, is_idle) = (self.partition.overall(&leader.rating), leader.is_used_up());
        let is_due = |it: &LayoutSearch| {
            !it.is_timed_whole && (it.is_used_up() || self.partition.overall(&it.rating) < least)
        };
        if let Some(index) = self.open.iter().position(is_due) {
            return Some((
                Purpose::Challenge(index),
                Some(self.open[index].config.clone()),
                Scope::Whole,
            ));
        }
        let patience = if may_explore { patience(self.trials) } else { 0.0 };
        let rival = self.next_rival(least).filter(|&(_, effort)| is_idle || effort < patience);
        let index = match (self.turns.next([!is_idle, rival.is_some()])?, rival) {
            (RIVALS, Some((None, _))) => return self.open_next(),
            (RIVALS, Some((Some(index), _))) => index,
            _ => 0,
        };
        let layout = &mut self.open[index];
        let trial = layout.propose(may_explore && index == 0, self.session.clock)?;
        let (config, bucket) = (trial.config.clone(), trial.bucket);
        let scope = if index == 0 {
            Scope::Bucket(bucket)
        } else {
            Scope::Rival(bucket, layout.rating.clone())
        };
        Some((Purpose::Part(index, trial), config, scope))
    }

    /// The rival with the least [`effort`], and that effort. Without an index, it is a new layout.
    fn next_rival(&mut self, least: f64) -> Option<(Option<usize>, f64)> {
        let opened = if self.suggested.is_empty() { self.open.len() - 1 } else { 0 };
        let opening = self.has_unopened().then_some((None, OPENING_EFFORT * opened as f64));
        let rivals = self.open.iter().enumerate().skip(1).filter(|(_, it)| !it.is_used_up());
        let efforts = rivals.map(|(index, it)| {
            (Some(index), effort(it.trials, self.partition.overall(&it.rating) / least))
        });
        opening.into_iter().chain(efforts).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn open_next(&mut self) -> Option<(Purpose, Option<String>, Scope)> {
        let config = self.suggested.pop_front().or_else(|| self.next_unopened())?;
        if let Some(index) = self.find(&config) {
            self.open[index].suggest(&config);
            return None;
        }
        Some((Purpose::Opening(config.clone()), Some(config), Scope::Whole))
    }

    /// A config for the provider's next layout, unless that is illegal or open already.
    fn next_unopened(&mut self) -> Option<String> {
        let layout = self.unopened.next().flatten().filter(|it| self.find(it).is_none())?;
        self.compose(&layout, None)
    }

    /// A config with this one's layout. Each part is like that of the `model`, or else the
    /// bucket's default.
    fn compose(&self, layout: &str, model: Option<&str>) -> Option<String> {
        let parts = model.and_then(|model| self.buckets.parts(model)).unwrap_or_default();
        (0..self.partition.count()).try_fold(layout.to_owned(), |config, bucket| {
            let space = self.buckets.space(bucket, layout)?;
            let point = parts.get(bucket).and_then(|part| space.nearest(part));
            let part = space.config(point.as_ref().unwrap_or(space.start()));
            self.buckets.with_part(&config, bucket, &part).or(Some(config))
        })
    }

    pub fn observe(&mut self, purpose: Purpose, feedback: Feedback) {
        let activity = if matches!(purpose, Purpose::Part(0, _)) { LEADER } else { RIVALS };
        self.turns.charge(activity, feedback.seconds);
        self.trials += 1;
        match (purpose, &feedback.rating) {
            (Purpose::Opening(config), Some(rating)) => {
                let mut search =
                    LayoutSearch::new(self.buckets, &config, rating, self.session.options);
                // What tuning has found for the leading layout often holds for another.
                self.open.first().inspect(|leader| search.suggest(&leader.config));
                self.open.push(search);
            }
            (Purpose::Opening(_), None) => {}
            (Purpose::Challenge(index), Some(rating)) => {
                let config = self.open[index].config.clone();
                self.open[index].follow(&config, rating);
            }
            (Purpose::Challenge(index), None) => drop(self.open.remove(index)),
            (Purpose::Part(index, trial), _) => {
                self.open[index].observe(trial, feedback, index > 0)
            }
        }
    }
}
