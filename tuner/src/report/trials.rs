//! A row for each trial, and a typed column for each knob.

use std::slice;

use polars::prelude::{Column, DataFrame};
use tilewright_kernels::{Config, Knob, KnobKind, Value};
use tilewright_results::{Database, Recorded, Trial};

use super::{ReportError, Subject, column, gflops, identity_columns};

pub(super) fn frame(database: &Database, subject: &Subject) -> Result<DataFrame, ReportError> {
    let mut trials = Vec::new();
    database.for_each_trial(&subject.key, |trial| trials.push(trial))?;
    let configs: Vec<Option<Config>> =
        trials.iter().map(|trial| trial.record.config.parse().ok()).collect();

    let identity = identity_columns(slice::from_ref(subject));
    let mut columns: Vec<_> = identity.iter().map(|c| c.new_from_index(0, trials.len())).collect();
    columns.extend(outcome_columns(subject, &trials));
    columns.extend(Knob::all().map(|knob| knob_column(knob, &configs)));
    columns.push(column("variants", &configs, |config| {
        let variants = &config.as_ref()?.variants;
        serde_json::to_string(variants).ok().filter(|_| !variants.is_empty())
    }));
    Ok(DataFrame::new(trials.len(), columns)?)
}

fn outcome_columns(subject: &Subject, trials: &[Recorded<Trial<String>>]) -> [Column; 11] {
    // The prefix keeps a spreadsheet from rounding a hash as a number.
    let hex = |hash: u64| format!("0x{hash:016x}");
    [
        column("run", trials, |trial| trial.run.0),
        column("made", trials, |trial| humantime::format_rfc3339_millis(trial.made).to_string()),
        column("status", trials, |trial| <&str>::from(trial.record.status)),
        column("detail", trials, |trial| trial.record.detail.as_str()),
        column("seconds", trials, |trial| Some(trial.record.timing?.seconds)),
        column("gflops", trials, |trial| Some(gflops(&subject.key, trial.record.timing?.seconds))),
        column("samples", trials, |trial| Some(trial.record.timing?.samples)),
        column("ratio", trials, |trial| Some(trial.record.timing?.ratio)),
        column("reference_hash", trials, |trial| Some(hex(trial.record.timing?.reference_hash))),
        column("code_hash", trials, |trial| hex(trial.record.code_hash)),
        column("generator", trials, |trial| trial.record.generator),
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
        KnobKind::Name(_) => column(knob.name(), configs, |config| match value(config)? {
            Value::Name(name) => Some(name),
            _ => None,
        }),
    }
}
