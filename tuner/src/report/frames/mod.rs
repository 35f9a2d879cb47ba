//! Builds each of a report's dataframes.

mod comparison;
mod search;
mod summary;
mod trials;

use polars::prelude::{Column, NamedFrom, Series};
use tilewright_results::internal::Key;

pub(super) use self::{
    comparison::comparison,
    search::{knobs, progress, tiles},
    summary::{machines, summary},
    trials::{no_trials, trials},
};
use super::{Digest, Subject};

/// A subject whose trials have been read.
#[derive(Clone, Copy)]
pub(super) struct Studied<'a> {
    pub subject: &'a Subject,
    pub digest: &'a Digest,
}

/// The columns that say what was measured, and where. Each subject has so many rows in turn.
fn identity_columns<'a>(subjects: impl IntoIterator<Item = (&'a Subject, usize)>) -> Vec<Column> {
    let subjects = Vec::from_iter(subjects);
    let texts = |name: &str, text: fn(&Subject) -> String| {
        let texts = Vec::from_iter(subjects.iter().map(|&(subject, rows)| (text(subject), rows)));
        let cells = texts.iter().flat_map(|(text, rows)| vec![text.as_str(); *rows]);
        Column::new(name.into(), Vec::from_iter(cells))
    };
    let threads = subjects.iter().flat_map(|&(subject, rows)| vec![subject.key.threads; rows]);
    vec![
        texts("name", |subject| subject.item.label.clone()),
        texts("problem", |subject| subject.key.problem.to_string()),
        texts("machine", |subject| subject.key.machine.name()),
        texts("isa", |subject| subject.key.isa.to_string()),
        Column::new("threads".into(), Vec::from_iter(threads)),
        texts("cache", |subject| subject.key.cache.to_string()),
    ]
}

fn column<'r, R, T, Marker: ?Sized>(name: &str, rows: &'r [R], cell: impl Fn(&'r R) -> T) -> Column
where
    Series: NamedFrom<Vec<T>, Marker>,
{
    Column::new(name.into(), rows.iter().map(cell).collect::<Vec<_>>())
}

fn gflops(key: &Key, seconds: f64) -> f64 {
    key.problem.largest_sizes().flops() / seconds / 1e9
}
