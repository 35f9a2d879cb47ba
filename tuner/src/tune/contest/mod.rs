//! The competition among one problem's configs.
//!
//! A candidate is screened beside the champion. If it seems faster, it must win a longer duel, be
//! ahead again in heats at several alignments, and pass a second check. So no lucky sample makes a
//! champion. A config that fails at any time is withdrawn, be it the champion or the reference.
//!
//! A measurement that chose a champion is biased in its favour, so none of those is ever reported.
//! Each champion has heats of its own against the reference, and a candidate's ratio is its ratio to
//! the champion times that one. So errors do not add up from one champion to the next.
//!
//! A config's *gap* is the logarithm of its time over the champion's. Below 0, it is faster.

mod champion;
mod figures;
mod heats;
mod playoff;
mod ratings;
#[cfg(test)]
mod tests;
mod withdrawal;

use tilewright_results::internal::{Timing, Version, Winner};

use self::{champion::Champion, playoff::Finalists};
use super::rating::{Partition, Rating, Scope};
use crate::{
    provider::{Failure, Provider, Runner, Trouble},
    race::RaceLength,
};

/// A candidate gets a duel if it leads the champion by the first share, plus the second over its
/// number of rounds. Most smaller leads are noise, and a playoff finds the others more cheaply.
const LEAST_LEAD: f64 = 0.005;
const FIRST_ROUND_LEAD: f64 = 0.03;

/// With this lead, a challenger wins even if the run ends before its figures are measured.
const WIDE_LEAD: f64 = 0.05;

/// A config with the fingerprint of its code.
#[derive(Clone)]
pub(super) struct Entrant {
    pub config: String,
    pub hash: u64,
}

/// The config to which all ratios refer.
struct Reference {
    entrant: Entrant,
    /// The user's settings may leave the default config out of the running.
    may_win: bool,
}

pub(super) struct Contest<'a> {
    pub runner: Box<dyn Runner + 'a>,
    pub partition: Partition,
    version: Version,
    /// The fingerprint of the default config.
    default_hash: Option<u64>,
    /// The default config or, if that failed, the first that worked.
    reference: Option<Reference>,
    champion: Option<Champion>,
    finalists: Finalists,
    /// Configs that passed at first and have failed since, until the caller takes them.
    pub withdrawn: Vec<(Entrant, Failure)>,
}

impl<'a> Contest<'a> {
    pub fn new(provider: &dyn Provider, runner: Box<dyn Runner + 'a>) -> Self {
        Self {
            runner,
            partition: Partition::of(provider),
            version: provider.version(),
            default_hash: provider.fingerprint(&provider.default_config()).ok(),
            reference: None,
            champion: None,
            finalists: Finalists::default(),
            withdrawn: Vec::new(),
        }
    }

    /// The champion, as it is stored.
    pub fn winner(&self) -> Option<&Winner> {
        self.champion.as_ref().map(|champion| &champion.winner)
    }

    /// The champion's config and rating.
    pub fn leader(&self) -> Option<(&str, &Rating)> {
        self.champion.as_ref().map(|it| (it.entrant.config.as_str(), &it.rating))
    }

    /// See [`Champion::limit_margin`]. It is 0 without a champion.
    pub fn limit_margin(&self) -> f64 {
        self.champion.as_ref().map_or(0.0, |champion| champion.limit_margin)
    }

    pub fn reference_hash(&self) -> Option<u64> {
        self.reference.as_ref().map(|reference| reference.entrant.hash)
    }

    /// A rating, as it is stored.
    pub fn timing(&self, entrant: &Entrant, rating: &Rating) -> Timing {
        Timing {
            seconds: rating.seconds,
            samples: rating.rounds as u32,
            ratio: self.partition.overall(rating),
            reference_hash: self.reference_hash().unwrap_or(entrant.hash),
        }
    }

    /// Makes a config the reference without entering it, unless it fails.
    pub fn set_reference(&mut self, entrant: &Entrant) -> Result<(), Trouble> {
        self.runner.screen(&entrant.config, None, None)?;
        self.reference = Some(Reference { entrant: entrant.clone(), may_win: false });
        Ok(())
    }

    /// Checks and times a config, and promotes it if it has earned that. A failure is the
    /// entrant's own.
    pub fn enter(&mut self, entrant: &Entrant, scope: &Scope) -> Result<Rating, Trouble> {
        if let Some(reference) = &mut self.reference {
            reference.may_win |= reference.entrant.hash == entrant.hash;
        }
        let outcome = match self.champion.as_ref().map(|it| it.entrant.config.clone()) {
            Some(champion) => self.challenge(entrant, &champion, scope),
            None => self.enter_unopposed(entrant),
        };
        let outcome = match outcome {
            Err(Trouble::Failed(failure)) if self.withdraw_rival(entrant, &failure) => {
                self.replace_champion().and_then(|()| self.enter(entrant, &Scope::Whole))
            }
            outcome => outcome,
        };
        self.release_losers();
        outcome
    }

