//! The runners-up of a contest, and the races with which it ends.

use std::collections::VecDeque;

use tilewright_kernels::Config;
use tilewright_results::internal::Winner;

use super::{Contest, Entrant, Failure, Halt, Session, wins};
use crate::measure::{RaceLength, sample_seconds};

/// How many configs beside the champion enter the final race, and how slow they may be.
const FINALISTS: usize = 5;
const FINALIST_RATIO: f64 = 1.06;

/// The least rounds of each of the final races.
const FINAL_ROUNDS: usize = 7;

impl Contest {
    pub(super) fn remember(&mut self, ratio: f64, entrant: &Entrant) {
        if self.finalists.iter().all(|(_, finalist)| finalist.hash != entrant.hash) {
            let place = self.finalists.partition_point(|(other, _)| *other <= ratio);
            self.finalists.insert(place, (ratio, entrant.clone()));
            self.finalists.truncate(FINALISTS + 1);
        }
    }

    pub fn least_race_seconds(&self) -> f64 {
        let round = sample_seconds(self.expected_seconds()) * (FINALISTS + 4) as f64;
        0.03 + FINAL_ROUNDS as f64 * round
    }

    /// The champion, the runners-up that are close to it, and the reference if it may win.
    fn final_field(&self, champion: &Winner) -> Vec<Entrant> {
        let close = self
            .finalists
            .iter()
            .filter(|(ratio, _)| *ratio < FINALIST_RATIO * champion.timing.ratio);
        let reference = self.reference.iter().filter(|_| self.may_reference_win);
        let mut field = vec![Entrant { config: champion.config.clone(), hash: champion.code_hash }];
        for entrant in close.take(FINALISTS).map(|(_, entrant)| entrant).chain(reference) {
            if field.iter().all(|other| other.hash != entrant.hash) {
                field.push(entrant.clone());
            }
        }
        field
    }

    /// The fastest first. The champion keeps its place unless it clearly loses.
    fn ranked(
        &self,
        session: &mut Session,
        field: Vec<Entrant>,
        length: RaceLength,
    ) -> Result<VecDeque<Entrant>, Halt> {
        if field.len() < 2 {
            return Ok(field.into());
        }
        let configs: Vec<&Config> = field.iter().map(|entrant| &entrant.config).collect();
        let race = session.client.race(&self.setup, &configs, length, self.expected_seconds());
        // If the race fails, the culprit shows when each runs alone.
        let Ok(rounds) = Session::outcome(race)? else { return Ok(field.into()) };
        let rank = |place| {
            let ratio = rounds.ratio(place, 0);
            if wins(&rounds, place, 0) { ratio } else { ratio.max(1.0) }
        };
        let mut ranked = Vec::from_iter((0..).map(rank).take(field.len()).zip(field));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ranked.into_iter().map(|(_, entrant)| entrant).collect())
    }

    /// Races the best configs against each other, then the first of them against the reference.
    /// Returns those that failed on the way. If all do, there is no champion.
    pub fn finish(
        &mut self,
        session: &mut Session,
        seconds: f64,
    ) -> Result<Vec<(Entrant, Failure)>, Halt> {
        let field = self.champion.as_ref().map(|it| self.final_field(it)).unwrap_or_default();
        let length =
            |share| RaceLength { rounds: FINAL_ROUNDS, seconds: share * seconds, concedes: false };
        let (mut line, mut failures) = (self.ranked(session, field, length(0.7))?, Vec::new());
        while let Some(entrant) = line.pop_front() {
            match self.install(session, &entrant, length(0.25))? {
                // Those behind it are slower still. It stays in line in case the reference fails.
                Ok(timing) if self.loses_to_reference(timing) => {
                    line = self.reference.iter().cloned().chain([entrant]).collect();
                    self.may_reference_win = false;
                }
                Ok(_) => break,
                Err(failure) => {
                    self.champion.take_if(|champion| champion.code_hash == entrant.hash);
                    failures.push((entrant, failure));
                }
            }
        }
        Ok(failures)
    }
}
