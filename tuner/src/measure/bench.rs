//! The worker's work: operands that are made once, and kernels that are checked and timed on them.

use std::{sync::Arc, time::Instant};

use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};

use tilewright_kernels::{
    Config, Illegal, Isa, Kernel, Problem, Sizes, generate,
    internal::{Case, Conditions, Inputs, Mismatch, Placement, RunError},
};

use super::{
    Rounds, limits,
    protocol::{Request, Setup, Verdict},
    runner::Runner,
};
use crate::memory;

/// A candidate that might win gets this many rounds, or more within the time.
const TRY_ROUNDS: std::ops::RangeInclusive<usize> = 2..=9;
const TRY_SECONDS: f64 = 0.015;

/// How far behind its rival a candidate may be after one round. The margin shrinks with each.
/// Long rounds are less noisy and cost more, so they leave none.
const FIRST_MARGIN: f64 = 0.25;
const LAST_MARGIN: f64 = 0.02;

#[derive(Debug, thiserror::Error)]
pub(super) enum BenchError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Illegal(#[from] Illegal),
}

/// Operands, and the kernel that was last the rival on them.
struct Station {
    key: (Problem, Sizes, Inputs),
    case: Arc<Case>,
    rival: Option<((Config, Isa), Runner)>,
}

pub(super) struct Bench<'a> {
    adjust: &'a dyn Fn(&Config, Kernel) -> Kernel,
    pin: &'a (dyn Fn(usize) + Sync),
    /// The one used last comes last.
    stations: Vec<Station>,
    memory_limit: u64,
    rng: StdRng,
}

impl<'a> Bench<'a> {
    pub fn new(
        adjust: &'a dyn Fn(&Config, Kernel) -> Kernel,
        pin: &'a (dyn Fn(usize) + Sync),
    ) -> Self {
        Self {
            adjust,
            pin,
            stations: Vec::new(),
            memory_limit: memory::usable() / 2,
            rng: StdRng::seed_from_u64(0),
        }
    }

    pub fn answer(&mut self, setup: &Setup, request: Request) -> Result<Verdict, BenchError> {
        match request {
            Request::Prepare { thorough } => {
                let inputs = if thorough { Inputs::Real } else { Inputs::Exact };
                setup
                    .sizes
                    .iter()
                    .try_for_each(|&sizes| self.station(setup, sizes, inputs).map(drop))?;
                Ok(Verdict::Right(Rounds::default()))
            }
            Request::Peak => Ok(Verdict::Right(limits::peak(setup)?)),
            Request::Bandwidth { bytes } => Ok(Verdict::Right(limits::bandwidth(setup, bytes)?)),
            Request::Try { candidate, rival } => self.try_out(setup, &candidate, rival),
            Request::Verify(config) => {
                let mut runners = self.load(setup, &config, Inputs::Real)?;
                Ok(check(&mut runners).map_or_else(wrong, |()| Verdict::Right(Rounds::default())))
            }
            Request::Race { configs, length } => {
                let start = Instant::now();
                let load = |config| self.load(setup, config, Inputs::Exact);
                let mut field = configs.iter().map(load).collect::<Result<Vec<_>, _>>()?;
                let goes_on = |rounds: &Rounds| {
                    let has_lost = length.concedes && rounds.won(1, 0) >= 2;
                    (rounds.count() < length.rounds && !has_lost)
                        || start.elapsed().as_secs_f64() < length.seconds
                };
                self.race(setup, &mut field, goes_on).map(Verdict::Right)
            }
        }
    }

    fn try_out(
        &mut self,
        setup: &Setup,
        candidate: &Config,
        rival: Option<Config>,
    ) -> Result<Verdict, BenchError> {
        let mut field = vec![self.load(setup, candidate, Inputs::Exact)?];
        if let Err(mismatch) = check(&mut field[0]) {
            return Ok(wrong(mismatch));
        }
        let rival = rival.map(|config| (config, setup.isa));
        if let Some(rival) = &rival {
            field.push(self.take_rival(setup, rival)?);
        }
        let (start, last) = (Instant::now(), field.len() - 1);
        let rounds = self.race(setup, &mut field, |rounds| {
            let count = rounds.count();
            let has_time = count < *TRY_ROUNDS.end() && start.elapsed().as_secs_f64() < TRY_SECONDS;
            let margin = LAST_MARGIN + FIRST_MARGIN / (count * count) as f64;
            (count < *TRY_ROUNDS.start() || has_time)
                && rounds.ratio(0, last) < if has_time { 1.0 + margin } else { 1.0 }
        })?;
        if let (Some(rival), Some(runners)) = (rival, field.pop()) {
            for (&sizes, runner) in setup.sizes.iter().zip(runners) {
                self.station(setup, sizes, Inputs::Exact)?.rival = Some((rival.clone(), runner));
            }
        }
        Ok(Verdict::Right(rounds))
    }

