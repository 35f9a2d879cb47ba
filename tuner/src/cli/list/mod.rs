//! `tilewright list`: prints the machines, runs or problems in a database, which it only reads. A
//! missing database is a warning, not a failure.

mod machines;
mod problems;
mod runs;

use clap::{Args, ValueEnum};
use serde::Serialize;
use tilewright_results::Database;

use self::{machines::MachineRow, problems::ProblemRow, runs::RunRow};
use super::{Failure, options::DatabaseOptions, output};

/// Shows what the database holds
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright list machines
  tilewright list problems --json")]
pub struct Arguments {
    /// What to list
    #[arg(default_value = "machines")]
    what: Listing,

    #[command(flatten)]
    database: DatabaseOptions,

    /// Print each row as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Listing {
    /// CPU models, with the names that --target takes
    Machines,
    /// Each time that `tune` ran
    Runs,
    /// Each problem, for each machine and set of conditions
    Problems,
}

/// A line of a listing, as JSON or in a table.
trait Row: Serialize + Sized {
    const TITLES: &[&str];

    fn all(database: &Database) -> Result<Vec<Self>, Failure>;

    fn cells(&self) -> Vec<String>;
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let Some(database) = self.database.open()? else {
            output::warn(self.database.absence());
            return Ok(());
        };
        match self.what {
            Listing::Machines => self.print::<MachineRow>(&database),
            Listing::Runs => self.print::<RunRow>(&database),
            Listing::Problems => self.print::<ProblemRow>(&database),
        }
    }

    fn print<R: Row>(&self, database: &Database) -> Result<(), Failure> {
        let rows = R::all(database)?;
        if self.json {
            return rows.iter().try_for_each(output::json);
        }
        output::table(R::TITLES, rows.iter().map(R::cells))
    }
}
