//! The worker's work: operands that are made once, and kernels that are checked and timed on them.

use std::{sync::Arc, time::Instant};

use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use sysinfo::System;
use tilewright_kernels::{
    Config, Illegal, Isa, Kernel, Problem, Sizes, generate,
    run::{Case, Conditions, Inputs, Loaded, Mismatch, Placement, RunError},
};

use super::{
    Rounds, limits,
    protocol::{Request, Setup, Verdict},
};

/// Long enough for the clock, and short enough to fit between most interruptions.
const SAMPLE_SECONDS: f64 = 1e-4;

/// A longer call brings its operands into the caches itself, at no cost that would show.
const WARM_UP_LIMIT: f64 = 8e-3;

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

/// A kernel on one case.
struct Runner {
    loaded: Loaded,
    /// Its last time for one call.
    seconds: Option<f64>,
    /// The time of the call that was checked, until a sample has had the chance to use it.
    checked_seconds: Option<f64>,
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
            memory_limit: usable_memory() / 2,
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
        let load = |&sizes| {
            Ok(Runner {
                loaded: self.station(setup, sizes, inputs)?.case.load(&kernel)?,
                seconds: None,
                checked_seconds: None,
            })
        };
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

impl Runner {
    /// The time of one call, from enough calls to fill a sample.
    fn sample(&mut self, conditions: Conditions) -> Result<f64, RunError> {
        let is_like_a_check = conditions.threads == 1 && conditions.cold_bytes == 0;
        let checked = self.checked_seconds.take().filter(|_| is_like_a_check);
        let mut time =
            |calls: usize| Ok(self.loaded.time(calls, conditions)?.as_secs_f64() / calls as f64);
        let calls = |seconds: f64| (SAMPLE_SECONDS / seconds.max(1e-9)).ceil() as usize;
        let estimate = match self.seconds {
            Some(seconds) => seconds,
            None => match checked.filter(|&it| it > WARM_UP_LIMIT).map_or_else(|| time(1), Ok)? {
                long if long > WARM_UP_LIMIT => return Ok(*self.seconds.insert(long)),
                first => first,
            },
        };
        let warm = if estimate < WARM_UP_LIMIT { time(warm_up_calls(estimate))? } else { estimate };
        let seconds: Result<f64, RunError> = time(calls(warm.min(estimate)));
        Ok(*self.seconds.insert(seconds?))
    }
}

/// About how long a sample of a kernel takes, with its warm-up.
pub(crate) fn sample_seconds(call_seconds: f64) -> f64 {
    if call_seconds > WARM_UP_LIMIT { call_seconds } else { 2.0 * call_seconds }
}

/// The last-level cache takes more than one pass to give up another kernel's weights.
fn warm_up_calls(seconds: f64) -> usize {
    let least = if seconds < WARM_UP_LIMIT / 8.0 { 3 } else { 1 };
    least.max((SAMPLE_SECONDS / 4.0 / seconds.max(1e-9)) as usize)
}

fn check(runners: &mut [Runner]) -> Result<(), Mismatch> {
    for runner in runners {
        runner.checked_seconds = Some(runner.loaded.check()?.as_secs_f64());
    }
    Ok(())
}

fn wrong(mismatch: Mismatch) -> Verdict {
    Verdict::Wrong(mismatch.to_string())
}

/// The memory that this process can count on, within its control group's limit.
pub(crate) fn usable_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    system
        .available_memory()
        .min(system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory))
}
