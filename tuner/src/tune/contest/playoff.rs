//! Tells the best few configs apart, by successive halving (Karnin, Koren and Somekh, 2013).
//!
//! Screening cannot resolve a gain of 1%, so the runners-up race the champion again. Each stage has
//! the same time, and drops the slower half. The last one left must then beat the champion once
//! more.

use itertools::Itertools;

use super::{Contest, Entrant, figures::FIGURE_ROUNDS};
use crate::provider::Trouble;

/// This many runners-up are kept. Only those with a gap below this one enter a playoff.
const FINALISTS: usize = 16;
const FINALIST_GAP: f64 = 0.06;

/// The shortest playoff has this many of them.
const LEAST_FINALISTS: usize = 4;

/// The least rounds of a stage.
const STAGE_ROUNDS: usize = 3;

/// One for each alignment. A check and a promotion count as stages too.
const HEATS_IN_A_STAGE: usize = 3;

/// A smaller gain is not worth changing a user's config for.
const LEAST_GAIN: f64 = 0.002;

/// The champion's figures get this many more heats after a playoff.
const CLOSING_HEATS: usize = 2;

/// The fixed cost of a playoff, however quick its rounds are.
const OVERHEAD_SECONDS: f64 = 0.02;

/// The runners-up with their gaps to the champion, the best first.
#[derive(Default)]
pub(super) struct Finalists(Vec<(f64, Entrant)>);

impl Finalists {
    pub fn all(&self) -> impl Iterator<Item = &Entrant> {
        self.0.iter().map(|(_, entrant)| entrant)
    }

    fn close(&self) -> impl Iterator<Item = &Entrant> {
        self.0.iter().take_while(|(gap, _)| *gap < FINALIST_GAP).map(|(_, entrant)| entrant)
    }

    pub fn note(&mut self, entrant: &Entrant, gap: f64) {
        self.remove(entrant);
        self.0.insert(self.0.partition_point(|(other, _)| *other <= gap), (gap, entrant.clone()));
        self.0.truncate(FINALISTS);
    }

    pub fn remove(&mut self, entrant: &Entrant) {
        self.0.retain(|(_, finalist)| finalist.hash != entrant.hash);
    }

    /// Measures all gaps from a new champion, which had this gap to the former one.
    pub fn follow(&mut self, champion: &Entrant, gap: f64, former: Option<Entrant>) {
        former.inspect(|former| self.note(former, 0.0));
        self.remove(champion);
        self.0.iter_mut().for_each(|(other, _)| *other -= gap);
    }
}

/// The number of finalists in each stage, for this many in the first.
fn stages(finalists: usize) -> impl Iterator<Item = usize> {
    let halve = |&count: &usize| (count > 2).then(|| count.div_ceil(2));
    std::iter::successors((finalists > 0).then_some(finalists), halve)
}

impl Contest<'_> {
    /// What the shortest playoff takes.
    pub fn least_playoff_seconds(&self) -> f64 {
        self.playoff_seconds(self.field().take(LEAST_FINALISTS).count())
    }

    /// Those that may race the champion, the likeliest first. The reference runs in all heats at
    /// other alignments anyway, so there it always has its chance.
    fn field(&self) -> impl Iterator<Item = &Entrant> {
        let reference =
            self.reference.iter().filter(|it| it.may_win && self.runner.owns_operands());
        let all = reference.map(|it| &it.entrant).chain(self.finalists.close());
        let champion = self.champion.as_ref().map(|it| it.entrant.hash);
        all.filter(move |it| champion.is_some_and(|hash| hash != it.hash)).unique_by(|it| it.hash)
    }

    /// With the least rounds. The champion and the reference run beside the finalists.
    fn playoff_seconds(&self, finalists: usize) -> f64 {
        let halving: usize = stages(finalists).map(|count| STAGE_ROUNDS * (count + 2)).sum();
        let promoting = finalists.min(1) * (3 * self.runner.duel_length().0 + 2 * FIGURE_ROUNDS);
        let heats = HEATS_IN_A_STAGE * (stages(finalists).count() + 1 + 2 * finalists.min(1));
        OVERHEAD_SECONDS
            + (halving + promoting) as f64 * self.runner.sample_seconds()
            + CLOSING_HEATS as f64 * self.refresh_seconds()
            + heats as f64 * self.runner.heat_seconds()
    }

    /// Chooses among the best and checks the champion again, in about this time. If every
    /// contender fails, there is no champion.
    pub fn play_off(&mut self, seconds: f64) -> Result<(), Trouble> {
        let count =
            (1..=FINALISTS).take_while(|&count| self.playoff_seconds(count) <= seconds).count();
        let field = Vec::from_iter(self.field().take(count).cloned());
        let spare = (seconds - self.playoff_seconds(field.len())).max(0.0);
        match self.choose(field, spare) {
            // A culprit that the runner cannot name shows when it is checked alone.
            Err(Trouble::Failed(failure)) => {
                self.culprit(&failure)
                    .into_iter()
                    .for_each(|it| self.withdraw(it, failure.clone()));
            }
            outcome => outcome?,
        }
        self.with_sound_champion(|contest, champion| contest.runner.verify(&champion.config))?;
        (0..CLOSING_HEATS).try_for_each(|_| self.refresh())?;
        self.release_losers();
        Ok(())
    }

    fn choose(&mut self, field: Vec<Entrant>, seconds: f64) -> Result<(), Trouble> {
        let seconds = seconds / (stages(field.len()).count() + 1) as f64;
        let Some(best) = self.halve(field, seconds)? else { return Ok(()) };
        let length = (self.runner.duel_length().0, seconds);
        let gap = self.compare(vec![best.config.clone()], None, length)?.gaps[0];
        self.finalists.note(&best, gap);
        if gap < -LEAST_GAIN {
            match self.promote(&best, gap) {
                Err(Trouble::Failed(failure)) if failure.culprit.is_none() => {
                    self.withdraw(best, failure)
                }
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    /// The best of the field, if it seems faster than the champion. Each stage takes `seconds`.
    fn halve(&mut self, field: Vec<Entrant>, seconds: f64) -> Result<Option<Entrant>, Trouble> {
        let mut field = Vec::from_iter(field.into_iter().map(|entrant| (0.0, entrant)));
        let mut rounds = 0.0;
        for count in stages(field.len()) {
            field.truncate(count);
            let configs = field.iter().map(|(_, entrant)| entrant.config.clone()).collect();
            let stage = self.compare(configs, None, (STAGE_ROUNDS, seconds))?;
            rounds += stage.rounds.count() as f64;
            for ((pooled, entrant), gap) in field.iter_mut().zip(stage.gaps) {
                *pooled += (gap - *pooled) * stage.rounds.count() as f64 / rounds;
                self.finalists.note(entrant, *pooled);
            }
            field.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        Ok(field.into_iter().next().filter(|(gap, _)| *gap < 0.0).map(|(_, best)| best))
    }
}
