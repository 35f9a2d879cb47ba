//! Dataframes as CSV that is safe to open in a spreadsheet.

use std::{borrow::Cow, io::Write};

use polars::prelude::{AnyValue, Column, DataFrame};

use super::ReportError;

/// Writes frames that have the same columns under one header.
pub(super) fn write(
    frames: impl Iterator<Item = Result<DataFrame, ReportError>>,
    output: impl Write,
) -> Result<(), ReportError> {
    let mut writer = csv::Writer::from_writer(output);
    for (index, frame) in frames.enumerate() {
        let frame = frame?;
        if index == 0 {
            writer.write_record(frame.columns().iter().map(|column| column.name().as_str()))?;
        }
        let series = frame.columns().iter().map(Column::as_materialized_series);
        let mut cells: Vec<_> = series.map(|series| series.iter()).collect();
        for _ in 0..frame.height() {
            for value in cells.iter_mut().filter_map(Iterator::next) {
                writer.write_field(text(value).as_bytes())?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
    }
    Ok(writer.flush()?)
}

/// An apostrophe keeps a spreadsheet from running text as a formula.
fn text(value: AnyValue<'_>) -> Cow<'_, str> {
    match value {
        AnyValue::Null => "".into(),
        AnyValue::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
            format!("'{text}").into()
        }
        AnyValue::String(text) => text.into(),
        AnyValue::UInt32(number) => number.to_string().into(),
        AnyValue::Float64(number) => format!("{number:?}").into(),
        other => other.to_string().into(),
    }
}
