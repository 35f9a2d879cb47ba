//! What a database says about a workload, as polars dataframes.

mod spreadsheet;
mod summary;
mod trials;

use std::{collections::HashMap, io};

pub use polars;
use polars::prelude::{Column, DataFrame, NamedFrom, PolarsError, Series};
use tilewright_results::{Case, Database, DatabaseError, Key};
use tilewright_spaces::workload::{Item, Workload};

/// Why a report cannot be made.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each wraps the error of its name")]
pub enum ReportError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(transparent)]
    Polars(#[from] PolarsError),
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A key that has results, with the name and weight under which it is reported.
struct Subject {
    key: Key,
    name: String,
    weight: f64,
}

/// The results in a database, for one workload or for all.
pub struct Report<'a> {
    database: &'a Database,
    subjects: Vec<Subject>,
    untuned: Vec<Item>,
}

impl<'a> Report<'a> {
    /// Every problem, with weight 1 and the name under which it was last tuned.
    pub fn of_all(database: &'a Database) -> Result<Self, ReportError> {
        let subject = |Case { key, name }| {
            let name = name.unwrap_or_else(|| Item::new("", key.problem.clone()).name);
            Subject { key, name, weight: 1.0 }
        };
        let subjects = database.cases()?.into_iter().map(subject).collect();
        Ok(Self { database, subjects, untuned: Vec::new() })
    }

    /// The problems of a workload, with its names and weights. Equal problems count as one.
    pub fn of_workload(database: &'a Database, workload: &Workload) -> Result<Self, ReportError> {
        let mut keys = HashMap::<_, Vec<Key>>::new();
        for Case { key, .. } in database.cases()? {
            keys.entry(key.problem.clone()).or_default().push(key);
        }
        let mut report = Self { database, subjects: Vec::new(), untuned: Vec::new() };
        for item in workload.distinct() {
            let subject = |key| Subject { key, name: item.label.clone(), weight: item.weight };
            match keys.remove(&item.problem) {
                Some(keys) => report.subjects.extend(keys.into_iter().map(subject)),
                None => report.untuned.push(item),
            }
        }
        Ok(report)
    }

    /// Whether there is nothing to report.
    pub fn is_empty(&self) -> bool {
        self.subjects.is_empty()
    }

    /// The workload's problems of which the database knows nothing.
    pub fn untuned(&self) -> &[Item] {
        &self.untuned
    }

    /// A row for each problem and set of conditions, with its winner's figures and its counts of
    /// trials. `docs/reports.md` lists the columns.
    pub fn summary(&self) -> Result<DataFrame, ReportError> {
        summary::frame(self.database, &self.subjects)
    }

    /// A row for each trial and a column for each knob. There is a frame for each row of the
    /// summary, so that a large database need not fit in memory; `vstack` joins them.
    pub fn trials(&self) -> impl Iterator<Item = Result<DataFrame, ReportError>> {
        self.subjects.iter().map(|subject| trials::frame(self.database, subject))
    }

    /// Writes [`Self::trials`] as one CSV table.
    pub fn write_csv(&self, output: impl io::Write) -> Result<(), ReportError> {
        spreadsheet::write(self.trials(), output)
    }
}

/// The columns that say what was measured, and where.
fn identity_columns(subjects: &[Subject]) -> Vec<Column> {
    vec![
        column("name", subjects, |subject| subject.name.clone()),
        column("problem", subjects, |subject| subject.key.problem.to_string()),
        column("machine", subjects, |subject| subject.key.machine.name()),
        column("isa", subjects, |subject| subject.key.isa.to_string()),
        column("threads", subjects, |subject| subject.key.threads),
        column("cache", subjects, |subject| subject.key.cache.to_string()),
    ]
}

fn column<'r, R, T, Marker: ?Sized>(name: &str, rows: &'r [R], cell: impl Fn(&'r R) -> T) -> Column
where
    Series: NamedFrom<Vec<T>, Marker>,
{
    Column::new(name.into(), rows.iter().map(cell).collect::<Vec<_>>())
}

fn gflops(key: &Key, seconds: f64) -> f64 {
    key.problem.largest_sizes().flops() / seconds / 1e9
}
