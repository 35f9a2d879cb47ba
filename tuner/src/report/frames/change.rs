//! How much slower one winner is than another, by the best measure that both have.
//!
//! A machine's speed drifts by up to 2x between runs. So on one machine, a measure that was taken
//! beside a common yardstick comes before seconds, and unraced winners are not compared at all.

use tilewright_results::internal::Winner;

use super::Subject;

/// The relative noise between two time ratios to the same reference kernel, beyond what their
/// intervals show.
const RATIO_NOISE: f64 = 0.03;

/// The same for measures that cancel a machine's drift only in part, or not at all.
const DRIFT: f64 = 0.10;

/// The relative half-width assumed for a raced ratio that was stored without an interval.
const UNKNOWN_RATIO_SPREAD: f64 = 0.05;

/// The same for the seconds of a winner that was never raced.
const UNRACED_SPREAD: f64 = 0.10;

/// A winner, with what it won for.
pub(super) type Side<'a> = (&'a Subject, &'a Winner);

#[derive(Clone, Copy)]
pub(super) struct Change {
    /// The name of the measure.
    pub basis: &'static str,
    /// Our time and theirs, by that measure: over the reference's, over the limit, or in seconds.
    pub measures: [f64; 2],
    /// The relative change that noise may cause.
    pub noise: f64,
}

impl Change {
    /// `None` if different kernels of one machine were not both raced.
    pub fn between(sides: [Side; 2]) -> Option<Self> {
        let [(subject, ours), (other, theirs)] = sides;
        let change = |basis, measures, margin, spread: fn(&Winner) -> f64| {
            Some(Self { basis, measures, noise: margin + spread(ours).hypot(spread(theirs)) })
        };
        let by_seconds =
            change("seconds", [ours.timing.seconds, theirs.timing.seconds], DRIFT, seconds_spread);
        if subject.key.machine != other.key.machine {
            by_seconds
        } else if ours.code_hash == theirs.code_hash {
            change("same code", [1.0; 2], 0.0, |_| 0.0)
        } else if !ours.is_raced() || !theirs.is_raced() {
            None
        } else if ours.timing.reference_hash == theirs.timing.reference_hash {
            // The first release stored no buckets, and took its mean over other sizes.
            let margin =
                if ours.buckets.len() == theirs.buckets.len() { RATIO_NOISE } else { DRIFT };
            change("ratios", [ours.timing.ratio, theirs.timing.ratio], margin, ratio_spread)
        } else if let Some(shares) = shares_of_one_limit(sides) {
            change("limits", shares.map(f64::recip), DRIFT, ratio_spread)
        } else {
            by_seconds
        }
    }

    /// Our time over theirs.
    pub fn slowdown(self) -> f64 {
        self.measures[0] / self.measures[1]
    }

    pub fn verdict(self) -> &'static str {
        match (self.slowdown(), 1.0 + self.noise) {
            (slowdown, margin) if slowdown > margin => "slower",
            (slowdown, margin) if slowdown < 1.0 / margin => "faster",
            _ => "within noise",
        }
    }
}

/// `None` unless both limits are those of one instruction set on equally many threads.
fn shares_of_one_limit(sides: [Side; 2]) -> Option<[f64; 2]> {
    let [ours, theirs] = sides.map(|(subject, winner)| {
        let conditions = subject.key.conditions.as_ref()?;
        // The first release, which stored no ratio intervals, took the limit of all threads.
        let threads = match conditions.threads > 1 && winner.ratio_interval.is_some() {
            true => conditions.threads.min(subject.description.parts(&winner.config)?),
            false => conditions.threads,
        };
        Some(((conditions, threads), subject.work?.share_of_limit(winner)?))
    });
    let (ours, theirs) = ours.zip(theirs)?;
    (ours.0 == theirs.0).then_some([ours.1, theirs.1])
}

fn ratio_spread(winner: &Winner) -> f64 {
    match winner.ratio_interval {
        Some(interval) => half_width(interval) / winner.timing.ratio,
        None => seconds_spread(winner).max(UNKNOWN_RATIO_SPREAD),
    }
}

fn seconds_spread(winner: &Winner) -> f64 {
    winner.interval.map_or(UNRACED_SPREAD, |interval| half_width(interval) / winner.timing.seconds)
}

fn half_width((low, high): (f64, f64)) -> f64 {
    (high - low) / 2.0
}
