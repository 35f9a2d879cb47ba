//! The competition among one problem's configs.
//!
//! A candidate is timed beside the champion. If it seems faster, it must win a longer duel, pass a
//! second check, and be ahead again in a fresh race. So no lucky sample makes a champion.
//!
//! Ratios to the reference follow the chain of champions. Measuring each against the reference
//! would shift all its contemporaries by that one measurement's error, and mislead the strategy.

mod finals;

use tilewright_kernels::{Config, GENERATOR_VERSION, Sizes};
use tilewright_results::internal::{Status, Timing, Winner};

use super::{Failure, Halt, Session};
use crate::measure::{RaceLength, Rounds, Setup};

/// A candidate below this ratio to the champion gets a duel.
const CHALLENGE_RATIO: f64 = 0.993;

const DUEL: RaceLength = RaceLength { rounds: 7, seconds: 0.03, concedes: true };
const RETIMING: RaceLength = RaceLength { concedes: false, ..DUEL };

/// By how many standard deviations of a coin's tosses a challenger must lead in rounds won.
const LEAD: f64 = 1.2;

/// No kernel beats the multiply-add loop by this much; clocks and turbo states explain less.
const PLAUSIBLE_OVER_PEAK: f64 = 1.5;

/// Beyond this share of a limit, the limit is measured again: the machine may have sped up.
const RECHECK_SHARE: f64 = 0.97;

/// A config with the hash of its code.
#[derive(Clone)]
pub(super) struct Entrant {
    pub config: Config,
    pub hash: u64,
}

pub(super) struct Contest {
    /// With all of the problem's sizes.
    pub setup: Setup,
    /// The default config or, if that failed, the first that worked.
    pub reference: Option<Entrant>,
    /// The user's settings may leave the default config out of the running.
    may_reference_win: bool,
    pub champion: Option<Winner>,
    /// The runners-up, each with its ratio to the reference, best first.
    finalists: Vec<(f64, Entrant)>,
}

type Judged<T> = Result<Result<T, Failure>, Halt>;

/// Leaves a [`Judged`] function on either kind of failure.
macro_rules! passed {
    ($judged:expr) => {
        match $judged? {
            Ok(value) => value,
            Err(failure) => return Ok(Err(failure)),
        }
    };
}

