//! `tilewright merge`: adds other databases to one, in a single transaction. It only reads the
//! sources, and merging one a second time adds nothing.

use std::path::PathBuf;

use clap::Args;
use tilewright_results::{Merged, merge};

use super::{Failure, options::DatabaseOptions, output};

/// Adds other databases to this one: all of them, or nothing
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright merge laptop.db server.db
  tilewright merge night/*.db --db fleet.db")]
pub struct Arguments {
    /// The databases to add, which are only read
    #[arg(value_name = "DB", required = true)]
    sources: Vec<PathBuf>,

    #[command(flatten)]
    database: DatabaseOptions,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let target = self.database.path();
        let Merged { added, known, .. } = merge(&target, &self.sources)?;
        let target = output::printable(&target.to_string_lossy());
        output::line(format_args!("{target}: {added} trials added, {known} already there"))
    }
}
