//! The tuning of one problem: what to try next, and what has been tried.
//!
//! Code is measured once, whichever config or run gave it. A search that proposes it again is told
//! the cost that is known.

mod opening;
mod races;
mod records;
mod urgency;

use std::collections::HashMap;

use indexmap::IndexSet;
use tilewright_results::internal::{Claim, Key, LibraryTiming, Status};

use super::{
    contest::{Contest, Entrant},
    events::Standing,
    history::{Costs, identity},
    rating::{Rating, Scope},
    searches::{Feedback, Proposal, Searches},
    session::{Halt, Session, TuneError},
};
use crate::provider::{Failure, Job, Trouble};

/// The winners of this many similar problems are tried early.
const SIMILAR_PROBLEMS: usize = 4;

/// They are looked up again after this many trials.
const TRIALS_BETWEEN_SEEDS: u64 = 100;

/// Why a config is measured.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// It is a trial, unless its code is known.
    Trial,
    /// It is timed even if its code is known, and a trial only if that is new.
    Challenge,
    /// An earlier run has recorded it, so only a failure is news.
    Retiming,
}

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
    /// The claims of the former winners. They are retired when this run first stores a winner,
    /// since they have raced by then.
    claims: Vec<Claim>,
    /// By the fingerprint of their code, how those did beside a library.
    raced_libraries: HashMap<u64, LibraryTiming>,
    /// Some config has passed in this run.
    has_any_passed: bool,
    /// All configs that passed in this run have since failed, so the task has ended.
    is_environment_broken: bool,
    /// The time that its search has had, and what it had by the last playoff and the last refresh.
    seconds: f64,
    last_playoff: f64,
    last_refresh: f64,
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
            searches: Searches::new(provider, provider.space().map_err(empty)?, session),
            contest: Contest::new(provider, provider.runner(session.supervisor)?),
            tried: Costs::new(),
            earlier: Costs::new(),
            claims: Vec::new(),
            raced_libraries: HashMap::new(),
            has_any_passed: false,
            is_environment_broken: false,
            standing: Standing::new(job),
            seconds: 0.0,
            last_playoff: 0.0,
            last_refresh: 0.0,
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
        self.seed()?;
        let proposal = self.searches.propose(self.standing.trials);
        self.standing.choosing_seconds += clock.now() - start;
        if let Some(proposal) = proposal {
            let rating = self.rate(&proposal)?;
            self.publish()?;
            let (is_repeat, seconds) = (self.tried.len() == codes, clock.now() - start);
            self.searches.observe(proposal, Feedback { rating, is_repeat, seconds });
        }
        self.seconds += clock.now() - start;
        self.race_if_due()?;
        self.searches.follow(self.contest.leader());
        Ok(())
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

    fn rate(&mut self, proposal: &Proposal) -> Result<Option<Rating>, Halt> {
        let Some(config) = &proposal.config else { return Ok(None) };
        let occasion = if proposal.must_be_timed() { Occasion::Challenge } else { Occasion::Trial };
        self.measure(config, &proposal.scope, occasion)
    }

    /// `None` if it fails. A failure is always recorded.
    fn measure(
        &mut self,
        config: &str,
        scope: &Scope,
        occasion: Occasion,
    ) -> Result<Option<Rating>, Halt> {
        let fingerprint = self.job.provider.fingerprint(config);
        let entrant = Entrant { config: config.into(), hash: fingerprint.clone().unwrap_or(0) };
        let code = identity(entrant.hash, config);
        let known = self.tried.get(&code).copied().or_else(|| self.earlier.remove(&code));
        if let Some(cost) = known.filter(|it| it.is_none() || occasion != Occasion::Challenge) {
            self.tried.insert(code, cost);
            return Ok(cost.map(|cost| self.contest.rating_of_known(scope, cost)));
        }
        self.standing.unfinished = Some(config.to_owned());
        let outcome = match fingerprint {
            Ok(_) => self.contest.enter(&entrant, scope),
            Err(cause) => Err(Failure::new(Status::NotGenerated, cause).into()),
        };
        self.record_withdrawals()?;
        let outcome = match outcome {
            Err(Trouble::Failed(failure)) => Err(failure),
            other => Ok(other?),
        };
        let rating = outcome.clone().ok();
        self.tried.insert(code, rating.as_ref().map(|it| self.contest.partition.overall(it)));
        self.standing.unfinished = None;
        self.has_any_passed |= rating.is_some();
        if (known.is_none() && occasion != Occasion::Retiming) || rating.is_none() {
            self.record(entrant, outcome)?;
        }
        Ok(rating)
    }

    pub fn probe(&mut self) -> Result<(), Halt> {
        Ok(self.contest.runner.probe()?)
    }
}

/// The nearest of the other keys, on any machine.
fn similar(job: &Job, known: &IndexSet<Key>) -> Vec<Key> {
    let others = known.iter().filter(|&other| *other != job.key);
    let mut others = Vec::from_iter(others.filter_map(|it| Some((job.provider.distance(it)?, it))));
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    others.into_iter().take(SIMILAR_PROBLEMS).map(|(_, key)| key.clone()).collect()
}
