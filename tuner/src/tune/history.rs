//! What earlier runs found out about one problem.
//!
//! A record is about code, and the fingerprint tells whether a config still gives that code. So no
//! record is distrusted for its age or origin, and a stale one simply matches nothing.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use tilewright_results::{
    Database, DatabaseError, RunId,
    internal::{Claim, Recorded, Status, Trial, Version, Winner},
};

use crate::{provider::Job, ratios::Ratios, search::quick_hash};

/// The most former winners that are timed again.
const FORMER_WINNERS: usize = 8;

/// This many of the best trials are recalled first, in case there is no time for all.
const BEST_TRIALS: usize = 256;

/// This many of the best configs whose code has changed are worth an early trial.
const PROMISING: usize = 16;

/// For each code, its ratio to the reference, or `None` if it failed.
pub(super) type Costs = HashMap<u64, Option<f64>>;

/// What a trial is known by in [`Costs`]: its code or, if there was none, its config.
pub(super) fn identity(code_hash: u64, config: &str) -> u64 {
    match code_hash {
        0 => quick_hash(config),
        hash => hash,
    }
}

/// Whether the config now gives other code than this, where 0 stands for none.
pub(super) fn is_stale(job: &Job, config: &str, code_hash: u64) -> bool {
    job.provider.fingerprint(config).unwrap_or(0) != code_hash
}

pub(super) struct History {
    /// Oldest first, without those that are marked as stale, or whose failure may have passed.
    trials: Vec<Trial>,
    pub claims: Vec<Claim>,
    /// The winner is stale, so any record may be.
    pub is_outdated: bool,
}

