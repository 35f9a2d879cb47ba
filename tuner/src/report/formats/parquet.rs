//! A table as a Parquet file, with a row group for each batch.

use std::{
    io::{self, Write},
    sync::Arc,
};

use parquet::{
    basic::{Compression, LogicalType, Type as Physical},
    column::writer::ColumnWriter,
    data_type::ByteArray,
    errors::{ParquetError, Result as ParquetResult},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::types::Type,
};
use polars::prelude::{DataType, PlSmallStr, Schema};

use super::batch::{Cells, for_each_batch};
use crate::report::{ReportError, records::Records};

pub(crate) fn write(table: &dyn Records, output: impl Write + Send) -> Result<(), ReportError> {
    let mut writer = begin(table.schema(), output).map_err(io::Error::from)?;
    for_each_batch(table, |batch| Ok(write_group(&mut writer, batch).map_err(io::Error::from)?))?;
    Ok(writer.close().map(drop).map_err(io::Error::from)?)
}

fn begin<W: Write + Send>(schema: &Schema, output: W) -> ParquetResult<SerializedFileWriter<W>> {
    let field = |(name, dtype): (&PlSmallStr, &DataType)| {
        let (physical, logical) = match dtype {
            DataType::Float64 => (Physical::DOUBLE, None),
            DataType::UInt32 | DataType::Int64 => (Physical::INT64, None),
            DataType::Boolean => (Physical::BOOLEAN, None),
            _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(name, physical);
        field.with_logical_type(logical).build().map(Arc::new)
    };
    let fields = schema.iter().map(field).collect::<ParquetResult<_>>()?;
    let schema = Type::group_type_builder("report").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    SerializedFileWriter::new(output, schema.into(), properties.into())
}

fn write_group<W: Write + Send>(
    writer: &mut SerializedFileWriter<W>,
    batch: &[Cells],
) -> ParquetResult<()> {
    let mut group = writer.next_row_group()?;
    for cells in batch {
        let Some(mut column) = group.next_column()? else { break };
        write_column(column.untyped(), cells)?;
        column.close()?;
    }
    group.close().map(drop)
}

fn write_column(column: &mut ColumnWriter, cells: &Cells) -> ParquetResult<usize> {
    let levels = cells.levels();
    let levels = Some(&levels[..]);
    match column {
        ColumnWriter::DoubleColumnWriter(it) => it.write_batch(&cells.numbers, levels, None),
        ColumnWriter::Int64ColumnWriter(it) => it.write_batch(&cells.integers, levels, None),
        ColumnWriter::BoolColumnWriter(it) => it.write_batch(&cells.flags, levels, None),
        ColumnWriter::ByteArrayColumnWriter(it) => {
            let joined = ByteArray::from(cells.joined.as_str());
            let texts = cells.texts().map(|text| joined.slice(text.start, text.len()));
            it.write_batch(&Vec::from_iter(texts), levels, None)
        }
        _ => Err(ParquetError::NYI("a column of this type".to_owned())),
    }
}
