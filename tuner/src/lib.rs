//! Searches for the fastest kernel for each problem of a workload, and reports on the results.

pub mod cli;
#[cfg(feature = "report")]
pub mod report;
