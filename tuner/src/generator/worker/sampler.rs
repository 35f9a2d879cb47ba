//! Takes samples of the time of a kernel, or of any other loop.
//!
//! Samples of different kernels are interleaved, so each one first warms the caches, unless a call
//! is too long for that to matter. A short call is repeated until the sample is long enough to
//! time.

use std::time::Duration;

use tilewright_kernels::internal::{Calls, RunError};

/// Long enough for the clock's resolution, and short enough to fit between most interrupts.
const SAMPLE_SECONDS: f64 = 1e-4;

/// A call that takes more seconds than this needs no warm-up: its cold misses are negligible.
const WARM_UP_LIMIT: f64 = 8e-3;

/// Remembers how long a call takes, and so how many make a sample.
#[derive(Clone, Default)]
pub(super) struct Sampler {
    seconds: Option<f64>,
    /// The next sample, if it is already known.
    ready: Option<f64>,
}

impl Sampler {
    /// After a call that checked the result, under the conditions of the samples. If that was slow,
    /// it serves as the first sample, which saves a call.
    pub fn after_check(seconds: f64) -> Self {
        Self { seconds: Some(seconds), ready: Some(seconds).filter(|&it| it > WARM_UP_LIMIT) }
    }

    /// The time of one call, from enough calls to fill a sample.
    pub fn sample(
        &mut self,
        mut time: impl FnMut(Calls) -> Result<Duration, RunError>,
    ) -> Result<f64, RunError> {
        if let Some(seconds) = self.ready.take() {
            return Ok(seconds);
        }
        loop {
            let calls = calls_for(self.seconds.unwrap_or(f64::INFINITY));
            let seconds = (time(calls)?.as_secs_f64() / calls.timed as f64).max(1e-10);
            // A first call or an interrupted one overstates the time, and the next sample is short.
            let due = calls_for(*self.seconds.insert(seconds));
            if 3 * calls.timed >= due.timed && (calls.warm_up > 0 || due.warm_up == 0) {
                return Ok(seconds);
            }
        }
    }
}

/// About how long a sample of a kernel takes, with its warm-up.
pub fn sample_seconds(call_seconds: f64) -> f64 {
    let Calls { warm_up, timed } = calls_for(call_seconds);
    (warm_up + timed) as f64 * call_seconds
}

fn calls_for(seconds: f64) -> Calls {
    let filling = SAMPLE_SECONDS / seconds.max(1e-9);
    let (least_warm_up, multiple) = match seconds {
        WARM_UP_LIMIT.. => (0, 1),
        // The last-level cache takes more than one pass to evict another problem's operands. A
        // screening times half of an even number of calls on misaligned operands.
        _ if seconds < WARM_UP_LIMIT / 8.0 => (3, 2),
        _ => (1, 1),
    };
    Calls {
        warm_up: least_warm_up.max(filling as usize / 4),
        timed: (filling.ceil() as usize).max(1).next_multiple_of(multiple),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_counts_only_once_it_is_warm_and_long_enough() {
        let cold_then_quick = |calls: Calls| {
            let first = if calls.warm_up == 0 { 50_000 } else { 0 };
            Ok(Duration::from_nanos(first + 20 * calls.timed as u64))
        };
        let seconds = Sampler::default().sample(cold_then_quick).unwrap();
        assert!((seconds - 20e-9).abs() < 1e-12, "{seconds}");
    }
}
