//! The competition among one problem's configs.
//!
//! A candidate is screened beside the champion. If it seems faster, it must win a longer duel, pass
//! a second check, and be ahead again in a fresh race. So no lucky sample makes a champion. A config
//! that fails at any time is withdrawn, be it the champion or the reference.
//!
//! Ratios to the reference follow the chain of champions. Measuring each against the reference
//! would shift all its contemporaries by that one measurement's error, and mislead the strategy.

mod finals;
#[cfg(test)]
mod tests;
mod withdrawal;

use tilewright_results::internal::{Timing, Version, Winner};

use crate::{
    provider::{Failure, Provider, Runner, Trouble},
    race::{RaceLength, Rounds},
};

/// A candidate below this ratio to the champion gets a duel.
const CHALLENGE_RATIO: f64 = 0.993;

/// A config with the fingerprint of its code.
#[derive(Clone)]
pub(super) struct Entrant {
    pub config: String,
    pub hash: u64,
}

impl From<&Winner> for Entrant {
    fn from(winner: &Winner) -> Self {
        Self { config: winner.config.clone(), hash: winner.code_hash }
    }
}

/// The config to which all ratios refer.
struct Reference {
    entrant: Entrant,
    /// The user's settings may leave the default config out of the running.
    may_win: bool,
}

pub(super) struct Contest<'a> {
    pub runner: Box<dyn Runner + 'a>,
    version: Version,
    /// The fingerprint of the default config.
    default_hash: Option<u64>,
    /// Each bucket's share of the sizes.
    shares: Vec<f64>,
    /// The default config or, if that failed, the first that worked.
    reference: Option<Reference>,
    pub champion: Option<Winner>,
    /// The runners-up, each with its ratio to the reference, best first.
    finalists: Vec<(f64, Entrant)>,
    /// Configs that passed at first and have failed since, until the caller takes them.
    pub withdrawn: Vec<(Entrant, Failure)>,
}

impl<'a> Contest<'a> {
    pub fn new(provider: &dyn Provider, runner: Box<dyn Runner + 'a>) -> Self {
        Self {
            runner,
            version: provider.version(),
            default_hash: provider.fingerprint(&provider.default_config()).ok(),
            shares: provider.buckets().map(|buckets| buckets.shares()).unwrap_or_default(),
            reference: None,
            champion: None,
            finalists: Vec::new(),
            withdrawn: Vec::new(),
        }
    }

    pub fn reference_hash(&self) -> Option<u64> {
        self.reference.as_ref().map(|reference| reference.entrant.hash)
    }

    /// The share of the timed sizes that a bucket has; all of them for `None`.
    pub fn share(&self, bucket: Option<usize>) -> f64 {
        bucket.map_or(1.0, |bucket| self.shares[bucket])
    }

    /// Makes a config the reference without entering it, unless it fails.
    pub fn set_reference(&mut self, entrant: &Entrant) -> Result<(), Trouble> {
        self.runner.screen(&entrant.config, None, None)?;
        self.reference = Some(Reference { entrant: entrant.clone(), may_win: false });
        Ok(())
    }

    /// Checks and times a config, and promotes it if it has earned that. With a `bucket`, it
    /// differs from the champion only there. A failure is the entrant's own.
    pub fn enter(&mut self, entrant: &Entrant, bucket: Option<usize>) -> Result<Timing, Trouble> {
        let outcome = match self.challenge(entrant, bucket) {
            Err(Trouble::Failed(failure)) if self.withdraw_rival(entrant, &failure) => {
                self.replace_champion().and_then(|()| self.enter(entrant, None))
            }
            outcome => outcome,
        };
        self.release_losers();
        outcome
    }

    fn challenge(&mut self, entrant: &Entrant, bucket: Option<usize>) -> Result<Timing, Trouble> {
        let rival = self.champion.as_ref().map(|champion| champion.config.as_str());
        let mut rounds = self.runner.screen(&entrant.config, rival, bucket)?;
        let Some(reference) = &mut self.reference else {
            return self.start_from(entrant, &rounds);
        };
        reference.may_win |= reference.entrant.hash == entrant.hash;
        let Some(champion) = &self.champion.clone() else {
            return self.retime(entrant, self.confirmation_length());
        };
        if rounds.ratio(0, 1) < CHALLENGE_RATIO {
            let (least_rounds, seconds) = self.runner.duel_length();
            let duel = RaceLength::Duel { rounds: least_rounds, seconds };
            rounds = self.runner.race(&[&entrant.config, &champion.config], bucket, duel)?;
            if rounds.clearly_beats(0, 1) {
                return self.confirm(entrant, champion, bucket);
            }
        }
        let timing = self.timing_beside(champion, bucket, &rounds);
        self.remember(timing.ratio, entrant);
        Ok(timing)
    }

    /// Makes the first config that works both the reference and the champion.
    fn start_from(&mut self, entrant: &Entrant, rounds: &Rounds) -> Result<Timing, Trouble> {
        self.runner.verify(&entrant.config)?;
        self.reference = Some(Reference { entrant: entrant.clone(), may_win: true });
        let timing = self.timing(entrant, rounds, 0);
        self.promote(entrant, timing, rounds, 0)?;
        Ok(timing)
    }

