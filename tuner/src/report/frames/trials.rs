//! A row for each trial, and a typed column for each knob.

use polars::prelude::{Column, DataFrame, PolarsResult};
use tilewright_results::{
    Database,
    internal::{Recorded, Trial},
};

use super::{
    Subject, column, identity_columns,
    knob_columns::{self, KnobKinds},
};
use crate::report::ReportError;

/// Enough to amortise the overhead of a frame, and few enough to stay within some megabytes.
const FRAME_ROWS: usize = 1 << 15;

type Row<'a> = (&'a Subject, Recorded<Trial>);

/// The trials of some subjects, in frames that all have the same columns.
pub(in crate::report) struct TrialFrames<'a> {
    database: &'a Database,
    subjects: &'a [Subject],
    kinds: KnobKinds,
}

impl<'a> TrialFrames<'a> {
    pub fn new(database: &'a Database, subjects: &'a [Subject]) -> Result<Self, ReportError> {
        Ok(Self { database, subjects, kinds: knob_columns::kinds(database, subjects)? })
    }

    /// A frame with the schema and no rows.
    pub fn empty(&self) -> PolarsResult<DataFrame> {
        self.frame(&[])
    }

    pub fn for_each(
        &self,
        mut visit: impl FnMut(DataFrame) -> Result<(), ReportError>,
    ) -> Result<(), ReportError> {
        let (mut rows, mut outcome) = (Vec::new(), Ok(()));
        for subject in self.subjects {
            subject.for_each_trial(self.database, |trial| {
                rows.extend(outcome.is_ok().then_some((subject, trial)));
                if rows.len() == FRAME_ROWS {
                    outcome = self.frame(&rows).map_err(ReportError::from).and_then(&mut visit);
                    rows.clear();
                }
            })?;
        }
        if rows.is_empty() { outcome } else { visit(self.frame(&rows)?) }
    }

    fn frame(&self, rows: &[Row]) -> PolarsResult<DataFrame> {
        let groups = rows.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
        let mut columns = identity_columns(groups.map(|group| (group[0].0, group.len())));
        columns.extend(outcome_columns(rows));
        let configs = rows.iter().map(|(subject, it)| subject.description.knobs(&it.record.config));
        knob_columns::append(&mut columns, &self.kinds, configs);
        DataFrame::new(rows.len(), columns)
    }
}

fn outcome_columns(rows: &[Row]) -> [Column; 12] {
    // The prefix keeps a spreadsheet from rounding a hash as a number.
    let hex = |hash: u64| format!("0x{hash:016x}");
    let timing = |(_, trial): &Row| trial.record.timing;
    [
        column("run", rows, |(_, trial)| trial.run.0),
        column("made", rows, |(_, trial)| {
            jiff::Timestamp::try_from(trial.made).ok().map(|time| format!("{time:.3}"))
        }),
        column("status", rows, |(_, trial)| <&str>::from(trial.record.status)),
        column("detail", rows, |(_, trial)| trial.record.detail.as_str()),
        column("seconds", rows, |row| Some(timing(row)?.seconds)),
        column("gflops", rows, |row| Some(row.0.work?.gflops(timing(row)?.seconds))),
        column("samples", rows, |row| Some(timing(row)?.samples)),
        column("ratio", rows, |row| Some(timing(row)?.ratio)),
        column("reference_hash", rows, |row| Some(hex(timing(row)?.reference_hash))),
        column("code_hash", rows, |(_, trial)| hex(trial.record.code_hash)),
        column("generator", rows, |(_, trial)| trial.record.generator),
        column("stale", rows, |(_, trial)| trial.stale),
    ]
}
