//! The machine's peak and bandwidth: the best that the worker has seen in this run.
//!
//! A machine may speed up, so a figure that a kernel comes close to is measured again.

use std::collections::HashMap;

use tilewright_kernels::ElementType;

use super::{
    settings::Settings,
    worker::{Client, Request, Setup},
};
use crate::provider::{Disturbance, Supervisor, Trouble};

/// The worker, and the limits that it has measured.
pub(super) struct Measurer {
    pub client: Client,
    peaks: HashMap<ElementType, f64>,
    /// The time of reading one byte, by the size of the buffer that is read.
    byte_seconds: HashMap<u64, f64>,
}

impl Measurer {
    pub fn new(client: Client) -> Self {
        Self { client, peaks: HashMap::new(), byte_seconds: HashMap::new() }
    }

    /// The most operations a second that all threads have been seen to manage.
    pub fn peak(
        &mut self,
        setup: &Setup,
        measure_again: bool,
        supervisor: Supervisor,
    ) -> Result<f64, Trouble> {
        let known = self.peaks.get(&setup.problem.dtype).copied();
        if let Some(peak) = known.filter(|_| !measure_again) {
            return Ok(peak);
        }
        let rounds = self.client.measure_machine(setup, &Request::Peak, supervisor.must_stop)?;
        if rounds.is_disturbed() {
            (supervisor.warn)(Disturbance::Busy);
        }
        let peak = known.unwrap_or(0.0).max(setup.threads as f64 / rounds.least(0));
        self.peaks.insert(setup.problem.dtype, peak);
        Ok(peak)
    }

    /// The time of merely reading the operands, from where a call finds them.
    pub fn read_seconds(
        &mut self,
        (setup, settings): (&Setup, &Settings),
        measure_again: bool,
        supervisor: Supervisor,
    ) -> Result<f64, Trouble> {
        let ([a, b, c], is_cold) = (setup.problem.operand_bytes(), setup.cold_bytes > 0);
        let bytes = if is_cold && setup.problem.const_b { b } else { a + b + c };
        let each = bytes.div_ceil(setup.threads as u64);
        // Rounding down errs towards a limit that holds, and lets problems share a measurement.
        let far = settings.beyond_cache_bytes();
        let buffer = if is_cold || each >= far { far } else { 1 << each.max(4096).ilog2() };
        let mut fastest = self.byte_seconds.get(&buffer).copied().unwrap_or(f64::INFINITY);
        if measure_again || fastest.is_infinite() {
            let request = Request::Bandwidth { bytes: buffer as usize };
            let rounds = self.client.measure_machine(setup, &request, supervisor.must_stop)?;
            fastest = fastest.min(rounds.least(0));
            self.byte_seconds.insert(buffer, fastest);
        }
        Ok(fastest * each as f64)
    }
}
