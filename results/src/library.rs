//! How a winner did beside the user's BLAS library, and where it may therefore replace that.

use serde::{Deserialize, Serialize};

/// A kernel replaces the library only below this ratio of their times. A smaller lead is within the
/// noise of a race, and not worth the risk of a loss.
const WINNING_RATIO: f64 = 0.98;

/// What the preloaded library adds to a call that it takes, rounded up.
pub const DISPATCH_SECONDS: f64 = 40e-9;

/// A winner's time over a library's, from the same rounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LibraryTiming {
    /// The name of the library's file.
    pub name: String,
    /// Over all timed sizes.
    pub whole: LibraryRatio,
    /// For a range of sizes, each bucket's first and last size, and its ratio.
    pub buckets: Vec<((u64, u64), LibraryRatio)>,
}

/// A winner's time over the library's, for some sizes. Lower is faster.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LibraryRatio {
    /// The geometric mean over some sizes.
    pub mean: f64,
    /// Its 95% interval.
    pub interval: (f64, f64),
    /// The highest at any of those sizes, with aligned or misaligned operands, and with
    /// [`DISPATCH_SECONDS`] added to the winner's time.
    pub worst: f64,
}

/// Where a winner is faster than a library. Unlike the ratios, this does not change with noise, so
/// lock files hold it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LibraryVerdict {
    /// The name of the library's file.
    pub name: String,
    /// It is faster at some sizes, at least.
    pub faster: bool,
    /// The first and last size of each bucket in which it is not. Empty if it is faster in none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<(u64, u64)>,
}

impl LibraryVerdict {
    /// Whether there are calls that the library should keep.
    pub fn has_loss(&self) -> bool {
        !self.faster || !self.except.is_empty()
    }
}

impl LibraryTiming {
    /// Where the winner is faster at every timed size and alignment.
    pub fn verdict(&self) -> LibraryVerdict {
        let wins = |ratio: &LibraryRatio| ratio.worst < WINNING_RATIO;
        let faster = wins(&self.whole) || self.buckets.iter().any(|(_, ratio)| wins(ratio));
        let lost = self.buckets.iter().filter(|(_, ratio)| faster && !wins(ratio));
        LibraryVerdict {
            name: self.name.clone(),
            faster,
            except: lost.map(|&(sizes, _)| sizes).collect(),
        }
    }

    /// Every ratio and bound in it, for the check that each is a measurement.
    pub fn figures(&self) -> impl Iterator<Item = f64> {
        let ratios = self.buckets.iter().map(|&(_, ratio)| ratio).chain([self.whole]);
        ratios.flat_map(|it| [it.mean, it.interval.0, it.interval.1, it.worst])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(whole: f64, buckets: &[f64]) -> (bool, Vec<(u64, u64)>) {
        let ratio = |worst| LibraryRatio { mean: 0.5, interval: (0.4, 0.6), worst };
        let buckets =
            buckets.iter().zip(1..).map(|(&it, size)| ((size, size), ratio(it))).collect();
        let verdict = LibraryTiming { name: String::new(), whole: ratio(whole), buckets }.verdict();
        (verdict.faster, verdict.except)
    }

    #[test]
    fn a_good_mean_does_not_excuse_a_loss_or_a_tie() {
        assert_eq!([verdict(0.9, &[]), verdict(0.99, &[])], [(true, vec![]), (false, vec![])]);
        assert_eq!(verdict(1.2, &[0.7, 1.2, 0.9]), (true, vec![(2, 2)]));
        assert_eq!(verdict(1.2, &[1.1, 1.2]), (false, vec![]));
    }
}
