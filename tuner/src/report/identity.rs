//! The columns that say what was measured, and where. The frames and the streamed trials open with
//! the same ones.

use std::iter::repeat_n;

use polars::prelude::{Column, DataType};

use super::{records::Field, subject::Subject};

/// Reads one column's value from a subject.
#[derive(Clone, Copy)]
enum Getter {
    Text(fn(&Subject) -> Option<&str>),
    Count(fn(&Subject) -> Option<u32>),
}

const COLUMNS: [(&str, Getter); 6] = [
    ("name", Getter::Text(|it| Some(&it.label))),
    ("problem", Getter::Text(|it| Some(&it.key.problem))),
    ("machine", Getter::Text(|it| Some(&it.machine))),
    ("isa", Getter::Text(|it| Some(&it.key.conditions.as_ref()?.isa))),
    ("threads", Getter::Count(|it| Some(it.key.conditions.as_ref()?.threads))),
    ("cache", Getter::Text(|it| Some(&it.key.conditions.as_ref()?.cache))),
];

/// The name and the type of each column.
pub(super) fn schema() -> [(&'static str, DataType); COLUMNS.len()] {
    COLUMNS.map(|(name, getter)| match getter {
        Getter::Text(_) => (name, DataType::String),
        Getter::Count(_) => (name, DataType::UInt32),
    })
}

/// The fields of one streamed row.
pub(super) fn fields(subject: &Subject) -> impl Iterator<Item = Field<'_>> {
    COLUMNS.into_iter().map(move |(_, getter)| match getter {
        Getter::Text(text) => text(subject).map_or(Field::Null, Field::Text),
        Getter::Count(count) => count(subject).map_or(Field::Null, |it| Field::Integer(it.into())),
    })
}

/// The columns of a frame. Each subject comes with the number of consecutive rows that it fills.
pub(super) fn columns<'a>(subjects: impl IntoIterator<Item = (&'a Subject, usize)>) -> Vec<Column> {
    let rows = Vec::from_iter(subjects.into_iter().flat_map(|(it, rows)| repeat_n(it, rows)));
    let rows = || rows.iter().copied();
    let column = |(name, getter): (&str, Getter)| match getter {
        Getter::Text(text) => Column::new(name.into(), Vec::from_iter(rows().map(text))),
        Getter::Count(count) => Column::new(name.into(), Vec::from_iter(rows().map(count))),
    };
    COLUMNS.map(column).into()
}
