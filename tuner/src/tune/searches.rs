//! The searches that a problem has under way: one for all its sizes, or later one for each bucket.
//!
//! A bucket's search proposes parts, and each is tried as the champion with that one part changed.

use std::rc::Rc;

use tilewright_results::internal::Timing;
use tilewright_spaces::space::Point;

use super::{bucket_costs::bucket_costs, search::Search, session::Session};
use crate::provider::{Buckets, ConfigSpace};

/// After so many configs in a row whose code was known, a space counts as used up.
const REPEAT_LIMIT: u32 = 500;

struct BucketSearch {
    /// `None` for all sizes at once.
    bucket: Option<usize>,
    search: Search,
    seconds: f64,
    repeats: u32,
    /// The champion's cost within the bucket, which gains in other buckets leave alone.
    champion_cost: f64,
}

impl BucketSearch {
    fn new(bucket: Option<usize>, search: Search) -> Self {
        Self { bucket, search, seconds: 0.0, repeats: 0, champion_cost: 1.0 }
    }
}

/// A config to try.
pub(super) struct Proposal {
    search: usize,
    point: Point,
    /// `None` if the part does not go with the champion's others.
    pub config: Option<String>,
    /// The only bucket in which it differs from the champion.
    pub bucket: Option<usize>,
}

/// What came of a [`Proposal`].
pub(super) struct Feedback {
    /// Its ratio to the reference or, for a bucket, to the champion within that bucket.
    pub ratio: Option<f64>,
    pub has_won: bool,
    /// Its code had been tried before.
    pub is_repeat: bool,
    pub seconds: f64,
}

pub(super) struct Searches<'a> {
    buckets: Option<&'a dyn Buckets>,
    session: &'a Session<'a>,
    open: Vec<BucketSearch>,
}

impl<'a> Searches<'a> {
    pub fn new(
        space: Rc<dyn ConfigSpace>,
        buckets: Option<&'a dyn Buckets>,
        session: &'a Session,
    ) -> Self {
        let open = vec![BucketSearch::new(None, Search::new(space, session.options))];
        Self { buckets, session, open }
    }

    /// The config from which the search for all sizes starts.
    pub fn start(&self) -> Option<String> {
        Some(self.open.first()?.search.start())
    }

    pub fn are_used_up(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether the buckets have searches of their own.
    pub fn are_split(&self) -> bool {
        self.open.iter().any(|it| it.bucket.is_some())
    }

    /// Replaces the search for all sizes by one for each bucket, if that is still to do. A bucket
    /// that the user's settings leave no space keeps the champion's part.
    pub fn split(&mut self, champion: Option<&str>) -> bool {
        let is_due = self.open.iter().any(|it| it.bucket.is_none());
        let Some((buckets, champion)) = self.buckets.zip(champion).filter(|_| is_due) else {
            return false;
        };
        let search = |(bucket, part): (usize, String)| {
            let mut search = Search::new(buckets.space(bucket, champion)?, self.session.options);
            search.suggest(&part);
            Some(BucketSearch::new(Some(bucket), search))
        };
        let parts = buckets.parts(champion).unwrap_or_default();
        self.open = parts.into_iter().enumerate().filter_map(search).collect();
        true
    }

    /// Asks the search that has had the least time. One that is used up is closed instead.
    pub fn propose(&mut self, champion: Option<&str>) -> Option<Proposal> {
        let searches = self.open.iter_mut().enumerate();
        let (index, chosen) = searches.min_by(|(_, a), (_, b)| a.seconds.total_cmp(&b.seconds))?;
        let proposed = chosen.search.propose(chosen.seconds, self.session.clock);
        let Some((point, part)) = proposed.filter(|_| chosen.repeats < REPEAT_LIMIT) else {
            if !self.split(champion) {
                self.open.remove(index);
            }
            return None;
        };
        let (config, bucket) = match (self.buckets, chosen.bucket, champion) {
            (Some(buckets), Some(bucket), Some(champion)) => {
                (buckets.with_part(champion, bucket, &part), Some(bucket))
            }
            _ => (Some(part), None),
        };
        Some(Proposal { search: index, point, config, bucket })
    }

    pub fn observe(&mut self, proposal: Proposal, feedback: Feedback) {
        let asked = &mut self.open[proposal.search];
        let cost = feedback.ratio.map(|ratio| ratio * asked.champion_cost);
        if let Some(cost) = cost.filter(|_| feedback.has_won && asked.bucket.is_some()) {
            asked.champion_cost = asked.champion_cost.min(cost);
        }
        asked.search.observe(proposal.point, cost);
        asked.repeats = if feedback.is_repeat { asked.repeats + 1 } else { 0 };
        asked.seconds += feedback.seconds;
    }

    /// Tells the searches of a config's ratio to the reference, before any split.
    pub fn recall(&mut self, config: &str, ratio: Option<f64>) {
        self.open.iter_mut().for_each(|it| it.search.recall(config, ratio));
    }

    /// Tells the buckets' searches what these trials show, oldest first, while there is time.
    pub fn recall_buckets(&mut self, trials: &[(String, Option<Timing>)], champion: &str) {
        let has_time = self.session.recall_timer();
        let Some((buckets, own_parts)) =
            self.buckets.and_then(|it| Some((it, it.parts(champion)?)))
        else {
            return;
        };
        let in_parts = |(config, timing): &(String, _)| Some((buckets.parts(config)?, *timing));
        let trials = Vec::from_iter(trials.iter().take_while(|_| has_time()).filter_map(in_parts));
        for BucketSearch { bucket, search, .. } in &mut self.open {
            let Some(bucket) = bucket.filter(|_| has_time()) else { continue };
            let costs = bucket_costs(&trials, bucket, buckets.shares()[bucket], &own_parts[bucket]);
            let costs = costs.into_iter().take_while(|_| has_time());
            costs.for_each(|(part, cost)| search.recall(part, cost));
        }
    }

    pub fn suggest(&mut self, config: &str) {
        self.open.iter_mut().for_each(|it| it.search.suggest(config));
    }

    pub fn suggest_first(&mut self, config: &str) {
        self.open.iter_mut().for_each(|it| it.search.suggest_first(config));
    }
}
