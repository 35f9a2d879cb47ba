//! A row for each problem: its winner, and what became of its trials.

use polars::prelude::{ChunkCompareEq, DataFrame, NewChunkedArray, StringChunked};
use strum::VariantArray;
use tilewright_results::{Database, Status, Winner};

use super::{ReportError, Subject, column, gflops, identity_columns};

struct Row<'a> {
    subject: &'a Subject,
    winner: Option<Winner<String>>,
    /// The number of trials with each of [`Status::VARIANTS`].
    counts: Vec<u32>,
}

impl<'a> Row<'a> {
    fn load(database: &Database, subject: &'a Subject) -> Result<Self, ReportError> {
        let mut statuses: Vec<&str> = Vec::new();
        database.for_each_trial(&subject.key, |trial| statuses.push(trial.record.status.into()))?;
        let statuses = StringChunked::from_slice("status".into(), &statuses);
        let count = |status: &Status| statuses.equal(<&str>::from(status)).sum().unwrap_or(0);
        let counts = Status::VARIANTS.iter().map(count).collect();
        Ok(Self { subject, winner: database.stored_winner(&subject.key)?, counts })
    }

    fn seconds(&self) -> Option<f64> {
        Some(self.winner.as_ref()?.timing.seconds)
    }

    fn gflops(&self) -> Option<f64> {
        Some(gflops(&self.subject.key, self.seconds()?))
    }

    fn default_seconds(&self) -> Option<f64> {
        self.winner.as_ref()?.default_seconds
    }
}

pub(super) fn frame(database: &Database, subjects: &[Subject]) -> Result<DataFrame, ReportError> {
    let rows = subjects.iter().map(|subject| Row::load(database, subject));
    let rows = &rows.collect::<Result<Vec<_>, _>>()?;
    let mut columns = identity_columns(subjects);
    columns.extend([
        column("weight", rows, |row| row.subject.weight),
        column("seconds", rows, Row::seconds),
        column("seconds_low", rows, |row| Some(row.winner.as_ref()?.interval?.0)),
        column("seconds_high", rows, |row| Some(row.winner.as_ref()?.interval?.1)),
        column("default_seconds", rows, Row::default_seconds),
        column("gflops", rows, Row::gflops),
        column("speedup", rows, |row| Some(row.default_seconds()? / row.seconds()?)),
        column("peak_share", rows, |row| {
            Some(row.gflops()? * 1e9 / row.winner.as_ref()?.peak_flops?)
        }),
        column("stale", rows, |row| {
            row.winner.as_ref().is_some_and(|winner| winner.is_stale(&row.subject.key))
        }),
        column("trials", rows, |row| row.counts.iter().sum::<u32>()),
    ]);
    let statuses = Status::VARIANTS.iter().enumerate();
    columns.extend(statuses.map(|(at, status)| column(status.into(), rows, |row| row.counts[at])));
    Ok(DataFrame::new(rows.len(), columns)?)
}
