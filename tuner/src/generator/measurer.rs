//! The machine's peak: the best that the worker has seen in this run. It shows times that cannot be
//! true, and a machine that is busy. The limits that reports show come from a winner's own rounds.

use std::collections::HashMap;

use tilewright_kernels::internal::NumberFormats;

use super::worker::{Client, Request, Setup};
use crate::provider::{Disturbance, Supervisor, Trouble};

/// The worker, and the peaks that it has measured.
pub(super) struct Measurer {
    pub client: Client,
    peaks: HashMap<NumberFormats, f64>,
}

impl Measurer {
    pub fn new(client: Client) -> Self {
        Self { client, peaks: HashMap::new() }
    }

    /// The most operations a second that all threads have been seen to manage.
    pub fn peak(
        &mut self,
        setup: &Setup,
        measure_again: bool,
        supervisor: Supervisor,
    ) -> Result<f64, Trouble> {
        let known = self.peaks.get(&setup.problem.number_formats()).copied();
        if let Some(peak) = known.filter(|_| !measure_again) {
            return Ok(peak);
        }
        let rounds = self.client.measure_machine(setup, &Request::Peak, supervisor.must_stop)?;
        if rounds.is_disturbed() {
            (supervisor.warn)(Disturbance::Busy);
        }
        let peak = known.unwrap_or(0.0).max(setup.threads as f64 / rounds.least(0));
        self.peaks.insert(setup.problem.number_formats(), peak);
        Ok(peak)
    }
}
