//! The arithmetic and the traffic of one call, and the limit that they set on its time.

use tilewright_results::internal::Winner;

/// What one call does. For a range of sizes, it is that of the largest.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// Its floating-point or integer operations, as speeds count them.
    pub flops: f64,
    /// The fewest of those that any kernel must do, which the limit counts.
    pub needed_flops: f64,
    /// The size of what it must touch of its operands.
    pub bytes: u64,
    /// Smaller sizes count too, and the limit says nothing of those.
    pub is_range: bool,
}

impl Work {
    /// Why a speed may lie beyond the peak, and still be far from its limit.
    pub const TWO_COUNTS: &str = "A convolution's GFLOP/s count every tap of every window, so they \
        may exceed the peak. Its limit counts no padding, and 16 multiplications for 36 if \
        Winograd's algorithm is allowed.";

    /// The share of its operations that the limit counts.
    pub fn needed_share(self) -> f64 {
        self.needed_flops / self.flops
    }

    /// Its speed in a call of this time.
    pub fn gflops(self, seconds: f64) -> f64 {
        self.flops / seconds / 1e9
    }

    /// The time that the slower of computing and reading would take alone.
    pub fn limit_seconds(self, winner: &Winner) -> Option<f64> {
        Some((self.needed_flops / winner.peak_flops?).max(winner.read_seconds.unwrap_or(0.0)))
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
