//! A table as CSV that is safe to open in a spreadsheet. A null is an empty field.

use std::io::{self, Write};

use csv::ByteRecord;

use crate::report::{
    ReportError,
    records::{Field, Records},
};

pub(crate) fn write(table: &dyn Records, output: impl Write) -> Result<(), ReportError> {
    let (mut writer, mut record) = (csv::Writer::from_writer(output), ByteRecord::new());
    let mut write_row = |fields: &[Field]| {
        record.clear();
        fields.iter().for_each(|&field| push(&mut record, field));
        Ok(writer.write_byte_record(&record).map_err(io::Error::from)?)
    };
    write_row(&Vec::from_iter(table.schema().iter_names().map(|name| Field::Text(name))))?;
    table.for_each(&mut write_row)?;
    Ok(writer.flush()?)
}

fn push(record: &mut ByteRecord, field: Field) {
    let mut push = |text: &str| record.push_field(text.as_bytes());
    match field {
        Field::Null => push(""),
        // The apostrophe keeps a spreadsheet from running it.
        Field::Text(text) if is_formula(text) => push(&format!("'{text}")),
        Field::Text(text) => push(text),
        Field::Number(number) => push(ryu::Buffer::new().format(number)),
        Field::Integer(integer) => push(itoa::Buffer::new().format(integer)),
        Field::Flag(flag) => push(if flag { "true" } else { "false" }),
    }
}

/// A negative integer is no formula. It is text in a column that also has words, as a knob's
/// `value` is.
fn is_formula(text: &str) -> bool {
    match text.as_bytes() {
        [b'-', ..] => text.parse::<i64>().is_err(),
        bytes => matches!(bytes, [b'=' | b'+' | b'@' | b'\t' | b'\r', ..]),
    }
}

#[cfg(test)]
mod tests {
    use polars::df;

    use super::*;

    #[test]
    fn no_title_and_no_text_is_left_as_a_formula() {
        let (table, mut text) = (df!("=A1" => ["-2", "-2+A1", "@x", "x=1"]).unwrap(), Vec::new());
        write(&table, &mut text).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "'=A1\n-2\n'-2+A1\n'@x\nx=1\n");
    }
}
