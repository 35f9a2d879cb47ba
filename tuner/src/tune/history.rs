//! What earlier runs found out about one problem.
//!
//! A record is about code, and the hash tells whether a config still gives that code. So no record
//! is ever distrusted for its age or origin, and a stale one simply matches nothing.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use tilewright_kernels::{Config, GENERATOR_VERSION};
use tilewright_results::{
    Database, DatabaseError,
    internal::{Claim, Key, Status, Trial, Writer},
};

use super::bands::Band;
use crate::search::fingerprint;

/// The most former winners that are timed again.
const FORMER_WINNERS: usize = 8;

/// So many of the best trials are recalled first, in case there is no time for all.
const BEST_TRIALS: usize = 256;

/// So many of the best configs whose code has changed are worth an early trial.
const PROMISING: usize = 16;

/// For each code, its ratio to the reference, or `None` if it failed.
pub(super) type Costs = HashMap<u64, Option<f64>>;

/// What a trial is known by in [`Costs`]: its code or, if there was none, its config's stored text.
pub(super) fn identity(code_hash: u64, config: &str) -> u64 {
    match code_hash {
        0 => fingerprint(config),
        hash => hash,
    }
}

pub(super) struct History {
    /// Oldest first, each with whether it is marked as stale.
    trials: Vec<(Trial<String>, bool)>,
    pub claims: Vec<Claim>,
    /// The winner is stale, so any record may be.
    pub is_outdated: bool,
}

/// Something to tell the strategy.
pub(super) enum Lesson {
    Cost(Config, Option<f64>),
    /// It did well with other code.
    Promising(Config),
}

impl History {
    pub fn read(database: &Database, key: &Key) -> Result<Self, DatabaseError> {
        let mut trials = Vec::new();
        database.for_each_trial(key, |trial| trials.push((trial.record, trial.stale)))?;
        let is_outdated = database.stored_winner(key)?.is_some_and(|winner| winner.is_stale(key));
        Ok(Self { trials, claims: database.claims(key)?, is_outdated })
    }

    /// The winner and its rivals from other databases. With new code, beaten ones may win again.
    pub fn former_winners(&self) -> Vec<Config> {
        let mut seen = HashSet::new();
        let claims = self.claims.iter().filter(|claim| {
            !claim.retired || self.is_outdated && !self.has_failed(claim.winner.code_hash)
        });
        let configs = claims.map(|claim| &claim.winner.config).filter(|&text| seen.insert(text));
        configs.filter_map(|text| text.parse().ok()).take(FORMER_WINNERS).collect()
    }

    pub fn has_tried(&self, code: u64) -> bool {
        self.trials.iter().any(|(trial, _)| code_of(trial) == code)
    }

    pub fn has_failed(&self, code: u64) -> bool {
        self.trials.iter().any(|(trial, _)| code_of(trial) == code && trial.status != Status::Ok)
    }

    /// The cost of every code, in terms of this run's `reference`, against which it has measured
    /// the `fresh` ones. A failure outweighs a time.
    pub fn costs(&self, reference: Option<u64>, fresh: &Costs) -> Costs {
        let (scales, mut costs) = (self.scales(reference, fresh), Costs::new());
        for (trial, _) in &self.trials {
            let timing = trial.timing.filter(|_| trial.status == Status::Ok);
            let cost = timing.map(|timing| timing.ratio * scales[&timing.reference_hash]);
            costs.entry(code_of(trial)).and_modify(|old| *old = old.and(cost)).or_insert(cost);
        }
        costs
    }

    /// What turns a ratio to each earlier reference into one to this run's. A code that was timed
    /// beside both tells that. Without one, the best of then is taken to equal the best of now.
    fn scales(&self, reference: Option<u64>, fresh: &Costs) -> HashMap<u64, f64> {
        let best = fresh.values().flatten().copied().reduce(f64::min).unwrap_or(1.0);
        let (mut scales, mut bridged) = (HashMap::new(), HashMap::new());
        for (trial, timing) in self.trials.iter().filter_map(|(it, _)| Some((it, it.timing?))) {
            let scale: &mut f64 = scales.entry(timing.reference_hash).or_default();
            *scale = scale.max(best / timing.ratio);
            if let Some(Some(cost)) = fresh.get(&trial.code_hash) {
                bridged.entry(timing.reference_hash).or_insert(cost / timing.ratio);
            }
        }
        scales.extend(bridged);
        scales.extend(reference.map(|reference| (reference, 1.0)));
        scales
    }

