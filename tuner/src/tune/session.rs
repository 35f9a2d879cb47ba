//! What all problems of a run share: the worker, the database, the clock and the machine's limits.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use tilewright_kernels::ElementType;
use tilewright_results::{
    CacheMode, DatabaseError, RunId,
    internal::{Status, Writer},
};

use super::{Event, Options, TuneError, limits::Clock};
use crate::measure::{Client, Setup, Trouble};

/// How a kernel failed.
pub(super) struct Failure {
    pub status: Status,
    pub detail: String,
}

/// Why a step ends early.
pub(super) enum Halt {
    Stopped,
    Failed(TuneError),
}

impl From<DatabaseError> for Halt {
    fn from(error: DatabaseError) -> Self {
        Self::Failed(error.into())
    }
}

pub(super) struct Session<'a> {
    pub options: &'a Options,
    pub database: &'a Writer,
    pub run: RunId,
    pub client: Client<'a>,
    pub clock: &'a Clock,
    pub must_stop: &'a dyn Fn() -> bool,
    /// How long each problem may take to go through its earlier trials.
    pub recall_time: Duration,
    pub observe: &'a mut dyn FnMut(Event),
    pub peaks: HashMap<ElementType, f64>,
    /// The time of reading one byte, by the size of the stretch that is read.
    pub byte_seconds: HashMap<u64, f64>,
}

impl<'a> Session<'a> {
    /// Holds while a recall that starts now may go on.
    pub fn recall_timer(&self) -> impl Fn() -> bool + use<'a> {
        let (start, limit, must_stop) = (Instant::now(), self.recall_time, self.must_stop);
        move || start.elapsed() < limit && !must_stop()
    }

    /// Separates a kernel's own failure, which is a result, from the reasons to halt.
    pub fn outcome<T>(result: Result<T, Trouble>) -> Result<Result<T, Failure>, Halt> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Trouble::Kernel(status, detail)) => Ok(Err(Failure { status, detail })),
            Err(Trouble::Stopped) => Err(Halt::Stopped),
            Err(Trouble::Worker(cause)) => Err(Halt::Failed(TuneError::Worker(cause))),
        }
    }

    /// The most operations a second that all threads have been seen to manage.
    pub fn peak(&mut self, setup: &Setup, measure_again: bool) -> Result<f64, Halt> {
        let known = self.peaks.get(&setup.problem.dtype).copied();
        if let Some(peak) = known.filter(|_| !measure_again) {
            return Ok(peak);
        }
        let Ok(rounds) = Self::outcome(self.client.peak(setup))? else { return Err(Halt::Stopped) };
        if rounds.is_disturbed() {
            (self.observe)(Event::Busy);
        }
        let peak = known.unwrap_or(0.0).max(setup.threads as f64 / rounds.least(0));
        self.peaks.insert(setup.problem.dtype, peak);
        Ok(peak)
    }

    /// The time of merely reading the operands, from where a call finds them.
    pub fn read_seconds(&mut self, setup: &Setup, measure_again: bool) -> Result<f64, Halt> {
        let [a, b, c] = setup.problem.operand_bytes();
        let is_cold = self.options.cache == CacheMode::Cold;
        let bytes = if is_cold && setup.problem.const_b { b } else { a + b + c };
        let each = bytes.div_ceil(setup.threads as u64);
        // Rounding down errs towards a limit that holds, and lets problems share a measurement.
        let far = self.options.far_bytes();
        let stretch = if is_cold || each >= far { far } else { 1 << each.max(4096).ilog2() };
        let mut fastest = self.byte_seconds.get(&stretch).copied().unwrap_or(f64::INFINITY);
        if measure_again || fastest.is_infinite() {
            let rounds = Self::outcome(self.client.bandwidth(setup, stretch as usize))?;
            fastest = fastest.min(rounds.map_err(|_| Halt::Stopped)?.least(0));
            self.byte_seconds.insert(stretch, fastest);
        }
        Ok(fastest * each as f64)
    }
}