    fn take_rival(
        &mut self,
        setup: &Setup,
        rival: &(Config, Isa),
    ) -> Result<Vec<Runner>, BenchError> {
        let mut kept = Vec::new();
        for &sizes in &setup.sizes {
            let known = self.station(setup, sizes, Inputs::Exact)?.rival.take();
            kept.extend(known.filter(|(known, _)| known == rival).map(|(_, runner)| runner));
        }
        if kept.len() == setup.sizes.len() {
            Ok(kept)
        } else {
            self.load(setup, &rival.0, Inputs::Exact)
        }
    }

    /// Runs rounds, at least one, while `goes_on` says so.
    fn race(
        &mut self,
        setup: &Setup,
        field: &mut [Vec<Runner>],
        goes_on: impl Fn(&Rounds) -> bool,
    ) -> Result<Rounds, BenchError> {
        let conditions = Conditions {
            threads: setup.threads,
            prepare_thread: self.pin,
            cold_bytes: setup.cold_bytes,
        };
        let (mut rounds, mut order) = (Rounds::default(), Vec::from_iter(0..field.len()));
        while rounds.count() == 0 || goes_on(&rounds) {
            order.shuffle(&mut self.rng);
            let mut round = vec![Vec::new(); field.len()];
            for (size, &contender) in
                (0..setup.sizes.len()).flat_map(|size| order.iter().map(move |it| (size, it)))
            {
                round[contender].push(field[contender][size].sample(conditions)?);
            }
            rounds.0.push(round);
        }
        Ok(rounds)
    }

    fn load(
        &mut self,
        setup: &Setup,
        config: &Config,
        inputs: Inputs,
    ) -> Result<Vec<Runner>, BenchError> {
        let kernel = (self.adjust)(config, generate(&setup.problem, config, setup.isa)?);
        let load =
            |&sizes| Ok(Runner::new(self.station(setup, sizes, inputs)?.case.load(&kernel)?));
        setup.sizes.iter().map(load).collect()
    }

    /// Timed operands start on a page, as large allocations do. Those for verifying end on one.
    fn station(
        &mut self,
        setup: &Setup,
        sizes: Sizes,
        inputs: Inputs,
    ) -> Result<&mut Station, RunError> {
        let key = (setup.problem.clone(), sizes, inputs);
        let station = match self.stations.iter().position(|station| station.key == key) {
            Some(index) => self.stations.remove(index),
            None => {
                self.make_room(setup, Case::memory_bytes(&setup.problem, sizes));
                let placement =
                    if inputs == Inputs::Exact { Placement::Start } else { Placement::End };
                Station {
                    key,
                    case: Case::new(&setup.problem, sizes, inputs, placement, 1)?.into(),
                    rival: None,
                }
            }
        };
        let index = self.stations.len();
        self.stations.push(station);
        Ok(&mut self.stations[index])
    }

    /// Forgets the other problems that were used longest ago.
    fn make_room(&mut self, setup: &Setup, bytes: u64) {
        let size = |station: &Station| {
            Case::memory_bytes(&station.key.0, station.key.1) + setup.cold_bytes as u64
        };
        let mut used = bytes + self.stations.iter().map(size).sum::<u64>();
        self.stations.retain(|station| {
            let goes = used > self.memory_limit && station.key.0 != setup.problem;
            used -= if goes { size(station) } else { 0 };
            !goes
        });
    }
}

fn check(runners: &mut [Runner]) -> Result<(), Mismatch> {
    runners.iter_mut().try_for_each(Runner::check)
}

fn wrong(mismatch: Mismatch) -> Verdict {
    Verdict::Wrong(mismatch.to_string())
}