/// Something to tell the strategy about a config.
pub(super) enum Recollection<'a> {
    Cost(&'a str, Option<f64>),
    /// It did well with other code.
    Promising(&'a str),
}

impl History {
    pub fn read(database: &Database, job: &Job) -> Result<Self, DatabaseError> {
        let mut trials = Vec::new();
        database.for_each_trial(&job.key, |it| trials.extend((!it.stale).then_some(it)))?;
        let claims = database.claims(&job.key)?;
        let winner = database.winner(&job.key)?;
        winner.iter().for_each(|winner| rescale(&mut trials, winner, &claims));
        let last_passes = last_passes(&trials, &claims);
        trials.retain(|Recorded { run, made, record, .. }| {
            let was_environment_sound = !job.provider.depends_on_environment()
                || last_passes.get(run).is_some_and(|last| last >= made);
            record.timing.is_some() || was_environment_sound && !job.provider.may_pass_now(record)
        });
        Ok(Self {
            trials: trials.into_iter().map(|trial| trial.record).collect(),
            claims,
            is_outdated: winner.is_some_and(|it| is_stale(job, &it.config, it.code_hash)),
        })
    }

    /// The winner and its rivals from other databases. With new code, beaten ones may win again.
    pub fn former_winners(&self) -> impl Iterator<Item = &Winner> {
        let mut seen = HashSet::new();
        let claims = self.claims.iter().filter(|claim| {
            !claim.retired || self.is_outdated && !self.has_failed(claim.winner.code_hash)
        });
        let winners = claims.map(|claim| &claim.winner);
        winners.filter(move |winner| seen.insert(&winner.config)).take(FORMER_WINNERS)
    }

    /// The trials that did best and whose code has never failed, the best first.
    pub fn runners_up(&self) -> impl Iterator<Item = &Trial> {
        let costs = self.costs(None, &Costs::new());
        let timed = self.trials.iter().filter_map(|trial| Some((costs[&code_of(trial)]?, trial)));
        let mut timed = Vec::from_iter(timed);
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        timed.into_iter().take(BEST_TRIALS).map(|(_, trial)| trial)
    }

    /// The config that the stored winner was timed against, unless it has failed since.
    pub fn reference(&self) -> Option<&str> {
        let code = self.claims.first()?.winner.timing.reference_hash;
        let trial = self.trials.iter().find(|trial| trial.code_hash == code)?;
        (!self.has_failed(code)).then_some(&trial.config)
    }

    pub fn has_tried(&self, code: u64) -> bool {
        self.trials.iter().any(|trial| code_of(trial) == code)
    }

    pub fn has_failed(&self, code: u64) -> bool {
        self.trials.iter().any(|trial| code_of(trial) == code && trial.status != Status::Ok)
    }

    /// The cost of every code, in terms of this run's `reference`, against which it has measured
    /// the `fresh` ones. A failure outweighs a time.
    pub fn costs(&self, reference: Option<u64>, fresh: &Costs) -> Costs {
        let (scales, mut costs) = (self.scales(reference, fresh), Costs::new());
        for trial in &self.trials {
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
        for (trial, timing) in self.trials.iter().filter_map(|it| Some((it, it.timing?))) {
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

    /// Passes on what the trials show while there is time, and gives those that prove stale.
    /// Proving that may take generating the code, so only doubtful trials are checked.
    pub fn recall(
        self,
        job: &Job,
        costs: &Costs,
        has_time: impl Fn() -> bool,
        mut tell: impl FnMut(Recollection),
    ) -> Vec<Trial> {
        let cost = |trial: &Trial| costs.get(&code_of(trial)).copied().flatten();
        let mut order = Vec::from_iter(0..self.trials.len());
        order.sort_by_cached_key(|&at| cost(&self.trials[at]).unwrap_or(f64::INFINITY).to_bits());
        order[BEST_TRIALS.min(self.trials.len())..].sort_unstable();

        let mut stale = Vec::new();
        for trial in order.into_iter().take_while(|_| has_time()).map(|at| &self.trials[at]) {
            if self.is_doubtful(job, trial) && is_stale(job, &trial.config, trial.code_hash) {
                if stale.len() < PROMISING && cost(trial).is_some() {
                    tell(Recollection::Promising(&trial.config));
                }
                stale.push(trial.clone());
            } else {
                tell(Recollection::Cost(&trial.config, cost(trial)));
            }
        }
        stale
    }

    /// A trial records the generator's version, but not that of a user's sources.
    fn is_doubtful(&self, Job { provider, .. }: &Job, trial: &Trial) -> bool {
        self.is_outdated
            || provider.version() != Version { generator: trial.generator, sources: 0 }
            || provider.canonical(&trial.config).is_none()
    }
}

/// Removes the luck from stored ratios, or this run's trials would all seem slow beside them.
fn rescale(trials: &mut [Recorded<Trial>], winner: &Winner, claims: &[Claim]) {
    let mut ratios = Ratios::new(winner, claims);
    for trial in trials {
        if let (Some(ratio), Some(timing)) = (ratios.next(trial), &mut trial.record.timing)
            && timing.reference_hash == winner.timing.reference_hash
        {
            timing.ratio = ratio;
        }
    }
}

/// For each run, the last moment at which some config is known to have passed.
fn last_passes(trials: &[Recorded<Trial>], claims: &[Claim]) -> HashMap<RunId, SystemTime> {
    let passed = trials.iter().filter(|it| it.record.timing.is_some()).map(|it| (it.run, it.made));
    let mut last = HashMap::new();
    for (run, made) in passed.chain(claims.iter().map(|claim| (claim.run, claim.made))) {
        last.entry(run).and_modify(|last| *last = made.max(*last)).or_insert(made);
    }
    last
}

fn code_of(trial: &Trial) -> u64 {
    identity(trial.code_hash, &trial.config)
}

#[cfg(test)]
mod tests {
    use tilewright_results::internal::Timing;

    use super::*;

    fn trial(code_hash: u64, reference_hash: u64, ratio: Option<f64>) -> Trial {
        let timing = ratio.map(|ratio| Timing { seconds: 1.0, samples: 1, ratio, reference_hash });
        let status = if timing.is_some() { Status::Ok } else { Status::Wrong };
        let (config, detail) = Default::default();
        Trial { config, code_hash, generator: 0, status, detail, timing }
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
        let trials = trials.map(|(code, it, ratio)| trial(code, it, ratio));
        let history = History { trials: trials.into(), claims: Vec::new(), is_outdated: false };
        let costs = history.costs(Some(now), &Costs::from([(2, Some(0.5))]));
        assert_eq!(
            [1, 2, 3, 4, 5, 6].map(|code| costs[&code]),
            [Some(0.75), Some(0.5), Some(0.25), Some(0.5), Some(1.0), None]
        );
    }
}
