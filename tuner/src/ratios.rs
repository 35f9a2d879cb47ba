//! Puts the stored ratios of a problem's trials on the scale of its winner's ratio.
//!
//! A trial is timed beside the champion, and its ratio is that result times the champion's ratio.
//! The first release never measured the latter afresh, so the luck of every promotion stayed in all
//! later trials of the run. Such a *chained* run is known by a claim without a ratio interval. Its
//! champions count as no faster than a race showed at its end, and each trial keeps its distance
//! from the champion of its time.

use std::collections::HashMap;

use tilewright_results::{
    RunId,
    internal::{Claim, Recorded, Status, Trial, Winner},
};

pub(crate) struct Ratios<'a> {
    winner: &'a Winner,
    /// `None` for a run whose ratios are anchored in races, and so stand as they are.
    chains: HashMap<RunId, Option<Chain>>,
}

/// The champions of a chained run.
struct Chain {
    /// The lowest stored ratio so far, which stands for the champion's.
    champion: f64,
    /// The ratio that a race gave the last of them, or else the winner's.
    floor: f64,
}

impl Chain {
    fn down_to(floor: f64) -> Self {
        Self { champion: f64::INFINITY, floor }
    }

    fn rescale(&mut self, ratio: f64) -> f64 {
        self.champion = self.champion.min(ratio);
        ratio * (self.floor / self.champion).max(1.0)
    }
}

impl<'a> Ratios<'a> {
    pub fn new(winner: &'a Winner, claims: &[Claim]) -> Self {
        let raced = claims.iter().filter(|claim| {
            claim.winner.is_raced()
                && claim.winner.timing.reference_hash == winner.timing.reference_hash
        });
        let chain = |Claim { run, winner, .. }: &Claim| {
            (*run, winner.ratio_interval.is_none().then(|| Chain::down_to(winner.timing.ratio)))
        };
        Self { winner, chains: raced.map(chain).collect() }
    }

    /// The ratio of the next trial, in the order in which its run made them. `None` if it failed,
    /// is stale or has another reference.
    ///
    /// The winner's ratio rests on many more samples, so it holds for the winner's own trial.
    pub fn next(&mut self, Recorded { run, stale, record, .. }: &Recorded<Trial>) -> Option<f64> {
        let winning = self.winner.timing;
        let timing = record.timing.filter(|_| record.status == Status::Ok && !stale)?;
        let chain = self.chains.entry(*run).or_insert(Some(Chain::down_to(winning.ratio)));
        let ratio = (timing.reference_hash == winning.reference_hash)
            .then(|| chain.as_mut().map_or(timing.ratio, |chain| chain.rescale(timing.ratio)));
        match record.code_hash == self.winner.code_hash {
            true => Some(winning.ratio),
            false => ratio,
        }
    }
}
