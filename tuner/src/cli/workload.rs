//! `tilewright workload`: reads workloads in any supported format, and prints their matrix products
//! as one normalised CSV table.

use clap::Args;

use super::{Failure, inputs::WorkloadOptions, output};

/// Prints the problems of a workload as clean CSV
#[derive(Args)]
#[command(after_help = "Example:\n  tilewright workload bert-base 1..64x1000x768 > model.csv")]
pub struct Arguments {
    #[command(flatten)]
    workload: WorkloadOptions,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        output::line(self.workload.read_products()?.products.to_csv().trim_end())
    }
}
