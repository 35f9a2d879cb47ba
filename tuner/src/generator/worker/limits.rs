//! Measures the two bounds of the roofline model: peak compute and read bandwidth.

use std::time::Instant;

use tilewright_kernels::internal::{Bandwidth, Peak, RunError};

use super::protocol::Setup;
use crate::race::Rounds;

const PEAK_TRIPS: u32 = 100_000;
const PEAK_ROUNDS: usize = 200;

/// The least that one round reads, and roughly what all rounds read together.
const ROUND_BYTES: usize = 4 << 20;
const TOTAL_BYTES: usize = 256 << 20;

/// Seconds per arithmetic operation.
pub(super) fn peak(setup: &Setup) -> Result<Rounds, RunError> {
    let peak = Peak::new(setup.isa, setup.problem.dtype)?;
    Ok(time(PEAK_ROUNDS, peak.flops_per_trip * f64::from(PEAK_TRIPS), || peak.run(PEAK_TRIPS)))
}

/// Seconds per byte, when reading a buffer of this size.
pub(super) fn bandwidth(setup: &Setup, bytes: usize) -> Result<Rounds, RunError> {
    let bandwidth = Bandwidth::new(setup.isa, bytes)?;
    let passes = ROUND_BYTES.div_ceil(bandwidth.bytes());
    let round = passes * bandwidth.bytes();
    Ok(time((TOTAL_BYTES / round).max(3), round as f64, || bandwidth.run(passes)))
}

fn time(rounds: usize, units: f64, work: impl Fn()) -> Rounds {
    let round = |_| {
        let start = Instant::now();
        work();
        vec![vec![start.elapsed().as_secs_f64() / units]]
    };
    Rounds((0..rounds).map(round).collect())
}
