//! Reads and writes workloads as tables, as people type them and as spreadsheets and dataframes
//! save them.
//!
//! The delimiter, the encoding, the decimal mark and the header's line are detected. A number that
//! could be read in two ways is refused, never guessed.

mod blas;
mod cell;
mod column;
mod convolution;
mod foreign;
mod header;
mod journal;
mod operation;
mod records;
mod row;
mod rows;
mod stream;
#[cfg(test)]
mod tests;
mod timings;
mod titles;
mod types;
mod write;

use std::io::Read;

pub(super) use self::write::{Columns, write};
use self::{
    cell::Cell,
    column::Column,
    header::{DELIMITERS, Header},
    operation::Operation,
    records::Record,
    rows::Rows,
};
pub use self::{journal::Journal, stream::Stream, timings::OutsideTime};
use super::{Cause, Item, Items, Place, Warning, WorkloadError, lines::whole_text};

pub(super) fn read(
    input: impl Read,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    read_text(&whole_text(input).map_err(|cause| place.error(cause))?, place, warn)
}

/// The text is as [`whole_text`] gives it.
pub(super) fn read_text(
    text: &str,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let (items, _) = read_rows(text, place, warn)?;
    items.finish().map_err(|cause| place.error(cause))
}

/// Also gives the last header.
fn read_rows(
    text: &str,
    place: &Place,
    warn: &mut dyn FnMut(Warning),
) -> Result<(Items, Header), WorkloadError> {
    let (header, body) = Header::find(text, &DELIMITERS, place)
        .or_else(|error| Header::find(text, b" ", place).map_err(|_| error))?;
    let (first, lines) = (header.line, records::read(body, header.delimiter));
    let mut rows = Rows::under(header, &mut |it| warn(place.at(first).warning(it)));
    let mut items = Items::default();
    for (line, record) in lines {
        let (line, place) = (first + line, place.at(first + line));
        let item =
            record.and_then(|record| rows.read(&record, line, &mut |it| warn(place.warning(it))));
        item.and_then(|item| item.map_or(Ok(()), |item| items.add(item)))
            .map_err(|cause| place.error(cause))?;
    }
    Ok((items, rows.header))
}
