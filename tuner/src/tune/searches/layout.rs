//! The search for the best config with one shared layout: a [`Portfolio`] for each bucket of sizes.
//!
//! A bucket's portfolio proposes parts. Each is tried as the layout's best config with that one
//! part changed, and timed only within the bucket.

use tilewright_results::internal::Timing;

use super::{
    Feedback,
    bucket_costs::bucket_costs,
    portfolio::{Pick, Portfolio},
};
use crate::{
    provider::Buckets,
    tune::{
        clock::Clock,
        rating::{Partition, Rating},
        session::Options,
    },
};

pub(super) struct LayoutSearch<'a> {
    buckets: &'a dyn Buckets,
    pub key: String,
    /// The best part that is known for each bucket, as one config.
    pub config: String,
    pub rating: Rating,
    /// That config has been timed as a whole, and not only part by part.
    pub is_timed_whole: bool,
    /// A bucket that the user's settings leave no space has none, and keeps its part.
    portfolios: Vec<Option<Portfolio>>,
    pub trials: u64,
}

/// A part that is being tried.
pub(super) struct PartTrial {
    pub bucket: usize,
    pick: Pick,
    /// `None` if the part does not go with the others.
    pub config: Option<String>,
}

impl<'a> LayoutSearch<'a> {
    /// From a config that has been timed.
    pub fn new(buckets: &'a dyn Buckets, config: &str, rating: &Rating, options: Options) -> Self {
        let portfolio = |bucket| Some(Portfolio::new(buckets.space(bucket, config)?, options));
        let mut search = Self {
            portfolios: (0..rating.ratios.len()).map(portfolio).collect(),
            key: buckets.layout(config),
            config: String::new(),
            rating: rating.clone(),
            is_timed_whole: true,
            trials: 0,
            buckets,
        };
        search.follow(config, rating);
        search
    }

    pub fn is_used_up(&self) -> bool {
        self.portfolios.iter().flatten().all(|portfolio| portfolio.is_used_up)
    }

    /// Goes on from this config, which has been timed as a whole.
    pub fn follow(&mut self, config: &str, rating: &Rating) {
        if config != self.config {
            let former = self.buckets.parts(&self.config).unwrap_or_default();
            for (bucket, portfolio, part) in self.with_parts(config) {
                if former.get(bucket) != Some(&part) {
                    portfolio.follow(&part, rating.ratios[bucket]);
                }
            }
        }
        (self.config, self.rating, self.is_timed_whole) = (config.into(), rating.clone(), true);
    }

    /// Queues the parts that are most like those of a config, which may have another layout.
    pub fn suggest(&mut self, config: &str) {
        self.with_parts(config).for_each(|(_, portfolio, part)| portfolio.suggest_first(&part));
    }

    fn with_parts(
        &mut self,
        config: &str,
    ) -> impl Iterator<Item = (usize, &mut Portfolio, String)> + use<'_, 'a> {
        let parts = self.buckets.parts(config).unwrap_or_default();
        let pairs = self.portfolios.iter_mut().zip(parts).enumerate();
        pairs.filter_map(|(bucket, (portfolio, part))| Some((bucket, portfolio.as_mut()?, part)))
    }

    /// From the bucket that has had the least time.
    pub fn propose(&mut self, may_explore: bool, clock: &Clock) -> Option<PartTrial> {
        let open =
            self.portfolios.iter_mut().enumerate().filter_map(|(at, it)| Some((at, it.as_mut()?)));
        let open = open.filter(|(_, portfolio)| !portfolio.is_used_up);
        let (bucket, portfolio) = open.min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))?;
        let (pick, part) = portfolio.propose(may_explore, clock)?;
        Some(PartTrial {
            bucket,
            pick,
            config: self.buckets.with_part(&self.config, bucket, &part),
        })
    }

    /// A rival layout takes any part that seems better. The champion's waits for a promotion.
    pub fn observe(&mut self, trial: PartTrial, feedback: Feedback, is_rival: bool) {
        let (PartTrial { bucket, pick, config }, rating) = (trial, feedback.rating);
        let cost = rating.as_ref().map(|rating| rating.ratios[bucket]);
        if let Some(portfolio) = &mut self.portfolios[bucket] {
            portfolio.observe(pick, cost, feedback.seconds, feedback.is_repeat);
        }
        self.trials += 1;
        let is_better = cost.is_some_and(|cost| cost < self.rating.ratios[bucket]);
        if let Some((config, rating)) = config.zip(rating).filter(|_| is_rival && is_better) {
            (self.config, self.rating, self.is_timed_whole) = (config, rating, false);
        }
    }

    /// Tells the portfolios what these trials show, oldest first, while there is time.
    pub fn recall(
        &mut self,
        trials: &[(String, Option<Timing>)],
        partition: &Partition,
        has_time: impl Fn() -> bool,
    ) {
        let in_parts =
            |(config, timing): &(String, _)| Some((self.buckets.parts(config)?, *timing));
        let trials = Vec::from_iter(trials.iter().take_while(|_| has_time()).filter_map(in_parts));
        let (config, ratios) = (self.config.clone(), self.rating.ratios.clone());
        for (bucket, portfolio, own) in self.with_parts(&config).take_while(|_| has_time()) {
            let costs = bucket_costs(&trials, bucket, partition.share(bucket), &own);
            for (part, cost) in costs.into_iter().skip(1).take_while(|_| has_time()) {
                // None of them has beaten the champion, whatever their noisy ratios suggest.
                portfolio.recall(part, cost.map(|cost| cost.max(1.001) * ratios[bucket]));
            }
        }
    }
}
