//! Reads and writes workloads as tables, as people type them and as spreadsheets and dataframes save
//! them.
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

use std::io::Read;

use strum::VariantArray;
use tilewright_kernels::Problem;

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

/// Which columns a table gets. Products are row-major, so they need `layout` only if they look
/// otherwise.
#[derive(Clone, Copy)]
pub(super) enum Columns {
    /// Those of either operation, and perhaps those for coefficients and for quantisation.
    Of { has_products: bool, has_convolutions: bool, are_scaled: bool, are_quantized: bool },
    /// Those of a BLAS call.
    Blas,
}

impl Columns {
    pub const ALL: Self = Self::Of {
        has_products: true,
        has_convolutions: true,
        are_scaled: true,
        are_quantized: true,
    };

    /// The optional ones only if some item needs them.
    pub fn for_items(items: &[Item]) -> Self {
        let any = |needs: fn(&Problem) -> bool| items.iter().any(|item| needs(&item.problem));
        Self::Of {
            has_products: items.is_empty() || any(|problem| problem.conv.is_none()),
            has_convolutions: any(|problem| problem.conv.is_some()),
            are_scaled: any(Problem::is_scaled),
            are_quantized: any(Problem::has_quantization_fields),
        }
    }

    fn have(self, column: Column) -> bool {
        use Column::*;
        match self {
            Self::Of { has_products, has_convolutions, are_scaled, are_quantized } => {
                match column {
                    Alpha | Beta => are_scaled,
                    BGroup | BZero | ScaleDtype | AQuant | BBits => are_quantized,
                    _ if column == Layout || !column.serves_products() => has_convolutions,
                    _ => has_products || column.operation().is_none(),
                }
            }
            Self::Blas => matches!(
                column,
                Name | M
                    | N
                    | K
                    | TransA
                    | TransB
                    | Lda
                    | Ldb
                    | Ldc
                    | Dtype
                    | Weight
                    | Alpha
                    | Beta
            ),
        }
    }
}

/// No cell needs quotes: names are identifiers.
pub(super) fn write(items: &[Item], columns: Columns) -> String {
    let states_layout = items.iter().any(|item| blas::is_doubtful(&item.problem));
    let is_written =
        |&&column: &&Column| columns.have(column) || column == Column::Layout && states_layout;
    let line = |cell: &dyn Fn(Column) -> String| {
        let written = Column::VARIANTS.iter().filter(is_written);
        written.map(|&column| cell(column)).collect::<Vec<_>>().join(",") + "\n"
    };
    let rows = items.iter().map(|item| line(&|column| column.write(item)));
    line(&|column| column.to_string()) + &rows.collect::<String>()
}
