//! How a task starts, and goes on from what earlier runs have found.

use std::collections::VecDeque;

use tilewright_kernels::{
    Config, GENERATOR_VERSION, canonical, default_config, internal::cut_for_threads,
};
use tilewright_results::internal::Key;

use super::Task;
use crate::tune::{
    Event, Halt, Session,
    history::{History, Lesson},
};

/// The searches of the bands learn from at most so many of the latest trials.
const BAND_TRIALS: usize = 20_000;

impl Task {
    /// Times the former winners and the starting config, and recalls the earlier trials.
    pub fn begin(&mut self, session: &mut Session) -> Result<(), Halt> {
        let database = session.database;
        let history = History::read(database, &self.key)?;
        database.name_problem(&self.key.problem, &self.standing.item.label)?;
        self.claims = history.claims.iter().filter(|claim| !claim.retired).cloned().collect();
        if history.is_outdated {
            (session.observe)(Event::Stale(&self.standing));
        } else {
            self.standing.winner = database.winner(&self.key)?;
        }
        self.open(session, &history)?;
        if self.claims.len() > 1 {
            // Even if the winner stays, the database must learn that its rivals have lost.
            self.standing.winner.take_if(|_| self.contest.champion.is_some());
        }
        self.publish(session, false)?;
        self.recall(session, history)
    }

    /// The first of these configs that works is the champion, and the others challenge it.
    fn open(&mut self, session: &mut Session, history: &History) -> Result<(), Halt> {
        let Key { problem, isa, threads, .. } = self.key.clone();
        let mut openers = Vec::new();
        for former in history.former_winners() {
            match canonical(&problem, &former, isa) {
                Ok(config) => openers.push(config),
                Err(_) => self.fronts.suggest(&former),
            }
        }
        let start = self.fronts.start().filter(|start| !history.has_failed(self.code_of(start)));
        openers.extend(start);

        let default = default_config(&problem, &session.options.target);
        let default = cut_for_threads(&problem, &default, isa, threads);
        if let Some(entrant) =
            self.entrant(&default).ok().filter(|_| openers.first() != Some(&default))
        {
            self.contest.refer_to(session, entrant)?;
        }
        for config in openers {
            let is_new = !history.has_tried(self.code_of(&config));
            let cost = self.measure(session, &config, &self.contest.setup.sizes.clone(), is_new)?;
            self.fronts.recall(&config, cost);
        }
        Ok(())
    }

    /// What the strategy is not told for lack of time, it learns when it proposes that code.
    fn recall(&mut self, session: &Session, history: History) -> Result<(), Halt> {
        let reference = self.contest.reference.as_ref().map(|reference| reference.hash);
        self.earlier = history.costs(reference, &self.tried);
        self.must_recall_bands = !self.earlier.is_empty();
        self.earlier.extend(&self.tried);
        let learn = |lesson| match lesson {
            Lesson::Cost(config, cost) => self.fronts.recall(&config, cost),
            Lesson::Promising(config) => self.fronts.suggest(&config),
        };
        let place = (session.database, &self.key);
        Ok(history.teach(place, &self.earlier, session.recall_timer(), learn)?)
    }

    pub(super) fn recall_bands(
        &mut self,
        session: &Session,
        champion: &Config,
    ) -> Result<(), Halt> {
        let (has_time, mut latest) = (session.recall_timer(), VecDeque::new());
        session.database.for_each_trial(&self.key, |trial| {
            if !trial.stale && trial.record.generator == GENERATOR_VERSION {
                latest.push_back(trial.record);
                latest.drain(..latest.len().saturating_sub(BAND_TRIALS));
            }
        })?;
        let trials = Vec::from_iter(latest.into_iter().filter_map(|trial| trial.parsed().ok()));
        self.fronts.recall_bands(&trials, champion, has_time);
        Ok(())
    }
}
