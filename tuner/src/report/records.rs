//! A table as a stream of rows, which is what the writers of files take.
//!
//! A frame is such a stream, and so are the trials, which need not fit in memory. Every row has a
//! field for each column of the schema, which is null or of that column's type.

use std::time::SystemTime;

use polars::prelude::{AnyValue, DataFrame, Schema};
use serde::Serialize;

use super::ReportError;

/// The value of one column in one row. Both integer types of a schema have `Integer` fields.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(untagged)]
pub(crate) enum Field<'a> {
    #[default]
    Null,
    Text(&'a str),
    Number(f64),
    Integer(i64),
    Flag(bool),
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(&[Field]) -> Result<(), ReportError>;

pub(crate) trait Records {
    fn schema(&self) -> &Schema;

    /// Visits the rows in order, up to the first error.
    fn for_each(&self, visit: Visit) -> Result<(), ReportError>;
}

impl Records for DataFrame {
    fn schema(&self) -> &Schema {
        DataFrame::schema(self)
    }

    fn for_each(&self, visit: Visit) -> Result<(), ReportError> {
        for row in 0..self.height() {
            let fields = self.columns().iter().map(|column| column.get(row).map(Field::from));
            visit(&fields.collect::<Result<Vec<_>, _>>()?)?;
        }
        Ok(())
    }
}

impl<'a> From<AnyValue<'a>> for Field<'a> {
    fn from(value: AnyValue<'a>) -> Self {
        match value {
            AnyValue::String(text) => Self::Text(text),
            AnyValue::Float64(number) => Self::Number(number),
            AnyValue::UInt32(count) => Self::Integer(count.into()),
            AnyValue::Int64(integer) => Self::Integer(integer),
            AnyValue::Boolean(flag) => Self::Flag(flag),
            _ => Self::Null,
        }
    }
}

/// A moment as tables hold it: in UTC, to the millisecond.
pub(super) fn timestamp(time: SystemTime) -> Option<String> {
    jiff::Timestamp::try_from(time).ok().map(|time| format!("{time:.3}"))
}
