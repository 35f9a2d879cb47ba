//! The trials as a Parquet file.

use std::{
    io::{self, Write},
    sync::Arc,
};

use parquet::{
    basic::{Compression, LogicalType, Type as Physical},
    column::writer::ColumnWriterImpl,
    data_type::{BoolType, ByteArray, ByteArrayType, DataType as Stored, DoubleType, Int64Type},
    errors::Result as ParquetResult,
    file::{
        properties::WriterProperties,
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    schema::types::Type,
};
use polars::prelude::{Column, DataType, PolarsResult};

use super::{Report, ReportError, cells::Cells};

pub(super) fn write(report: &Report, output: impl Write + Send) -> Result<(), ReportError> {
    let trials = report.trial_frames()?;
    let mut writer = begin(trials.empty()?.columns(), output).map_err(io::Error::from)?;
    trials.for_each(|frame| {
        let columns = frame.columns().iter().map(Cells::of).collect::<PolarsResult<Vec<_>>>()?;
        Ok(write_group(&mut writer, &columns).map_err(io::Error::from)?)
    })?;
    Ok(writer.close().map(drop).map_err(io::Error::from)?)
}

fn begin<W: Write + Send>(columns: &[Column], output: W) -> ParquetResult<SerializedFileWriter<W>> {
    let field = |column: &Column| {
        let (physical, logical) = match column.dtype() {
            DataType::Float64 => (Physical::DOUBLE, None),
            DataType::UInt32 | DataType::Int64 => (Physical::INT64, None),
            DataType::Boolean => (Physical::BOOLEAN, None),
            _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(column.name(), physical);
        field.with_logical_type(logical).build().map(Arc::new)
    };
    let fields = columns.iter().map(field).collect::<ParquetResult<_>>()?;
    let schema = Type::group_type_builder("trials").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    SerializedFileWriter::new(output, schema.into(), properties.into())
}

fn write_group<W: Write + Send>(
    writer: &mut SerializedFileWriter<W>,
    columns: &[Cells],
) -> ParquetResult<()> {
    let mut group = writer.next_row_group()?;
    for cells in columns {
        let Some(mut column) = group.next_column()? else { break };
        write_column(&mut column, cells)?;
        column.close()?;
    }
    group.close().map(drop)
}

fn write_column(column: &mut SerializedColumnWriter, cells: &Cells) -> ParquetResult<()> {
    match cells {
        Cells::Text(texts) => put::<ByteArrayType, _>(column.typed(), texts, ByteArray::from),
        Cells::Number(numbers) => put::<DoubleType, _>(column.typed(), numbers, f64::from),
        Cells::Count(counts) => put::<Int64Type, _>(column.typed(), counts, i64::from),
        Cells::Integer(integers) => put::<Int64Type, _>(column.typed(), integers, i64::from),
        Cells::Flag(flags) => put::<BoolType, _>(column.typed(), flags, bool::from),
    }
}

/// Parquet leaves nulls out, and marks their places with a definition level of 0.
fn put<S: Stored, T: Copy>(
    column: &mut ColumnWriterImpl<S>,
    cells: &[Option<T>],
    convert: impl FnMut(T) -> S::T,
) -> ParquetResult<()> {
    let values = Vec::from_iter(cells.iter().flatten().copied().map(convert));
    let levels = Vec::from_iter(cells.iter().map(|cell| i16::from(cell.is_some())));
    column.write_batch(&values, Some(&levels), None).map(drop)
}
