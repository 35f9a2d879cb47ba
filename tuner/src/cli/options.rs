//! The options that several commands share.

use std::ffi::OsString;

use clap::Args;
use tilewright_spaces::workload::Workload;

use super::{Failure, output};

/// `WORKLOAD...`
#[derive(Args)]
pub struct WorkloadOptions {
    /// MxNxK, BxMxNxK, a built-in workload (bert-base), a CSV file, or - for CSV on standard input
    #[arg(value_name = "WORKLOAD", required = true)]
    sources: Vec<OsString>,
}

impl WorkloadOptions {
    /// Reads the workload, and prints its warnings.
    pub fn read(&self) -> Result<Workload, Failure> {
        Ok(Workload::read(&self.sources, output::warn)?)
    }
}
