//! What Tilewright can tune: workloads, and the spaces of configs for their problems.

pub mod kernel;
pub mod space;
pub mod workload;

/// The version whose generators [`space`] takes.
pub use rand;
