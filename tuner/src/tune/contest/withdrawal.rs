//! Configs that pass at first and fail later, as one with a data race may.

use super::{Contest, Entrant};
use crate::{
    provider::{Failure, Trouble},
    tune::rating::Scope,
};

impl Contest<'_> {
    /// Takes a config out of the contest. Without the reference, no ratio holds any more, so the
    /// champion must then stand again too.
    pub(super) fn withdraw(&mut self, entrant: Entrant, failure: Failure) {
        self.finalists.remove(&entrant);
        self.champion.take_if(|champion| champion.entrant.hash == entrant.hash);
        if self.reference.take_if(|reference| reference.entrant.hash == entrant.hash).is_some()
            && let Some(champion) = self.champion.take()
        {
            self.finalists.note(&champion.entrant, 0.0);
        }
        self.withdrawn.push((entrant, failure));
    }

    /// The contender that a failure names.
    pub(super) fn culprit(&self, failure: &Failure) -> Option<Entrant> {
        self.contenders().find(|it| Some(&it.config) == failure.culprit.as_ref()).cloned()
    }

    /// Withdraws the culprit if that is not the entrant, and says whether it did.
    pub(super) fn withdraw_rival(&mut self, entrant: &Entrant, failure: &Failure) -> bool {
        let rival = self.culprit(failure).filter(|culprit| culprit.hash != entrant.hash);
        rival.map(|rival| self.withdraw(rival, failure.clone())).is_some()
    }

    /// If there is no champion, the best of those that are left takes its place.
    pub(super) fn replace_champion(&mut self) -> Result<(), Trouble> {
        let mut line = Vec::from_iter(self.finalists.all().cloned());
        line.extend(self.reference.iter().filter(|it| it.may_win).map(|it| it.entrant.clone()));
        for entrant in line {
            if self.champion.is_some() || self.is_withdrawn(&entrant) {
                continue;
            }
            match self.enter(&entrant, &Scope::Whole) {
                Err(Trouble::Failed(failure)) => self.withdraw(entrant, failure),
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    fn is_withdrawn(&self, entrant: &Entrant) -> bool {
        self.withdrawn.iter().any(|(withdrawn, _)| withdrawn.hash == entrant.hash)
    }

    /// Does something with the champion. One that fails in that is replaced, and it starts again.
    pub(super) fn with_sound_champion(
        &mut self,
        action: fn(&mut Self, &Entrant) -> Result<(), Trouble>,
    ) -> Result<(), Trouble> {
        loop {
            self.replace_champion()?;
            let Some(champion) = self.champion.as_ref().map(|it| it.entrant.clone()) else {
                return Ok(());
            };
            match action(self, &champion) {
                Err(Trouble::Failed(failure)) => {
                    self.withdraw(self.culprit(&failure).unwrap_or(champion), failure)
                }
                outcome => return outcome,
            }
        }
    }
}
