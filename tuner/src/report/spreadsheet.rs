//! The trials as CSV that is safe to open in a spreadsheet.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use polars::prelude::PolarsResult;

use super::{Report, ReportError, cells::Cells};

pub(super) fn write(report: &Report, output: impl Write) -> Result<(), ReportError> {
    let mut writer = csv::Writer::from_writer(output);
    let trials = report.trial_frames()?;
    let titles = trials.empty()?;
    let titles = titles.columns().iter().map(|column| column.name().as_str());
    writer.write_record(titles).map_err(io::Error::from)?;
    let mut field = String::new();
    trials.for_each(|frame| {
        let columns = frame.columns().iter().map(Cells::of).collect::<PolarsResult<Vec<_>>>()?;
        for row in 0..frame.height() {
            for cells in &columns {
                writer.write_field(text(cells, row, &mut field)).map_err(io::Error::from)?;
            }
            writer.write_record(None::<&[u8]>).map_err(io::Error::from)?;
        }
        Ok(())
    })?;
    Ok(writer.flush()?)
}

/// An apostrophe keeps a spreadsheet from running text as a formula.
fn text<'a>(cells: &Cells<'a>, row: usize, buffer: &'a mut String) -> &'a str {
    buffer.clear();
    let _ = match cells {
        Cells::Text(texts) => match texts[row].unwrap_or_default() {
            text if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => write!(buffer, "'{text}"),
            text => return text,
        },
        Cells::Number(numbers) => numbers[row].map_or(Ok(()), |it| write!(buffer, "{it:?}")),
        Cells::Count(counts) => counts[row].map_or(Ok(()), |it| write!(buffer, "{it}")),
        Cells::Integer(integers) => integers[row].map_or(Ok(()), |it| write!(buffer, "{it}")),
        Cells::Flag(flags) => flags[row].map_or(Ok(()), |it| write!(buffer, "{it}")),
    };
    buffer
}
