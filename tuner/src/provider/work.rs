//! The arithmetic and the traffic of one call, and the limit that they set on its time.

use tilewright_results::internal::Winner;

/// What one call does. For a range of sizes, it is that of the largest.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Its floating-point or integer operations.
    pub flops: f64,
    /// The size of its operands.
    pub bytes: u64,
    /// Smaller sizes count too, and the limit says nothing of those.
    pub is_range: bool,
}

impl Work {
    /// Its speed in a call of this time.
    pub fn gflops(self, seconds: f64) -> f64 {
        self.flops / seconds / 1e9
    }

    /// The time that the slower of computing and reading would take alone.
    pub fn limit_seconds(self, winner: &Winner) -> Option<f64> {
        Some((self.flops / winner.peak_flops?).max(winner.read_seconds.unwrap_or(0.0)))
    }

    /// That time over the winner's.
    pub fn share_of_limit(self, winner: &Winner) -> Option<f64> {
        Some(self.limit_seconds(winner)? / winner.timing.seconds)
    }

    /// Whether reading sets that limit.
    pub fn is_bound_by_memory(self, winner: &Winner) -> Option<bool> {
        Some(winner.read_seconds == Some(self.limit_seconds(winner)?))
    }
}
