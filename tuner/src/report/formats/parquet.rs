//! A table as a Parquet file, with a row group for each batch.
//!
//! A second thread encodes one batch while the next is being read.

use std::{
    io::{self, Write},
    sync::{Arc, mpsc},
    thread,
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
    let mut writer = begin(table.schema(), output).map_err(cause)?;
    thread::scope(|scope| {
        let ((full, to_encode), (spent, to_fill)) = (mpsc::sync_channel(0), mpsc::channel());
        let writer = &mut writer;
        let encode =
            move |batch: Vec<Cells>| write_group(writer, &batch).map(|()| _ = spent.send(batch));
        let encoder = thread::Builder::new()
            .spawn_scoped(scope, || to_encode.into_iter().try_for_each(encode))?;
        // Sending fails only if the encoder has failed, and that has the cause.
        let read = for_each_batch(table, move |batch| {
            full.send(batch).map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))?;
            Ok(to_fill.try_recv().ok())
        });
        let encoded = encoder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        encoded.map_err(cause)?;
        read
    })?;
    Ok(writer.close().map(drop).map_err(cause)?)
}

/// An error of the output as it was, without the encoder's wrapping.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => io::Error::other(cause),
        other => other.into(),
    }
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

#[cfg(test)]
mod tests {
    use polars::df;

    use super::*;

    #[test]
    fn a_failure_of_the_encoder_keeps_its_cause() {
        let (table, mut full_disk) =
            (df!("row" => Vec::from_iter(0..100_000_i64)).unwrap(), [0; 100]);
        let error = write(&table, &mut full_disk[..]).unwrap_err().to_string();
        assert_eq!(error, "failed to write whole buffer");
    }
}
