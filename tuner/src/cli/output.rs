//! Results go to standard output and remarks to standard error. Unlike `println!`, nothing here
//! panics when the reader has gone.

use std::{
    borrow::Borrow,
    fmt::Display,
    io::{self, ErrorKind, Write},
    time::SystemTime,
};

use comfy_table::{CellAlignment, Table};
use jiff::Timestamp;
use serde::Serialize;
use tilewright_results::internal::listed;

use super::Failure;

/// Prints a result and a newline.
pub fn line(text: impl Display) -> Result<(), Failure> {
    writeln!(io::stdout().lock(), "{text}").or_else(unless_closed)
}

/// Fails for an error of standard output, unless the pipe is closed: `head` has all that it wanted.
pub fn unless_closed(error: io::Error) -> Result<(), Failure> {
    match error.kind() {
        ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Failure::failed(format_args!("cannot write to standard output: {error}"))),
    }
}

/// Prints one line of JSON.
pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    line(serde_json::to_string(value).map_err(Failure::failed)?)
}

/// Prints aligned columns. Those that hold only figures, or `-` for none, align to the right.
pub fn table(titles: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<(), Failure> {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    aligned_table(titles, &rows, |index| {
        rows.iter().filter_map(|row| row.get(index)).all(|cell| is_figure(cell))
    })
}

/// The same, for a caller who knows which columns hold figures.
pub fn aligned_table(
    titles: &[&str],
    rows: &[Vec<String>],
    has_figures: impl Fn(usize) -> bool,
) -> Result<(), Failure> {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(titles);
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if has_figures(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    line(table.trim_fmt())
}

/// A table's cell for a value that may be missing.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

/// A number, perhaps with a unit.
fn is_figure(cell: &str) -> bool {
    let number = cell.trim_end_matches(|c: char| c.is_alphabetic() || c == '%').trim_end();
    matches!(cell, "-" | "") || number.parse::<f64>().is_ok()
}

/// A moment in UTC, to the second.
pub fn timestamp(time: SystemTime) -> String {
    Timestamp::try_from(time).map_or("-".to_owned(), |time| format!("{time:.0}"))
}

/// Prints a warning.
pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

/// One warning for all the names, if there are any.
pub fn warn_of(what: &str, names: &[impl Borrow<str>]) {
    if let Some(names) = listed(names) {
        warn(format_args!("{what} {names}"));
    }
}

/// Prints a line of progress. If nobody can read it, the work still goes on.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{}", printable(&text.to_string()));
}

/// Escapes control characters, so that a user's text cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_are_escaped() {
        assert_eq!(printable("größe \"1\"\x1b[2J\n"), r#"größe "1"\u{1b}[2J\n"#);
    }
}
