//! Writes any of a report's tables in the formats that other programs read.
//!
//! polars is built without optimisation, so no row passes through it on the way to a file. Memory
//! does not grow with the number of rows.

mod batch;
pub(crate) mod json;
pub(crate) mod parquet;
pub(crate) mod spreadsheet;

pub(super) use self::batch::for_each_frame;
