//! Inside the worker: operands that are made once, and kernels that are checked and timed on them.
//!
//! The cache of operands stays within half of the free memory, unless one problem needs more.

use std::{sync::Arc, time::Instant};

use rand::{SeedableRng, rngs::StdRng};

use tilewright_kernels::{
    Config, Illegal, Isa, Kernel, Problem, Sizes, generate,
    internal::{Conditions, Mismatch, Placement, RunError, TestValues, Testbed},
};

use super::{
    limits,
    protocol::{Request, Setup, Verdict},
    sampler::Sampler,
};
use crate::{
    memory,
    race::{self, RaceLength, Rounds},
};

const SCREENING: RaceLength = RaceLength::Screening { seconds: 0.015 };

#[derive(Debug, thiserror::Error)]
pub(super) enum BenchError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Illegal(#[from] Illegal),
}

/// Operands, with the last rival that ran on them. The same rival meets many candidates, so it is
/// kept loaded.
struct Operands {
    key: (Problem, Sizes, TestValues),
    testbed: Arc<Testbed>,
    rival: Option<((Config, Isa), Sampler)>,
}

pub(super) struct Bench<'a> {
    adjust: &'a dyn Fn(&Config, Kernel) -> Kernel,
    pin: &'a (dyn Fn(usize) + Sync),
    /// An LRU cache, the most recently used last.
    cached: Vec<Operands>,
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
            cached: Vec::new(),
            memory_limit: memory::usable() / 2,
            rng: StdRng::seed_from_u64(0),
        }
    }

    pub fn answer(&mut self, setup: &Setup, request: Request) -> Result<Verdict, BenchError> {
        match request {
            Request::Prepare { thorough } => {
                let inputs = if thorough { TestValues::Real } else { TestValues::Exact };
                setup
                    .sizes
                    .iter()
                    .try_for_each(|&sizes| self.operands(setup, sizes, inputs).map(drop))?;
                Ok(Verdict::Right(Rounds::default()))
            }
            Request::Peak => Ok(Verdict::Right(limits::peak(setup)?)),
            Request::Bandwidth { bytes } => Ok(Verdict::Right(limits::bandwidth(setup, bytes)?)),
            Request::Screen { candidate, rival } => self.screen(setup, &candidate, rival),
            Request::Verify(config) => {
                let mut samplers = self.load(setup, &config, TestValues::Real)?;
                Ok(check(&mut samplers).map_or_else(wrong, |()| Verdict::Right(Rounds::default())))
            }
            Request::Race { configs, length } => {
                let start = Instant::now();
                let load = |config| self.load(setup, config, TestValues::Exact);
                let mut contenders = configs.iter().map(load).collect::<Result<Vec<_>, _>>()?;
                self.race(setup, &mut contenders, length, start).map(Verdict::Right)
            }
        }
    }

    fn screen(
        &mut self,
        setup: &Setup,
        candidate: &Config,
        rival: Option<Config>,
    ) -> Result<Verdict, BenchError> {
        let mut contenders = vec![self.load(setup, candidate, TestValues::Exact)?];
        if let Err(mismatch) = check(&mut contenders[0]) {
            return Ok(wrong(mismatch));
        }
        let rival = rival.map(|config| (config, setup.isa));
        if let Some(rival) = &rival {
            contenders.push(self.take_rival(setup, rival)?);
        }
        let rounds = self.race(setup, &mut contenders, SCREENING, Instant::now())?;
        if let (Some(rival), Some(samplers)) = (rival, contenders.pop()) {
            for (&sizes, sampler) in setup.sizes.iter().zip(samplers) {
                self.operands(setup, sizes, TestValues::Exact)?.rival =
                    Some((rival.clone(), sampler));
            }
        }
        Ok(Verdict::Right(rounds))
    }

    fn take_rival(
        &mut self,
        setup: &Setup,
        rival: &(Config, Isa),
    ) -> Result<Vec<Sampler>, BenchError> {
        let mut kept = Vec::new();
        for &sizes in &setup.sizes {
            let known = self.operands(setup, sizes, TestValues::Exact)?.rival.take();
            kept.extend(known.filter(|(known, _)| known == rival).map(|(_, sampler)| sampler));
        }
        if kept.len() == setup.sizes.len() {
            Ok(kept)
        } else {
            self.load(setup, &rival.0, TestValues::Exact)
        }
    }

    fn race(
        &mut self,
        setup: &Setup,
        contenders: &mut [Vec<Sampler>],
        length: RaceLength,
        start: Instant,
    ) -> Result<Rounds, BenchError> {
        let conditions = Conditions {
            threads: setup.threads,
            prepare_thread: self.pin,
            cold_bytes: setup.cold_bytes,
        };
        let (shape, elapsed) =
            ([contenders.len(), setup.sizes.len()], || start.elapsed().as_secs_f64());
        let sample = |contender: usize, size: usize| contenders[contender][size].sample(conditions);
        Ok(race::run(length, shape, &mut self.rng, elapsed, sample)?)
    }

    fn load(
        &mut self,
        setup: &Setup,
        config: &Config,
        inputs: TestValues,
    ) -> Result<Vec<Sampler>, BenchError> {
        let kernel = (self.adjust)(config, generate(&setup.problem, config, setup.isa)?);
        let load =
            |&sizes| Ok(Sampler::new(self.operands(setup, sizes, inputs)?.testbed.load(&kernel)?));
        setup.sizes.iter().map(load).collect()
    }

    /// Finds or creates the operands. Those for timing start at a page boundary, as large
    /// allocations do. Those for verifying end at one, so that an overrun hits the guard page.
    fn operands(
        &mut self,
        setup: &Setup,
        sizes: Sizes,
        inputs: TestValues,
    ) -> Result<&mut Operands, RunError> {
        let key = (setup.problem.clone(), sizes, inputs);
        let operands = match self.cached.iter().position(|operands| operands.key == key) {
            Some(index) => self.cached.remove(index),
            None => {
                self.make_room(setup, Testbed::memory_bytes(&setup.problem, sizes));
                let placement =
                    if inputs == TestValues::Exact { Placement::Start } else { Placement::End };
                Operands {
                    key,
                    testbed: Testbed::new(&setup.problem, sizes, inputs, placement, 1)?.into(),
                    rival: None,
                }
            }
        };
        let index = self.cached.len();
        self.cached.push(operands);
        Ok(&mut self.cached[index])
    }

    /// Evicts the least recently used operands until `bytes` more fit, but none of this problem's.
    fn make_room(&mut self, setup: &Setup, bytes: u64) {
        let size = |operands: &Operands| {
            Testbed::memory_bytes(&operands.key.0, operands.key.1) + setup.cold_bytes as u64
        };
        let mut used = bytes + self.cached.iter().map(size).sum::<u64>();
        self.cached.retain(|operands| {
            let is_evicted = used > self.memory_limit && operands.key.0 != setup.problem;
            used -= if is_evicted { size(operands) } else { 0 };
            !is_evicted
        });
    }
}

fn check(samplers: &mut [Sampler]) -> Result<(), Mismatch> {
    samplers.iter_mut().try_for_each(Sampler::check)
}

fn wrong(mismatch: Mismatch) -> Verdict {
    Verdict::Wrong(mismatch.to_string())
}
