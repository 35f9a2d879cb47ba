//! Times the two bounds of the roofline model: peak compute and read bandwidth.
//!
//! Both loops run on one thread, with that thread's share of the work.

use tilewright_kernels::internal::{Arena, Bandwidth, Calls, Peak, RunError};

use super::{protocol::Setup, sampler::Sampler};
use crate::race::Rounds;

const PEAK_TRIPS: usize = 100_000;
const PEAK_ROUNDS: usize = 200;

/// A sample of the peak is as long as a call, so that both meet as many interrupts, up to this.
const MOST_TRIPS: usize = 1_000_000;

/// A shorter loop over memory would time its own overhead.
const LEAST_BYTES: u64 = 4096;

/// Seconds per arithmetic operation on one thread, in many short rounds.
pub(super) fn peak(setup: &Setup) -> Result<Rounds, RunError> {
    let peak = Peak::new(setup.isa, &setup.problem)?;
    let flops = peak.flops_per_trip * PEAK_TRIPS as f64;
    let round = |_| vec![vec![peak.time(PEAK_TRIPS).as_secs_f64() / flops]];
    Ok(Rounds((0..PEAK_ROUNDS).map(round).collect()))
}

/// The loops that run beside a kernel, in its own rounds.
pub(super) struct LimitLoops {
    peak: Peak,
    trips: usize,
    bandwidth: Bandwidth,
    /// What each thread must read.
    bytes: f64,
    threads: f64,
    cold_bytes: usize,
    samplers: [Sampler; 2],
}

impl LimitLoops {
    /// For a kernel with this many parts, which can keep no more threads busy.
    pub fn new(setup: &Setup, parts: usize) -> Result<Self, RunError> {
        let (problem, threads) = (&setup.problem, setup.threads.min(parts).max(1));
        let ([a, b, c], is_cold) = (problem.needed_bytes(), setup.cold_bytes > 0);
        let bytes = if is_cold && problem.const_b { b } else { a + b + c }.div_ceil(threads as u64);
        let peak = Peak::new(setup.isa, problem)?;
        let flops = problem.needed_flops(problem.largest_sizes());
        let trips = flops / peak.flops_per_trip / threads as f64;
        Ok(Self {
            trips: (trips as usize).clamp(1, MOST_TRIPS),
            bandwidth: Bandwidth::new(setup.isa, bytes.max(LEAST_BYTES) as usize)?,
            bytes: bytes as f64,
            threads: threads as f64,
            cold_bytes: setup.cold_bytes,
            samplers: Default::default(),
            peak,
        })
    }

    /// The seconds per operation on all threads, and the seconds for reading the operands.
    pub fn sample(&mut self, arena: &mut Arena) -> Result<[f64; 2], RunError> {
        let [computing, reading] = &mut self.samplers;
        let computing = computing.sample(|Calls { warm_up, timed }| {
            self.peak.time(warm_up.min(1) * PEAK_TRIPS / 10);
            Ok(self.peak.time(timed * self.trips))
        })?;
        let reading = reading.sample(|Calls { warm_up, timed }| {
            self.bandwidth.time(warm_up, arena, self.cold_bytes)?;
            self.bandwidth.time(timed, arena, self.cold_bytes)
        })?;
        let flops = self.trips as f64 * self.peak.flops_per_trip * self.threads;
        Ok([computing / flops, reading * self.bytes / self.bandwidth.bytes as f64])
    }
}

#[cfg(test)]
mod tests {
    use tilewright_kernels::{Isa, Problem};

    use super::*;

    #[test]
    fn a_kernel_has_the_limit_of_no_more_threads_than_it_has_parts() {
        let (problem, isa) = (Problem::new(32, 32, 32), Isa::best_on_host().unwrap());
        let setup =
            Setup { problem, isa, sizes: Vec::new(), threads: 4, cold_bytes: 0, library: None };
        let share =
            |parts| LimitLoops::new(&setup, parts).map(|it| (it.threads, it.bytes)).unwrap();
        assert_eq!([1, 2, 8].map(share), [(1.0, 12288.0), (2.0, 6144.0), (4.0, 3072.0)]);
    }
}
