//! What Tilewright can tune: workloads, and the spaces of configs for their problems.

pub mod kernel;
pub mod space;
pub mod workload;

/// Re-exported, so that callers can pass [`space`] a random generator of the matching version.
pub use rand;
