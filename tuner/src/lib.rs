//! Searches for the fastest kernel for each problem of a workload, and reports on the results.

pub mod cli;
pub mod measure;
mod npy;
pub mod replay;
#[cfg(feature = "report")]
pub mod report;
pub mod search;
pub mod tune;
mod units;
