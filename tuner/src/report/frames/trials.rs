//! A row for each trial, and a typed column for each knob.

use polars::prelude::{Column, DataFrame, PolarsResult};
use tilewright_kernels::{Config, Knob, KnobKind, Value};
use tilewright_results::{
    Database,
    internal::{Recorded, Trial},
};

use super::{Subject, column, gflops, identity_columns};
use crate::report::ReportError;

/// Enough to hide the cost of a frame, and few enough to stay within some megabytes.
const FRAME_ROWS: usize = 1 << 15;

type Row<'a> = (&'a Subject, Recorded<Trial<String>>);

pub(in crate::report) fn trials(
    database: &Database,
    subjects: &[Subject],
    mut visit: impl FnMut(DataFrame) -> Result<(), ReportError>,
) -> Result<(), ReportError> {
    let (mut rows, mut outcome) = (Vec::new(), Ok(()));
    for subject in subjects {
        subject.for_each_trial(database, |trial| {
            rows.extend(outcome.is_ok().then_some((subject, trial)));
            if rows.len() == FRAME_ROWS {
                outcome = frame(&rows).map_err(ReportError::from).and_then(&mut visit);
                rows.clear();
            }
        })?;
    }
    if rows.is_empty() { outcome } else { visit(frame(&rows)?) }
}

/// The columns alone.
pub(in crate::report) fn no_trials() -> PolarsResult<DataFrame> {
    frame(&[])
}

fn frame(rows: &[Row]) -> PolarsResult<DataFrame> {
    let configs = Vec::from_iter(rows.iter().map(|(_, it)| it.record.config.parse().ok()));
    let groups = rows.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
    let mut columns = identity_columns(groups.map(|group| (group[0].0, group.len())));
    columns.extend(outcome_columns(rows));
    columns.extend(Knob::all().map(|knob| knob_column(knob, &configs)));
    columns.push(column("variants", &configs, |config| {
        let variants = Some(&config.as_ref()?.variants).filter(|it| !it.is_empty())?;
        serde_json::to_string(variants).ok()
    }));
    DataFrame::new(rows.len(), columns)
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
        column("gflops", rows, |row| Some(gflops(&row.0.key, timing(row)?.seconds))),
        column("samples", rows, |row| Some(timing(row)?.samples)),
        column("ratio", rows, |row| Some(timing(row)?.ratio)),
        column("reference_hash", rows, |row| Some(hex(timing(row)?.reference_hash))),
        column("code_hash", rows, |(_, trial)| hex(trial.record.code_hash)),
        column("generator", rows, |(_, trial)| trial.record.generator),
        column("stale", rows, |(_, trial)| trial.stale),
    ]
}

/// Null where this version cannot read the config.
fn knob_column(knob: Knob, configs: &[Option<Config>]) -> Column {
    let value = |config: &Option<Config>| config.as_ref().map(|config| knob.get(config));
    match knob.kind() {
        KnobKind::Number => column(knob.name(), configs, |config| match value(config)? {
            Value::Number(number) => Some(number),
            _ => None,
        }),
        KnobKind::Flag => column(knob.name(), configs, |c| Some(value(c)? == Value::Flag(true))),
        _ => column(knob.name(), configs, |config| match value(config)? {
            Value::Name(name) => Some(name),
            _ => None,
        }),
    }
}
