//! Gathers a stream of rows into batches of columns, for Parquet's row groups and for frames.

use std::ops::Range;

use polars::prelude::{Column, DataFrame, DataType, PolarsResult};

use crate::report::{
    ReportError,
    records::{Field, Records},
};

/// Enough to amortise the overhead of a batch, and few enough to stay within some megabytes.
const BATCH_ROWS: usize = 1 << 15;

/// One column of a batch, as Parquet takes it: the values leave the nulls out. Only those of the
/// column's type are used.
#[derive(Default)]
pub(super) struct Cells {
    rows: usize,
    /// The rows without a value.
    nulls: Vec<usize>,
    pub numbers: Vec<f64>,
    pub integers: Vec<i64>,
    pub flags: Vec<bool>,
    /// The texts, in one allocation.
    pub joined: String,
    ends: Vec<usize>,
}

impl Cells {
    fn push(&mut self, field: Field) {
        match field {
            Field::Null => self.nulls.push(self.rows),
            Field::Number(number) => self.numbers.push(number),
            Field::Integer(integer) => self.integers.push(integer),
            Field::Flag(flag) => self.flags.push(flag),
            Field::Text(text) => {
                self.joined.push_str(text);
                self.ends.push(self.joined.len());
            }
        }
        self.rows += 1;
    }

    /// Keeps the memory, which the next batch would otherwise have to fault in again.
    fn clear(&mut self) {
        self.rows = 0;
        self.nulls.clear();
        self.numbers.clear();
        self.integers.clear();
        self.flags.clear();
        self.joined.clear();
        self.ends.clear();
    }

    /// Parquet's definition levels: 1 for a row with a value, and 0 for a null.
    pub fn levels(&self) -> Vec<i16> {
        let mut levels = vec![1; self.rows];
        self.nulls.iter().for_each(|&row| levels[row] = 0);
        levels
    }

    /// Where each text lies in `joined`.
    pub fn texts(&self) -> impl Iterator<Item = Range<usize>> {
        [&0].into_iter().chain(&self.ends).zip(&self.ends).map(|(&start, &end)| start..end)
    }

    fn column(&self, name: &str, dtype: &DataType) -> PolarsResult<Column> {
        let (name, texts) = (name.into(), self.texts().map(|text| &self.joined[text]));
        let column = match dtype {
            DataType::String => Column::new(name, self.with_nulls(texts)),
            DataType::Float64 => Column::new(name, self.with_nulls(self.numbers.iter().copied())),
            DataType::Boolean => Column::new(name, self.with_nulls(self.flags.iter().copied())),
            _ => Column::new(name, self.with_nulls(self.integers.iter().copied())),
        };
        column.cast(dtype)
    }

    fn with_nulls<T>(&self, mut values: impl Iterator<Item = T>) -> Vec<Option<T>> {
        self.levels().iter().map(|&level| if level == 0 { None } else { values.next() }).collect()
    }
}

/// Hands over batches, none of them empty. `visit` may give back any earlier one to be filled again.
pub(super) fn for_each_batch(
    table: &dyn Records,
    mut visit: impl FnMut(Vec<Cells>) -> Result<Option<Vec<Cells>>, ReportError>,
) -> Result<(), ReportError> {
    let fresh = || Vec::from_iter(table.schema().iter().map(|_| Cells::default()));
    let (mut batch, mut rows) = (fresh(), 0);
    table.for_each(&mut |fields| {
        batch.iter_mut().zip(fields).for_each(|(cells, &field)| cells.push(field));
        rows = (rows + 1) % BATCH_ROWS;
        if rows == 0 {
            batch = visit(std::mem::take(&mut batch))?.unwrap_or_else(fresh);
            batch.iter_mut().for_each(Cells::clear);
        }
        Ok(())
    })?;
    if rows == 0 { Ok(()) } else { visit(batch).map(drop) }
}

pub(in crate::report) fn for_each_frame(
    table: &dyn Records,
    mut visit: impl FnMut(DataFrame) -> Result<(), ReportError>,
) -> Result<(), ReportError> {
    for_each_batch(table, |batch| {
        let columns = table.schema().iter().zip(&batch);
        let columns = columns.map(|((name, dtype), cells)| cells.column(name, dtype));
        visit(DataFrame::new_infer_height(columns.collect::<PolarsResult<_>>()?)?)?;
        Ok(Some(batch))
    })
}

#[cfg(test)]
mod tests {
    use polars::df;

    use super::*;

    #[test]
    fn the_frames_add_up_to_the_table() {
        let rows = || (0..=BATCH_ROWS as u32).map(|row| (row % 3 != 1).then_some(row));
        let table = df!(
            "count" => Vec::from_iter(rows()),
            "number" => Vec::from_iter(rows().map(|row| row.map(f64::from))),
            "flag" => Vec::from_iter(rows().map(|row| Some(row? % 2 == 0))),
            "text" => Vec::from_iter(rows().map(|row| Some(row?.to_string()))),
        );
        let (table, mut frames) = (table.unwrap(), Vec::new());
        let keep = |frame| {
            frames.push(frame);
            Ok(())
        };
        for_each_frame(&table, keep).unwrap();
        assert_eq!(Vec::from_iter(frames.iter().map(DataFrame::height)), [BATCH_ROWS, 1]);
        assert_eq!(frames[0].schema(), table.schema());
        assert!(frames[0].vstack(&frames[1]).unwrap().equals_missing(&table));
    }
}
