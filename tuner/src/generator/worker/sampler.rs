//! Takes samples of one kernel's time.
//!
//! Samples of different kernels are interleaved, so each one first warms the caches, unless a call
//! is too long for that to matter. A short call is repeated until the sample is long enough to
//! time.

use tilewright_kernels::internal::{Conditions, LoadedKernel, Mismatch, RunError};

/// Long enough for the clock's resolution, and short enough to fit between most interrupts.
const SAMPLE_SECONDS: f64 = 1e-4;

/// A call that takes more seconds than this needs no warm-up: its cold misses are negligible.
const WARM_UP_LIMIT: f64 = 8e-3;

/// A kernel, loaded with its operands.
pub(super) struct Sampler {
    loaded: LoadedKernel,
    /// Its last time for one call.
    seconds: Option<f64>,
    /// The time of the call that checked the result. For a slow kernel it can serve as the first
    /// sample, which saves a call.
    checked_seconds: Option<f64>,
}

impl Sampler {
    pub fn new(loaded: LoadedKernel) -> Self {
        Self { loaded, seconds: None, checked_seconds: None }
    }

    pub fn check(&mut self) -> Result<(), Mismatch> {
        self.checked_seconds = Some(self.loaded.check()?.as_secs_f64());
        Ok(())
    }

    /// The time of one call, from enough calls to fill a sample.
    pub fn sample(&mut self, conditions: Conditions) -> Result<f64, RunError> {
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
pub fn sample_seconds(call_seconds: f64) -> f64 {
    if call_seconds > WARM_UP_LIMIT { call_seconds } else { 2.0 * call_seconds }
}

/// The last-level cache takes more than one pass to evict another kernel's weights.
fn warm_up_calls(seconds: f64) -> usize {
    let least = if seconds < WARM_UP_LIMIT / 8.0 { 3 } else { 1 };
    least.max((SAMPLE_SECONDS / 4.0 / seconds.max(1e-9)) as usize)
}
