//! How a task starts, and goes on from what earlier runs have found.

use std::collections::VecDeque;

use tilewright_results::internal::Trial;

use super::{Occasion, Task};
use crate::{
    provider::Trouble,
    tune::{
        contest::Entrant,
        events::Event,
        history::{History, Recollection, identity, is_stale},
        rating::Scope,
        session::Halt,
    },
};

/// The searches of the buckets learn from at most this many of the latest trials.
const BUCKET_TRIALS: usize = 20_000;

/// This many of the best earlier trials may be timed again.
const RUNNERS_UP: usize = 4;

impl Task<'_> {
    /// Times the former winners and the starting config, and recalls the earlier trials.
    pub fn begin(&mut self) -> Result<(), Halt> {
        let (job, database) = (self.job, self.session.database);
        let history = History::read(database, job)?;
        database.describe(&job.key, &job.label, &job.provider.definition())?;
        self.claims = history.claims.iter().filter(|claim| !claim.retired).cloned().collect();
        let former = self.claims.iter().rev().map(|claim| &claim.winner);
        self.raced_libraries =
            former.filter_map(|it| Some((it.code_hash, it.library.clone()?))).collect();
        if history.is_outdated {
            (self.session.observe)(Event::Stale(&self.standing));
        } else {
            self.standing.winner = database.winner(&job.key)?;
            // A gain over a former default is none over today's.
            let default = self.code_of(&job.provider.default_config());
            let former = self.standing.winner.as_mut();
            if let Some(winner) = former.filter(|it| it.timing.reference_hash != default) {
                winner.default_seconds = None;
            }
        }
        self.open(&history)?;
        self.publish()?;
        self.searches.follow(self.contest.leader());
        self.recall(history)
    }

    /// The first of the openers that works is the champion, and the others challenge it.
    fn open(&mut self, history: &History) -> Result<(), Halt> {
        let (openers, default) = (self.openers(history), self.job.provider.default_config());
        let has_default_failed = history.has_failed(self.code_of(&default));
        let reference = if has_default_failed { history.reference() } else { Some(&*default) };
        if let Some(config) = reference.map(str::to_owned)
            && let Ok(hash) = self.job.provider.fingerprint(&config)
            && openers.first() != Some(&config)
        {
            match self.contest.set_reference(&Entrant { config, hash }) {
                Err(Trouble::Failed(_)) => {}
                outcome => outcome?,
            }
        }
        for config in openers {
            let has_tried = history.has_tried(self.code_of(&config));
            let occasion = if has_tried { Occasion::Retiming } else { Occasion::Trial };
            let rating = self.measure(&config, &Scope::Whole, occasion)?;
            self.searches.recall(&config, rating.map(|it| self.contest.partition.overall(&it)));
        }
        let has_passed = |hash| self.tried.get(hash).is_some_and(Option::is_some);
        let has_winner = self.claims.iter().any(|claim| has_passed(&claim.winner.code_hash));
        self.enter_runners_up(history, has_winner)
    }

    /// The search repeats no code, so earlier trials get no other chance. They need one if the
    /// stored winner has failed or is ruled out, or if they led it and no playoff followed.
    fn enter_runners_up(&mut self, history: &History, has_winner: bool) -> Result<(), Halt> {
        let (job, has_time) = (self.job, self.session.recall_timer());
        let usable = history.runners_up().take_while(|_| has_time()).filter(|trial| {
            (!has_winner || self.has_led(trial))
                && !self.tried.contains_key(&trial.code_hash)
                && job.provider.canonical(&trial.config).is_some()
                && !is_stale(job, &trial.config, trial.code_hash)
        });
        let usable = Vec::from_iter(usable.take(RUNNERS_UP));
        let mut enter = |config| self.measure(config, &Scope::Whole, Occasion::Retiming).map(drop);
        usable.into_iter().try_for_each(|trial| enter(&trial.config))
    }

    /// Whether a trial of this run's space seemed faster than the champion is.
    fn has_led(&self, trial: &Trial) -> bool {
        let timings = trial.timing.zip(self.contest.winner().map(|winner| winner.timing));
        timings.is_some_and(|(own, best)| {
            own.reference_hash == best.reference_hash && own.ratio < best.ratio
        }) && self.searches.has_in_space(&trial.config)
    }

    /// The former winners that are still legal, then the space's starting config.
    fn openers(&mut self, history: &History) -> Vec<String> {
        let mut openers = Vec::new();
        for former in history.former_winners() {
            let is_fresh = !is_stale(self.job, &former.config, former.code_hash);
            let canonical = self.job.provider.canonical(&former.config);
            match canonical.or_else(|| is_fresh.then(|| former.config.clone())) {
                Some(config) => openers.push(config),
                None => self.searches.suggest(&former.config),
            }
        }
        openers
            .extend(Some(self.searches.start()).filter(|it| !history.has_failed(self.code_of(it))));
        openers
    }

    fn code_of(&self, config: &str) -> u64 {
        identity(self.job.provider.fingerprint(config).unwrap_or(0), config)
    }

    /// Tells the searches of earlier trials. If time runs out, they learn the cost of any other
    /// when they propose its code.
    fn recall(&mut self, history: History) -> Result<(), Halt> {
        self.earlier = history.costs(self.contest.reference_hash(), &self.tried);
        if self.searches.has_buckets() && !self.earlier.is_empty() {
            self.recall_buckets()?;
        }
        self.earlier.extend(&self.tried);
        let tell = |recollection: Recollection| match recollection {
            Recollection::Cost(config, cost) => self.searches.recall(config, cost),
            Recollection::Promising(config) => self.searches.suggest(config),
        };
        let stale = history.recall(self.job, &self.earlier, self.session.recall_timer(), tell);
        // If nothing passes, the new code may be a typo that the user is about to undo.
        if !stale.is_empty() && self.contest.winner().is_some() {
            self.session.database.mark_stale(&self.job.key, &stale)?;
        }
        // An earlier trial may have been luckier than the champion's race.
        self.searches.follow(None);
        self.searches.follow(self.contest.leader());
        Ok(())
    }

    fn recall_buckets(&mut self) -> Result<(), Halt> {
        let (generator, mut latest) = (self.job.provider.version().generator, VecDeque::new());
        self.session.database.for_each_trial(&self.job.key, |trial| {
            if !trial.stale && trial.record.generator == generator {
                latest.push_back((trial.record.config, trial.record.timing));
                latest.drain(..latest.len().saturating_sub(BUCKET_TRIALS));
            }
        })?;
        self.searches.recall_buckets(latest.make_contiguous());
        Ok(())
    }
}
