//! CSV workloads, as people type them and spreadsheets save them.

mod cell;
mod column;
mod header;
mod journal;
mod records;
mod stream;
#[cfg(test)]
mod tests;
mod timings;

use std::io::Read;

use strum::VariantArray;
use tilewright_kernels::Problem;

use self::{cell::Cell, column::Column, header::Header, records::Record};
pub use self::{journal::Journal, stream::Stream, timings::OutsideTime};
use super::{Cause, Item, Place, Warning, WorkloadError};

pub(super) const LIMIT_MIB: u64 = 16;

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let text = text_of(input).map_err(|cause| place.error(cause))?;
    let (header, body) = Header::find(&text, place)?;
    header.ignored().for_each(|message| warn(place.at(header.line).warning(message)));
    let mut items = Vec::new();
    for (line, record) in records::read(body, header.delimiter) {
        let place = place.at(header.line + line);
        let record = record.map_err(|cause| place.error(cause))?;
        items.extend(row(&header, &record, &items, &place, warn)?);
    }
    if items.is_empty() { Err(place.error(Cause::Empty)) } else { Ok(items) }
}

/// The item of a row, if it has one.
fn row(
    header: &Header,
    record: &Record,
    above: &[Item],
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Option<Item>, WorkloadError> {
    let has_sizes = header.cells(record).any(|(c, text)| c.is_required() && !text.is_empty());
    if record.is_empty() || header.is_repeated_by(record) || record.is_comment() && !has_sizes {
        return Ok(None);
    }
    if record.is_comment() {
        warn(place.warning("skipped a row that starts with #"));
    } else if is_total(header, record, above) {
        warn(place.warning("skipped a row of totals"));
    } else if has_sizes || record.len() > header.len() {
        return item(header, record).map(Some).map_err(|cause| place.error(cause));
    } else {
        warn(place.warning("skipped a row without m, n and k"));
    }
    Ok(None)
}

/// The text, with each line ended by `\n` alone.
fn text_of(input: impl Read) -> Result<String, Cause> {
    let mut bytes = Vec::new();
    if input.take((LIMIT_MIB << 20) + 1).read_to_end(&mut bytes)? as u64 > LIMIT_MIB << 20 {
        return Err(Cause::TooLong(LIMIT_MIB));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(Cause::Binary);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Whether the row says that it is a sum, and its k bears that out.
fn is_total(header: &Header, record: &Record, above: &[Item]) -> bool {
    let says_so = |cell: &str| ["total", "sum"].iter().any(|word| cell.eq_ignore_ascii_case(word));
    let is_sum = |(column, text)| {
        let sum = || above.iter().map(|item| item.problem.k.largest()).sum::<u64>();
        let size = || Cell { text, delimiter: header.delimiter }.size();
        column == Column::K && size().is_ok_and(|k| k.largest() == sum())
    };
    above.len() > 1 && record.cells().any(says_so) && header.cells(record).any(is_sum)
}

fn item(header: &Header, record: &Record) -> Result<Item, Cause> {
    if record.len() > header.len() {
        return Err(Cause::LongRow { cells: record.len(), columns: header.len() });
    }
    let mut row = Item::new("", Problem::new(1, 1, 1));
    row.label.clear();
    for (column, text) in header.cells(record) {
        let cell = Cell { text, delimiter: header.delimiter };
        column.read(cell, &mut row).map_err(|cause| Cause::Cell(column.into(), cause.into()))?;
    }
    Ok(Item { weight: row.weight, ..Item::new(&row.label, row.problem.normalized()?) })
}

/// No cell needs quotes: names are identifiers.
pub(super) fn write(items: &[Item]) -> String {
    let line = |cell: &dyn Fn(Column) -> String| {
        Column::VARIANTS.iter().map(|&column| cell(column)).collect::<Vec<_>>().join(",") + "\n"
    };
    let rows = items.iter().map(|item| line(&|column| column.write(item)));
    line(&|column| column.to_string()) + &rows.collect::<String>()
}