    /// Promotes the winner of a duel, if it is ahead of the champion once more.
    fn confirm(
        &mut self,
        entrant: &Entrant,
        champion: &Winner,
        bucket: Option<usize>,
    ) -> Result<Timing, Trouble> {
        let pair = [entrant.config.as_str(), &champion.config];
        let (rounds, reference) =
            self.verify_and_race(&pair, bucket, self.confirmation_length())?;
        let timing = self.timing_beside(champion, bucket, &rounds);
        if rounds.ratio(0, 1) < 1.0 {
            self.promote(entrant, timing, &rounds, reference)?;
        } else {
            self.remember(timing.ratio, entrant);
        }
        Ok(timing)
    }

    /// Promotes a config on times that had no part in choosing it, unless those show that the
    /// reference is faster.
    fn retime(&mut self, entrant: &Entrant, length: RaceLength) -> Result<Timing, Trouble> {
        let (rounds, reference) = self.verify_and_race(&[&entrant.config], None, length)?;
        let timing = self.timing(entrant, &rounds, reference);
        if !self.loses_to_reference(timing) {
            self.promote(entrant, timing, &rounds, reference)?;
        }
        Ok(timing)
    }

    fn confirmation_length(&self) -> RaceLength {
        let (rounds, seconds) = self.runner.duel_length();
        RaceLength::Full { rounds, seconds }
    }

    /// Checks the first config again, and races all beside the reference, whose place is returned.
    fn verify_and_race(
        &mut self,
        configs: &[&str],
        bucket: Option<usize>,
        length: RaceLength,
    ) -> Result<(Rounds, usize), Trouble> {
        self.runner.verify(configs[0])?;
        let mut field = configs.to_vec();
        let reference = self.reference.as_ref().map_or(configs[0], |it| &it.entrant.config);
        let place = field.iter().position(|&config| config == reference).unwrap_or(field.len());
        field.extend((place == field.len()).then_some(reference));
        Ok((self.runner.race(&field, bucket, length)?, place))
    }

    fn loses_to_reference(&self, timing: Timing) -> bool {
        self.reference.as_ref().is_some_and(|reference| reference.may_win) && timing.ratio > 1.0
    }

    /// The entrant is contender 0.
    fn timing(&self, entrant: &Entrant, rounds: &Rounds, reference: usize) -> Timing {
        Timing {
            seconds: rounds.seconds(0),
            samples: rounds.count() as u32,
            ratio: rounds.ratio(0, reference),
            reference_hash: self.reference_hash().unwrap_or(entrant.hash),
        }
    }

    /// Contender 0 in terms of the reference, by way of the champion, which is contender 1.
    fn timing_beside(&self, champion: &Winner, bucket: Option<usize>, rounds: &Rounds) -> Timing {
        // At the largest sizes, a candidate for smaller ones runs the champion's code.
        let has_largest = bucket.is_none_or(|bucket| bucket + 1 == self.shares.len());
        Timing {
            seconds: if has_largest { rounds.seconds(0) } else { champion.timing.seconds },
            samples: rounds.count() as u32,
            ratio: champion.timing.ratio * rounds.ratio(0, 1).powf(self.share(bucket)),
            ..champion.timing
        }
    }

    fn promote(
        &mut self,
        entrant: &Entrant,
        timing: Timing,
        rounds: &Rounds,
        reference: usize,
    ) -> Result<(), Trouble> {
        let roofline = self.runner.roofline(timing.seconds)?;
        let is_beside_default = Some(timing.reference_hash) == self.default_hash;
        let former = self.champion.replace(Winner {
            config: entrant.config.clone(),
            code_hash: entrant.hash,
            version: self.version,
            timing,
            interval: Some(rounds.interval(0)),
            ratio_interval: None,
            misaligned_ratio: None,
            buckets: Vec::new(),
            default_seconds: is_beside_default.then(|| timing.seconds / rounds.ratio(0, reference)),
            peak_flops: roofline.map(|it| it.peak_flops),
            read_seconds: roofline.map(|it| it.read_seconds),
        });
        if let Some(former) = former {
            self.remember(former.timing.ratio.max(timing.ratio), &Entrant::from(&former));
        }
        self.finalists.retain(|(_, finalist)| finalist.hash != entrant.hash);
        Ok(())
    }

    /// The champion, the runners-up and the reference: all that may be raced again.
    fn contenders(&self) -> Vec<Entrant> {
        let finalists = self.finalists.iter().map(|(_, finalist)| finalist);
        let others = finalists.chain(self.reference.iter().map(|it| &it.entrant));
        self.champion.iter().map(Entrant::from).chain(others.cloned()).collect()
    }

    fn release_losers(&mut self) {
        let contenders = self.contenders();
        self.runner.keep_only(&Vec::from_iter(contenders.iter().map(|it| it.config.as_str())));
    }
}