    /// Passes on what the trials teach while there is time, and marks those that prove stale.
    /// Proving that takes generating the code, so it is done only where there is reason to doubt.
    pub fn teach(
        mut self,
        (database, key): (&Writer, &Key),
        costs: &Costs,
        has_time: impl Fn() -> bool,
        mut learn: impl FnMut(Lesson),
    ) -> Result<(), DatabaseError> {
        let cost = |trial: &Trial<String>| costs.get(&code_of(trial)).copied().flatten();
        self.trials.retain(|(_, is_marked)| !is_marked);
        let mut order = Vec::from_iter(0..self.trials.len());
        let rank = |&at: &usize| cost(&self.trials[at].0).unwrap_or(f64::INFINITY).to_bits();
        order.sort_by_cached_key(rank);
        order[BEST_TRIALS.min(self.trials.len())..].sort_unstable();

        let mut stale = Vec::new();
        for (trial, _) in order.into_iter().take_while(|_| has_time()).map(|at| &self.trials[at]) {
            let config = trial.config.parse().ok();
            let is_doubtful =
                self.is_outdated || trial.generator != GENERATOR_VERSION || config.is_none();
            if is_doubtful && trial.is_stale(key) {
                let is_promising = stale.len() < PROMISING && cost(trial).is_some();
                config
                    .filter(|_| is_promising)
                    .into_iter()
                    .for_each(|it| learn(Lesson::Promising(it)));
                stale.push(trial.clone());
            } else if let Some(config) = config {
                learn(Lesson::Cost(config, cost(trial)));
            }
        }
        if stale.is_empty() { Ok(()) } else { database.mark_stale(key, &stale) }
    }
}

fn code_of(trial: &Trial<String>) -> u64 {
    identity(trial.code_hash, &trial.config)
}

/// The costs of knobs within one of the bands, where the champion's cost 1.
///
/// Trials that agree in all other bands differ by this band alone. The champion of their time also
/// belongs to the next such group, so costs carry back from one group to the one before.
pub(super) fn band_costs(
    trials: &[Trial],
    bands: &[Band],
    index: usize,
    champion: &Config,
) -> IndexMap<Config, Option<f64>> {
    let sizes: usize = bands.iter().map(|band| band.sizes.len()).sum();
    let exponent = sizes as f64 / bands[index].sizes.len() as f64;
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for Trial { config, timing, .. } in trials {
        let mut parts = Vec::from_iter(bands.iter().map(|band| band.part_of(config)));
        let part = parts.remove(index);
        let others = fingerprint(parts);
        groups.entry(others).or_default().push((part, *timing));
    }
    let mut costs = IndexMap::from([(bands[index].part_of(champion), Some(1.0))]);
    for group in groups.into_values().rev() {
        let known = group.iter().find_map(|(part, timing)| costs.get(part)?.zip(*timing));
        let Some((cost, anchor)) = known else { continue };
        for (part, timing) in group {
            if timing.is_none_or(|timing| timing.reference_hash == anchor.reference_hash) {
                let gain = timing.map(|timing| (timing.ratio / anchor.ratio).powf(exponent));
                costs.entry(part).or_insert(gain.map(|gain| gain * cost));
            }
        }
    }
    costs
}

#[cfg(test)]
mod tests {
    use tilewright_kernels::{Problem, Size};
    use tilewright_results::internal::Timing;

    use super::*;
    use crate::tune::bands;

    fn trial<C>(config: C, code_hash: u64, reference_hash: u64, ratio: Option<f64>) -> Trial<C> {
        let timing = ratio.map(|ratio| Timing { seconds: 1.0, samples: 1, ratio, reference_hash });
        let status = if timing.is_some() { Status::Ok } else { Status::Wrong };
        Trial { config, code_hash, generator: 0, status, detail: String::new(), timing }
    }

    #[test]
    fn ratios_to_other_references_are_converted() {
        let (now, bridged, unrelated) = (10, 20, 30);
        let trials = [
            (1, now, Some(0.75)),
            (2, bridged, Some(2.0)),
            (3, bridged, Some(1.0)),
            (4, unrelated, Some(4.0)),
            (5, unrelated, Some(8.0)),
            (6, now, Some(0.1)),
            (6, now, None),
        ];
        let trials = trials.map(|(code, it, ratio)| (trial(String::new(), code, it, ratio), false));
        let history = History { trials: trials.into(), claims: Vec::new(), is_outdated: false };
        let costs = history.costs(Some(now), &Costs::from([(2, Some(0.5))]));
        assert_eq!(
            [1, 2, 3, 4, 5, 6].map(|code| costs[&code]),
            [Some(0.75), Some(0.5), Some(0.25), Some(0.5), Some(1.0), None]
        );
    }

    #[test]
    fn costs_within_a_band_carry_across_gains_in_another() {
        let bands = bands::bands(&Problem::new(Size::Dynamic { min: 5, max: 64 }, 8, 8));
        let part = bands::tests::with_rows;
        let config = |small, large| bands::replace(&bands, &part(large), 0, &part(small));
        let trials = [(1, 1, 1.0), (2, 1, 2.0), (1, 9, 0.5), (3, 9, 0.25)]
            .map(|(small, large, ratio)| trial(config(small, large), 0, 0, Some(ratio)));
        let costs = band_costs(&trials, &bands, 0, &config(3, 9));
        assert_eq!([1, 2, 3].map(|tile| costs[&part(tile)]), [4.0, 16.0, 1.0].map(Some));
    }
}
