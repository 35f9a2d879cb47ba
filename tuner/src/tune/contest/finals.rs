//! The runners-up of a contest, and the two races with which it ends.
//!
//! The first race chooses the winner. The second gives its figures, so those are free of the luck
//! that chose it.

use std::collections::VecDeque;

use super::{Contest, Entrant};
use crate::{provider::Trouble, race::RaceLength};

/// How many configs beside the champion enter the first race, and how slow they may be.
const FINALISTS: usize = 5;
const FINALIST_RATIO: f64 = 1.06;

/// The least rounds of each race. Fewer would give no 95% interval.
const FINAL_ROUNDS: usize = 7;

/// The contenders of the second race: the winner and the reference.
const LAST_FIELD: usize = 2;

/// What the races take however quick their rounds.
const OVERHEAD_SECONDS: f64 = 0.03;

impl Contest<'_> {
    pub(super) fn remember(&mut self, ratio: f64, entrant: &Entrant) {
        if self.finalists.iter().all(|(_, finalist)| finalist.hash != entrant.hash) {
            let place = self.finalists.partition_point(|(other, _)| *other <= ratio);
            self.finalists.insert(place, (ratio, entrant.clone()));
            self.finalists.truncate(FINALISTS + 1);
        }
    }

    /// What both races take with their least rounds.
    pub fn least_race_seconds(&self) -> f64 {
        let contenders = 1 + self.close_rivals().count() + LAST_FIELD;
        OVERHEAD_SECONDS + contenders as f64 * self.contender_seconds()
    }

    /// What one contender adds to a race of the least rounds.
    fn contender_seconds(&self) -> f64 {
        FINAL_ROUNDS as f64 * self.runner.sample_seconds()
    }

    /// The runners-up that are close to the champion, and the reference if it may win.
    fn close_rivals(&self) -> impl Iterator<Item = &Entrant> {
        let limit = self.champion.as_ref().map_or(0.0, |it| FINALIST_RATIO * it.timing.ratio);
        let close = self.finalists.iter().take(FINALISTS).filter(move |(ratio, _)| *ratio < limit);
        let reference = self.reference.iter().filter(move |it| it.may_win && 1.0 < limit);
        close.map(|(_, entrant)| entrant).chain(reference.map(|it| &it.entrant))
    }

    /// The champion and its close rivals, as many as there is time to race.
    fn final_field(&self, seconds: f64) -> Vec<Entrant> {
        let mut field = Vec::from_iter(self.champion.iter().map(Entrant::from));
        for rival in self.close_rivals() {
            if field.iter().all(|other| other.hash != rival.hash) {
                field.push(rival.clone());
            }
        }
        let affordable = (seconds / self.contender_seconds()) as usize;
        field.truncate(affordable.saturating_sub(LAST_FIELD).max(1));
        field
    }

    /// The fastest first. The champion keeps its place unless it clearly loses.
    fn ranked(&mut self, field: Vec<Entrant>, length: RaceLength) -> Result<Vec<Entrant>, Trouble> {
        if field.len() < 2 {
            return Ok(field);
        }
        let configs = Vec::from_iter(field.iter().map(|entrant| entrant.config.as_str()));
        let rounds = match self.runner.race(&configs, None, length) {
            // A culprit that the runner cannot name shows when each runs alone.
            Err(Trouble::Failed(failure)) => {
                self.culprit(&failure)
                    .into_iter()
                    .for_each(|it| self.withdraw(it, failure.clone()));
                return Ok(field);
            }
            outcome => outcome?,
        };
        let rank = |place| {
            let ratio = rounds.ratio(place, 0);
            if rounds.clearly_beats(place, 0) { ratio } else { ratio.max(1.0) }
        };
        let mut ranked = Vec::from_iter((0..).map(rank).take(field.len()).zip(field));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.into_iter().map(|(_, entrant)| entrant).collect())
    }

    /// Runs both races in about this time. If every contender fails, there is no champion.
    pub fn finish(&mut self, seconds: f64) -> Result<(), Trouble> {
        let length = |share| RaceLength::Full { rounds: FINAL_ROUNDS, seconds: share * seconds };
        let mut line = VecDeque::from(self.ranked(self.final_field(seconds), length(0.7))?);
        // The others stand by, in case all of those fail.
        line.extend(self.finalists.iter().map(|(_, finalist)| finalist.clone()));
        line.extend(self.reference.iter().filter(|it| it.may_win).map(|it| it.entrant.clone()));
        while let Some(entrant) = line.pop_front() {
            if self.is_withdrawn(&entrant) {
                continue;
            }
            match self.retime(&entrant, length(0.25)) {
                // Those behind it are slower still. It stays in line in case the reference fails.
                Ok(timing) if self.loses_to_reference(timing) => {
                    let reference = self.reference.iter().map(|it| it.entrant.clone());
                    line = reference.chain([entrant]).collect();
                    self.reference.iter_mut().for_each(|reference| reference.may_win = false);
                }
                Ok(_) => break,
                Err(Trouble::Failed(failure)) if self.withdraw_rival(&entrant, &failure) => {
                    line.push_front(entrant);
                }
                Err(Trouble::Failed(failure)) => self.withdraw(entrant, failure),
                Err(trouble) => return Err(trouble),
            }
        }
        self.runner.keep_only(&[]);
        Ok(())
    }
}
