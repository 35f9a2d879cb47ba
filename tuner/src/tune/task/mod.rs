//! The tuning of one problem: what to try next, and what has been tried.
//!
//! Code is measured once, whichever config or run gave it. A search that proposes it again is told
//! the cost that is known.

mod opening;
mod records;
mod urgency;

use std::mem;

use indexmap::IndexSet;
use tilewright_results::internal::{Claim, Key, Status};

use super::{
    contest::{Contest, Entrant},
    events::Standing,
    history::{Costs, identity},
    searches::{Feedback, Proposal, Searches},
    session::{Halt, Session, TuneError},
};
use crate::provider::{Failure, Job, Trouble};

/// A problem with buckets looks for one config for all sizes for this share of its time. Then each
/// bucket gets a search of its own.
const COMMON_SHARE: f64 = 0.4;

/// The winners of so many similar problems are tried early.
const SIMILAR_PROBLEMS: usize = 4;

/// They are looked up again after so many trials.
const TRIALS_BETWEEN_SEEDS: u64 = 100;

pub(super) struct Task<'a> {
    job: &'a Job,
    session: &'a Session<'a>,
    standing: Standing,
    /// Every key of the database and of this run, and those that are most like this one.
    known: &'a IndexSet<Key>,
    similar: Option<Vec<Key>>,
    searches: Searches<'a>,
    contest: Contest<'a>,
    /// The code that this run has come across.
    tried: Costs,
    /// The code of earlier runs that it has not.
    earlier: Costs,
    /// The former winners, which have had their race once this run has a winner to publish.
    claims: Vec<Claim>,
    must_recall_buckets: bool,
    /// Some config has passed in this run.
    has_any_passed: bool,
    /// All configs that passed in this run have since failed, so the task has ended.
    is_environment_broken: bool,
    seconds: f64,
    /// The trial that gave the present winner.
    last_gain: u64,
    next_seeding: u64,
}

impl<'a> Task<'a> {
    pub fn new(job: &'a Job, known: &'a IndexSet<Key>, session: &'a Session) -> Result<Self, Halt> {
        let empty = |cause| Halt::Failed(TuneError::EmptySpace(job.label.clone(), cause));
        let provider = &*job.provider;
        Ok(Self {
            known,
            similar: None,
            searches: Searches::new(provider.space().map_err(empty)?, provider.buckets(), session),
            contest: Contest::new(provider, provider.runner(session.supervisor)?),
            tried: Costs::new(),
            earlier: Costs::new(),
            claims: Vec::new(),
            must_recall_buckets: false,
            has_any_passed: false,
            is_environment_broken: false,
            standing: Standing::new(job),
            seconds: 0.0,
            last_gain: 0,
            next_seeding: 1,
            job,
            session,
        })
    }

    pub fn into_standing(self) -> Standing {
        self.standing
    }

    /// Makes at most one trial.
    pub fn step(&mut self) -> Result<(), Halt> {
        let clock = self.session.clock;
        let (start, codes) = (clock.now(), self.tried.len());
        let proposal = self.propose()?;
        self.standing.choosing_seconds += clock.now() - start;
        let Some(proposal) = proposal else { return Ok(()) };

        let ratio = self.cost_of(&proposal)?;
        let has_won = self.publish(false)?;
        let (is_repeat, seconds) = (self.tried.len() == codes, clock.now() - start);
        self.searches.observe(proposal, Feedback { ratio, has_won, is_repeat, seconds });
        self.seconds += seconds;
        Ok(())
    }

    fn propose(&mut self) -> Result<Option<Proposal>, Halt> {
        self.seed()?;
        let champion = self.contest.champion.as_ref().map(|champion| champion.config.clone());
        if self.session.clock.progress(self.standing.trials) > COMMON_SHARE {
            self.searches.split(champion.as_deref());
        }
        if let Some(champion) = &champion
            && self.searches.are_split()
            && mem::take(&mut self.must_recall_buckets)
        {
            self.recall_buckets(champion)?;
        }
        Ok(self.searches.propose(champion.as_deref()))
    }

    /// Suggests the winners of similar problems, when that is due.
    fn seed(&mut self) -> Result<(), Halt> {
        if self.standing.trials >= self.next_seeding {
            self.next_seeding = self.standing.trials + TRIALS_BETWEEN_SEEDS;
            // Finding them takes a pass over all keys, which must not delay the first results.
            let similar = self.similar.get_or_insert_with(|| similar(self.job, self.known));
            for key in similar.iter().rev() {
                let winner = self.session.database.winner(key)?;
                winner.inspect(|winner| self.searches.suggest_first(&winner.config));
            }
        }
        Ok(())
    }

    /// Its ratio to the reference or, in a bucket, to the champion within that bucket.
    fn cost_of(&mut self, proposal: &Proposal) -> Result<Option<f64>, Halt> {
        let Some(config) = &proposal.config else { return Ok(None) };
        let champion = self.contest.champion.as_ref().filter(|_| proposal.bucket.is_some());
        let base = champion.map_or(1.0, |champion| champion.timing.ratio);
        let overall = self.measure(config, proposal.bucket, true)?;
        Ok(overall.map(|overall| (overall / base).powf(1.0 / self.contest.share(proposal.bucket))))
    }

    /// The config's ratio to the reference, unless it fails. A failure is always recorded.
    fn measure(
        &mut self,
        config: &str,
        bucket: Option<usize>,
        is_new: bool,
    ) -> Result<Option<f64>, Halt> {
        let fingerprint = self.job.provider.fingerprint(config);
        let entrant = Entrant { config: config.into(), hash: fingerprint.clone().unwrap_or(0) };
        let code = identity(entrant.hash, config);
        if let Some(cost) = self.tried.get(&code).copied().or_else(|| self.earlier.remove(&code)) {
            self.tried.insert(code, cost);
            return Ok(cost);
        }
        self.standing.unfinished = Some(config.to_owned());
        let outcome = match fingerprint {
            Ok(_) => self.contest.enter(&entrant, bucket),
            Err(cause) => Err(Failure::new(Status::NotGenerated, cause).into()),
        };
        self.record_withdrawals()?;
        let outcome = match outcome {
            Err(Trouble::Failed(failure)) => Err(failure),
            other => Ok(other?),
        };
        let cost = outcome.as_ref().ok().map(|timing| timing.ratio);
        self.tried.insert(code, cost);
        (self.standing.unfinished, self.has_any_passed) =
            (None, self.has_any_passed || cost.is_some());
        if is_new || cost.is_none() {
            self.record(entrant, outcome)?;
        }
        Ok(cost)
    }

    pub fn probe(&mut self) -> Result<(), Halt> {
        Ok(self.contest.runner.probe()?)
    }

    pub fn least_race_seconds(&self) -> f64 {
        self.contest.least_race_seconds()
    }

    /// Runs the final races in about this time, and stores their winner.
    pub fn finish(&mut self, seconds: f64) -> Result<(), Halt> {
        let outcome = self.contest.finish(seconds);
        self.record_withdrawals()?;
        outcome?;
        self.publish(true).map(drop)
    }
}

/// The nearest of the other keys, on any machine.
fn similar(job: &Job, known: &IndexSet<Key>) -> Vec<Key> {
    let others = known.iter().filter(|&other| *other != job.key);
    let mut others = Vec::from_iter(others.filter_map(|it| Some((job.provider.distance(it)?, it))));
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    others.into_iter().take(SIMILAR_PROBLEMS).map(|(_, key)| key.clone()).collect()
}
