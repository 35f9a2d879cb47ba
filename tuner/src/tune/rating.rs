//! How a config does in each bucket of sizes, and how those add up to one ratio.
//!
//! Every timed size counts the same, in a geometric mean. A problem without buckets has one.

use std::ops::Range;

use crate::{
    provider::{Provider, SizeRange},
    race::statistics::geometric_mean,
};

/// What a trial has found out about a config that works.
#[derive(Clone, Debug)]
pub(super) struct Rating {
    /// Its time over the reference's, in each bucket.
    pub ratios: Vec<f64>,
    /// For one call at the largest sizes.
    pub seconds: f64,
    /// The rounds that timed it. With none, the figures are estimates.
    pub rounds: usize,
}

/// Where a trial is timed, and so what it can show.
#[derive(Clone)]
pub(super) enum Scope {
    /// At all sizes.
    Whole,
    /// In the one bucket in which it differs from the champion.
    Bucket(usize),
    /// In the one bucket in which it differs from a config with this rating. That cannot promote
    /// it.
    Rival(usize, Rating),
}

impl Scope {
    pub fn bucket(&self) -> Option<usize> {
        match *self {
            Self::Whole => None,
            Self::Bucket(bucket) | Self::Rival(bucket, _) => Some(bucket),
        }
    }
}

/// How the timed sizes fall into buckets.
#[derive(Clone)]
pub(super) struct Partition(pub Vec<SizeRange>);

impl Partition {
    pub fn of(provider: &dyn Provider) -> Self {
        Self(provider.buckets().map(|buckets| buckets.ranges()).unwrap_or_default())
    }

    pub fn count(&self) -> usize {
        self.0.len().max(1)
    }

    /// The places of a bucket's sizes among all.
    pub fn sizes(&self, bucket: usize) -> Range<usize> {
        let first = self.0[..bucket].iter().map(|range| range.timed).sum();
        first..first + self.0[bucket].timed
    }

    /// The share of the timed sizes that a bucket has.
    pub fn share(&self, bucket: usize) -> f64 {
        let all: usize = self.0.iter().map(|range| range.timed).sum();
        self.0.get(bucket).map_or(1.0, |range| range.timed as f64 / all as f64)
    }

    /// Whether the largest sizes are timed within this bucket. `None` stands for all.
    pub fn has_largest(&self, bucket: Option<usize>) -> bool {
        bucket.is_none_or(|bucket| bucket + 1 == self.count())
    }

    /// A ratio for each bucket, from one for each size.
    pub fn by_bucket(&self, by_size: &[f64]) -> Vec<f64> {
        let mean = |ratios: &[f64]| geometric_mean(ratios.iter().copied());
        match self.0.len() {
            0 => vec![mean(by_size)],
            count => (0..count).map(|bucket| mean(&by_size[self.sizes(bucket)])).collect(),
        }
    }

    /// The ratio over all sizes.
    pub fn overall(&self, rating: &Rating) -> f64 {
        let weighted = |(bucket, ratio): (usize, &f64)| ratio.powf(self.share(bucket));
        rating.ratios.iter().enumerate().map(weighted).product()
    }
}
