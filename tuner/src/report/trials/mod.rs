//! A row for each trial, streamed from the database.

mod knob_columns;

use polars::prelude::{DataType, Schema};
use tilewright_results::internal::{Recorded, Trial};

use self::knob_columns::KnobColumns;
use super::{
    Report, ReportError, identity,
    records::{Field, Records, Visit, timestamp},
    subject::Subject,
};
use crate::provider::Knobs;

/// One trial, and the texts that its fields borrow.
struct TrialRow<'a> {
    subject: &'a Subject,
    trial: &'a Recorded<Trial>,
    made: Option<String>,
    reference_hash: Option<String>,
    code_hash: String,
}

type Column = (&'static str, DataType, for<'a> fn(&'a TrialRow) -> Option<Field<'a>>);

/// The columns between the subject's and the knobs.
static COLUMNS: [Column; 12] = {
    use DataType::{Boolean, Float64, String, UInt32};
    use Field::{Flag, Integer, Number, Text};
    [
        ("run", UInt32, |it| Some(Integer(it.trial.run.0.into()))),
        ("made", String, |it| it.made.as_deref().map(Text)),
        ("status", String, |it| Some(Text(it.trial.record.status.into()))),
        ("detail", String, |it| Some(Text(&it.trial.record.detail))),
        ("seconds", Float64, |it| Some(Number(it.trial.record.timing?.seconds))),
        ("gflops", Float64, |it| {
            Some(Number(it.subject.work?.gflops(it.trial.record.timing?.seconds)))
        }),
        ("samples", UInt32, |it| Some(Integer(it.trial.record.timing?.samples.into()))),
        ("ratio", Float64, |it| Some(Number(it.trial.record.timing?.ratio))),
        ("reference_hash", String, |it| it.reference_hash.as_deref().map(Text)),
        ("code_hash", String, |it| Some(Text(&it.code_hash))),
        ("generator", UInt32, |it| Some(Integer(it.trial.record.generator.into()))),
        ("stale", Boolean, |it| Some(Flag(it.trial.stale))),
    ]
};

impl<'a> TrialRow<'a> {
    fn new(subject: &'a Subject, trial: &'a Recorded<Trial>) -> Self {
        // The prefix keeps a spreadsheet from rounding a hash as a number.
        let hex = |hash: u64| format!("{hash:#018x}");
        Self {
            subject,
            trial,
            made: timestamp(trial.made),
            reference_hash: trial.record.timing.map(|timing| hex(timing.reference_hash)),
            code_hash: hex(trial.record.code_hash),
        }
    }
}

/// The trials of a report.
pub(crate) struct Trials<'a> {
    report: &'a Report<'a>,
    knobs: KnobColumns,
    schema: Schema,
}

impl<'a> Trials<'a> {
    pub fn new(report: &'a Report<'a>) -> Result<Self, ReportError> {
        let knobs = KnobColumns::find(report.database, report.subjects())?;
        let columns = COLUMNS.iter().map(|(name, dtype, _)| (*name, dtype.clone()));
        let columns = identity::schema().into_iter().chain(columns);
        let mut schema = Schema::from_iter(columns.map(|(name, dtype)| (name.into(), dtype)));
        knobs.extend_schema(&mut schema);
        Ok(Self { report, knobs, schema })
    }

    fn visit_row(
        &self,
        row: &TrialRow,
        mut knobs: Option<Knobs>,
        visit: Visit,
    ) -> Result<(), ReportError> {
        let mut fields = Vec::with_capacity(self.schema.len());
        fields.extend(identity::fields(row.subject));
        fields.extend(COLUMNS.iter().map(|(.., field)| field(row).unwrap_or_default()));
        let first_knob = fields.len();
        fields.resize(self.schema.len(), Field::Null);
        if let Some(knobs) = &mut knobs {
            self.knobs.fill(&mut fields[first_knob..], knobs);
        }
        visit(&fields)
    }
}

impl Records for Trials<'_> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn for_each(&self, visit: Visit) -> Result<(), ReportError> {
        let mut outcome = Ok(());
        self.report.read_trials(|subject, trial, knobs| {
            if outcome.is_ok() {
                outcome = self.visit_row(&TrialRow::new(subject, trial), knobs, visit);
            }
        })?;
        outcome
    }
}
