//! Builds each of a report's dataframes.

mod buckets;
mod change;
mod comparison;
mod search;
mod summary;

use std::collections::HashMap;

use polars::prelude::{Column, NamedFrom, Series};

pub(super) use self::{
    buckets::buckets,
    comparison::comparison,
    search::{knobs, progress, tiles},
    summary::{REAL_GAIN, machines, summary},
};
use super::{digest::Digest, identity, subject::Subject};
use crate::speedup::Speedup;

/// A subject whose trials have been read.
#[derive(Clone, Copy)]
pub(super) struct Studied<'a> {
    pub subject: &'a Subject,
    pub digest: &'a Digest,
}

/// Gives a subject's share of the weighted time of all that have its conditions.
fn time_shares<'a>(all: impl Iterator<Item = &'a Subject>) -> impl Fn(&Subject) -> Option<f64> {
    let weighted = |it: &Subject| Some(it.weight * it.winner.as_ref()?.timing.seconds);
    let mut totals = HashMap::<String, f64>::new();
    for subject in all {
        *totals.entry(subject.conditions()).or_default() += weighted(subject).unwrap_or(0.0);
    }
    move |subject| Some(weighted(subject)? / totals.get(&subject.conditions())?)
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
