//! Builds each of a report's dataframes.

mod buckets;
mod change;
mod comparison;
mod knob_columns;
mod search;
mod summary;
mod trials;

use polars::prelude::{Column, NamedFrom, Series};

pub(super) use self::{
    buckets::buckets,
    comparison::comparison,
    search::{knobs, progress, tiles},
    summary::{machines, summary},
    trials::TrialFrames,
};
use super::{digest::Digest, subject::Subject};
use crate::speedup::Speedup;

/// A subject whose trials have been read.
#[derive(Clone, Copy)]
pub(super) struct Studied<'a> {
    pub subject: &'a Subject,
    pub digest: &'a Digest,
}

/// The columns that say what was measured, and where. Each subject comes with the number of
/// consecutive rows that it fills.
fn identity_columns<'a>(subjects: impl IntoIterator<Item = (&'a Subject, usize)>) -> Vec<Column> {
    let subjects = Vec::from_iter(subjects);
    let texts = |name: &str, text: fn(&Subject) -> Option<String>| {
        let texts = Vec::from_iter(subjects.iter().map(|&(subject, rows)| (text(subject), rows)));
        let cells = texts.iter().flat_map(|(text, rows)| vec![text.as_deref(); *rows]);
        Column::new(name.into(), Vec::from_iter(cells))
    };
    let threads = |subject: &Subject| Some(subject.key.conditions.as_ref()?.threads);
    let threads = subjects.iter().flat_map(|&(subject, rows)| vec![threads(subject); rows]);
    vec![
        texts("name", |subject| Some(subject.label.clone())),
        texts("problem", |subject| Some(subject.key.problem.clone())),
        texts("machine", |subject| Some(subject.key.machine.name())),
        texts("isa", |subject| Some(subject.key.conditions.as_ref()?.isa.clone())),
        Column::new("threads".into(), Vec::from_iter(threads)),
        texts("cache", |subject| Some(subject.key.conditions.as_ref()?.cache.clone())),
    ]
}

fn speedup_columns<R>(rows: &[R], speedup: impl Fn(&R) -> Option<Speedup>) -> [Column; 3] {
    [
        column("speedup", rows, |row| Some(speedup(row)?.factor)),
        column("speedup_low", rows, |row| Some(speedup(row)?.interval?.0)),
        column("speedup_high", rows, |row| Some(speedup(row)?.interval?.1)),
    ]
}

fn column<'r, R, T, Marker: ?Sized>(name: &str, rows: &'r [R], cell: impl Fn(&'r R) -> T) -> Column
where
    Series: NamedFrom<Vec<T>, Marker>,
{
    Column::new(name.into(), rows.iter().map(cell).collect::<Vec<_>>())
}