impl Contest {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            reference: None,
            may_reference_win: false,
            champion: None,
            finalists: Vec::new(),
        }
    }

    /// A fair time for one call, from which a hang is told.
    pub fn expected_seconds(&self) -> f64 {
        let Sizes { batch, m, n, k } = self.setup.problem.largest_sizes();
        let [batch, m, n, k] = [batch, m, n, k].map(|size| size as f64);
        // Checking touches every operand, whatever the kernel's speed.
        let handling = batch * (m * k + k * n + m * n) * 1e-10;
        handling
            + self
                .champion
                .as_ref()
                .map_or(batch * m * n * k * 1e-10, |champion| champion.timing.seconds)
    }

    /// Makes a config the reference, if it passes its check, without entering it.
    pub fn refer_to(&mut self, session: &mut Session, entrant: Entrant) -> Result<(), Halt> {
        let checked =
            session.client.try_out(&self.setup, &entrant.config, None, self.expected_seconds());
        self.reference = Session::outcome(checked)?.ok().map(|_| entrant);
        Ok(())
    }

    /// Checks and times a config, and crowns it if it has earned that. It differs from the
    /// champion only at `sizes`.
    pub fn enter(
        &mut self,
        session: &mut Session,
        entrant: &Entrant,
        sizes: &[Sizes],
    ) -> Judged<Timing> {
        let (setup, expected) =
            (Setup { sizes: sizes.to_vec(), ..self.setup.clone() }, self.expected_seconds());
        let rival = self.champion.as_ref().map(|champion| &champion.config);
        let tried = session.client.try_out(&setup, &entrant.config, rival, expected);
        let rounds = passed!(Session::outcome(tried));
        if let Some(failure) = implausibility(session, &setup, &rounds)? {
            return Ok(Err(failure));
        }
        if self.reference.is_none() {
            return self.found(session, entrant, &rounds);
        }
        self.may_reference_win |= self.reference.as_ref().is_some_and(|it| it.hash == entrant.hash);
        let Some(champion) = &self.champion.clone() else {
            return self.install(session, entrant, RETIMING);
        };
        let mut timing = self.timing_beside(champion, &setup, &rounds);
        if rounds.ratio(0, 1) < CHALLENGE_RATIO {
            let pair = [&entrant.config, &champion.config];
            let rounds =
                passed!(Session::outcome(session.client.race(&setup, &pair, DUEL, expected)));
            timing = self.timing_beside(champion, &setup, &rounds);
            if wins(&rounds, 0, 1) {
                return self.confirm(session, entrant, champion, &setup);
            }
        }
        self.remember(timing.ratio, entrant);
        Ok(Ok(timing))
    }

    /// Makes the first config that works both the reference and the champion.
    fn found(
        &mut self,
        session: &mut Session,
        entrant: &Entrant,
        rounds: &Rounds,
    ) -> Judged<Timing> {
        let expected = self.expected_seconds();
        passed!(Session::outcome(session.client.verify(&self.setup, &entrant.config, expected)));
        (self.reference, self.may_reference_win) = (Some(entrant.clone()), true);
        let timing = self.timing(entrant, rounds, 0);
        self.crown(session, entrant, timing, rounds, 0)?;
        Ok(Ok(timing))
    }

    /// Contender 0 in terms of the reference, by way of the champion, which is contender 1.
    fn timing_beside(&self, champion: &Winner, setup: &Setup, rounds: &Rounds) -> Timing {
        let share = setup.sizes.len() as f64 / self.setup.sizes.len() as f64;
        // At the largest sizes, a candidate for smaller ones runs the champion's code.
        let has_largest = setup.sizes.last() == self.setup.sizes.last();
        Timing {
            seconds: if has_largest { rounds.seconds(0) } else { champion.timing.seconds },
            samples: rounds.count() as u32,
            ratio: champion.timing.ratio * rounds.ratio(0, 1).powf(share),
            ..champion.timing
        }
    }

    /// Checks a config again, and times it beside any others and the reference, whose place in
    /// the race is returned.
    fn retime(
        &self,
        session: &mut Session,
        setup: &Setup,
        entrant: &Entrant,
        others: &[&Config],
        length: RaceLength,
    ) -> Judged<(Rounds, usize)> {
        let expected = self.expected_seconds();
        passed!(Session::outcome(session.client.verify(&self.setup, &entrant.config, expected)));
        let mut field = [&[&entrant.config], others].concat();
        let reference = self.reference.as_ref().map_or(&entrant.config, |it| &it.config);
        let place = field.iter().position(|&config| config == reference).unwrap_or(field.len());
        field.extend((place == field.len()).then_some(reference));
        let race = Session::outcome(session.client.race(setup, &field, length, expected))?;
        Ok(race.map(|rounds| (rounds, place)))
    }

    /// Crowns a config on times that had no part in choosing it, unless those show that the
    /// reference is faster.
    fn install(
        &mut self,
        session: &mut Session,
        entrant: &Entrant,
        length: RaceLength,
    ) -> Judged<Timing> {
        let (rounds, reference) = passed!(self.retime(session, &self.setup, entrant, &[], length));
        let timing = self.timing(entrant, &rounds, reference);
        if !self.loses_to_reference(timing) {
            self.crown(session, entrant, timing, &rounds, reference)?;
        }
        Ok(Ok(timing))
    }

    fn loses_to_reference(&self, timing: Timing) -> bool {
        self.may_reference_win && timing.ratio > 1.0
    }

    /// Crowns the winner of a duel, if it is ahead of the champion once more.
    fn confirm(
        &mut self,
        session: &mut Session,
        entrant: &Entrant,
        champion: &Winner,
        setup: &Setup,
    ) -> Judged<Timing> {
        let (rounds, reference) =
            passed!(self.retime(session, setup, entrant, &[&champion.config], RETIMING));
        let timing = self.timing_beside(champion, setup, &rounds);
        if rounds.ratio(0, 1) >= 1.0 {
            self.remember(timing.ratio, entrant);
            return Ok(Ok(timing));
        }
        self.crown(session, entrant, timing, &rounds, reference)?;
        Ok(Ok(timing))
    }

    /// The entrant is contender 0.
    fn timing(&self, entrant: &Entrant, rounds: &Rounds, reference: usize) -> Timing {
        Timing {
            seconds: rounds.seconds(0),
            samples: rounds.count() as u32,
            ratio: rounds.ratio(0, reference),
            reference_hash: self
                .reference
                .as_ref()
                .map_or(entrant.hash, |reference| reference.hash),
        }
    }

    fn crown(
        &mut self,
        session: &mut Session,
        entrant: &Entrant,
        timing: Timing,
        rounds: &Rounds,
        reference: usize,
    ) -> Result<(), Halt> {
        let flops = self.setup.problem.largest_sizes().flops() / timing.seconds;
        let is_near = flops > RECHECK_SHARE * session.peak(&self.setup, false)?;
        let peak = session.peak(&self.setup, is_near)?;
        let is_near = session.read_seconds(&self.setup, false)? > RECHECK_SHARE * timing.seconds;
        let read_seconds = session.read_seconds(&self.setup, is_near)?;
        let former = self.champion.replace(Winner {
            config: entrant.config.clone(),
            code_hash: entrant.hash,
            generator: GENERATOR_VERSION,
            timing,
            interval: Some(rounds.interval(0)),
            default_seconds: Some(timing.seconds / rounds.ratio(0, reference)),
            peak_flops: Some(peak),
            read_seconds: Some(read_seconds),
        });
        if let Some(Winner { config, code_hash: hash, timing: old, .. }) = former {
            self.remember(old.ratio.max(timing.ratio), &Entrant { config, hash });
        }
        self.finalists.retain(|(_, finalist)| finalist.hash != entrant.hash);
        Ok(())
    }
}

fn wins(rounds: &Rounds, challenger: usize, champion: usize) -> bool {
    let count = rounds.count() as f64;
    rounds.won(challenger, champion) as f64 >= (count + LEAD * count.sqrt()) / 2.0
        && rounds.ratio(challenger, champion) < 1.0
}

/// A time that cannot be true, even by a peak that is measured anew.
fn implausibility(
    session: &mut Session,
    setup: &Setup,
    rounds: &Rounds,
) -> Result<Option<Failure>, Halt> {
    let (seconds, flops) =
        (rounds.seconds(0), setup.sizes.last().map_or(0.0, |sizes| sizes.flops()));
    for measure_again in [false, true] {
        if flops < PLAUSIBLE_OVER_PEAK * session.peak(setup, measure_again)? * seconds {
            return Ok(None);
        }
    }
    let detail = format!("{seconds:e} s would be far beyond the machine's peak");
    Ok(Some(Failure { status: Status::ImplausibleTime, detail }))
}