    /// Without a champion to beat, a config need only work.
    fn enter_unopposed(&mut self, entrant: &Entrant) -> Result<Rating, Trouble> {
        let screening = self.runner.screen(&entrant.config, None, None)?;
        if self.reference.is_some() {
            return self.promote(entrant, 0.0);
        }
        self.runner.verify(&entrant.config)?;
        let champion = self.first_champion(entrant, &screening)?;
        self.reference = Some(Reference { entrant: entrant.clone(), may_win: true });
        Ok(self.champion.insert(champion).rating.clone())
    }

    fn challenge(
        &mut self,
        entrant: &Entrant,
        champion: &str,
        scope: &Scope,
    ) -> Result<Rating, Trouble> {
        let (config, bucket) = (entrant.config.as_str(), scope.bucket());
        if let Some(ratio) = self.runner.rule_out(config, champion, bucket)? {
            return Ok(self.rating_beside_champion(scope, |_| ratio, None));
        }
        let mut rounds = self.runner.screen(config, Some(champion), bucket)?;
        if matches!(scope, Scope::Rival(..)) {
            return Ok(self.rating_from(scope, &rounds));
        }
        let (share, length) =
            (bucket.map_or(1.0, |it| self.partition.share(it)), self.runner.duel_length());
        if rounds.ratio(0, 1) < 1.0 - LEAST_LEAD - FIRST_ROUND_LEAD / rounds.count() as f64 {
            let duel = RaceLength::Duel { rounds: length.0, seconds: length.1 };
            rounds = self.runner.race(&[config, champion], bucket, duel.into())?;
            if rounds.clearly_beats(0, 1) {
                let comparison = self.compare(vec![config.into()], bucket, length)?;
                let gap = share * comparison.gaps[0];
                let rating = self.rating_from(scope, &comparison.rounds);
                if gap < 0.0 {
                    return self.promote_challenger(entrant, bucket, gap, rating);
                }
                self.finalists.note(entrant, gap);
                return Ok(rating);
            }
        }
        self.finalists.note(entrant, share * rounds.ratio(0, 1).ln());
        Ok(self.rating_from(scope, &rounds))
    }

    /// Promotes a challenger. If the run ends meanwhile, its trial still counts with the `rating`
    /// that chose it, and with a wide lead it wins without figures.
    fn promote_challenger(
        &mut self,
        entrant: &Entrant,
        bucket: Option<usize>,
        gap: f64,
        rating: Rating,
    ) -> Result<Rating, Trouble> {
        self.runner.verify(&entrant.config)?;
        match self.make_champion(entrant, bucket, gap) {
            Err(Trouble::Stopped) => {
                if gap < -WIDE_LEAD {
                    self.champion = Some(self.unraced_champion(entrant, rating.clone()));
                }
                Ok(rating)
            }
            outcome => outcome,
        }
    }

    /// Checks a config again, and makes it the champion. `gap` is its gap to the present one.
    fn promote(&mut self, entrant: &Entrant, gap: f64) -> Result<Rating, Trouble> {
        self.runner.verify(&entrant.config)?;
        self.make_champion(entrant, None, gap)
    }

    /// Makes it the champion, unless its own heats show that the reference is faster.
    fn make_champion(
        &mut self,
        entrant: &Entrant,
        bucket: Option<usize>,
        gap: f64,
    ) -> Result<Rating, Trouble> {
        let next = self.next_champion(entrant, bucket)?;
        let rating = next.rating.clone();
        if self.faster_reference(&next).is_none() {
            let former = self.champion.replace(next);
            self.finalists.follow(entrant, gap, former.map(|it| it.entrant));
        }
        Ok(rating)
    }

    /// The reference, if it may win and the figures leave no doubt. Acting on less would bias them.
    fn faster_reference(&self, champion: &Champion) -> Option<Entrant> {
        let is_slower = champion.winner.ratio_interval.is_some_and(|(least, _)| least > 1.0);
        self.reference.as_ref().filter(|it| is_slower && it.may_win).map(|it| it.entrant.clone())
    }

    /// The champion, the runners-up and the reference: all that may be raced again.
    fn contenders(&self) -> impl Iterator<Item = &Entrant> {
        let reference = self.reference.iter().map(|it| &it.entrant);
        self.champion.iter().map(|it| &it.entrant).chain(self.finalists.all()).chain(reference)
    }

    fn release_losers(&mut self) {
        let kept = Vec::from_iter(self.contenders().map(|it| it.config.clone()));
        self.runner.keep_only(&Vec::from_iter(kept.iter().map(String::as_str)));
    }
}
