//! A table as JSON Lines: an object for each row, with every column as a key.

use std::io::{self, Write};

use serde::Serializer as _;

use crate::report::{ReportError, records::Records};

pub(crate) fn write(table: &dyn Records, mut output: impl Write) -> Result<(), ReportError> {
    let titles = Vec::from_iter(table.schema().iter_names().map(|name| name.as_str()));
    table.for_each(&mut |fields| {
        let mut json = serde_json::Serializer::new(&mut output);
        json.collect_map(titles.iter().zip(fields)).map_err(io::Error::from)?;
        Ok(output.write_all(b"\n")?)
    })?;
    Ok(output.flush()?)
}
