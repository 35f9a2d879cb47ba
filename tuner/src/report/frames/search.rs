//! How each search went: what the values of the knobs reached, and when the gains came.

use polars::prelude::{Column, DataFrame, PolarsResult};

use super::{Studied, Subject, column, identity};
use crate::report::digest::Best;

/// With fewer trials, a value may look slow only because of the other knobs that it was tried with.
const WELL_TRIED: u32 = 10;

/// A value that reached this share of the best speed is never marked as seldom tried.
const AS_GOOD: f64 = 0.98;

/// A score, and whose it is.
type Scored<'a> = (Best, &'a Subject);

pub(in crate::report) fn knobs(studied: &[Studied]) -> PolarsResult<DataFrame> {
    let (rows, mut columns) = flatten(studied, |Studied { subject, digest }| {
        let winner = subject.winning_knobs();
        let varied = digest.values.iter().filter(|(_, values)| values.len() > 1);
        let rows = varied.flat_map(|(knob, values)| {
            let winning = winner.as_ref().and_then(|knobs| knobs.get(knob));
            values.iter().map(move |(value, &score)| {
                (&**knob, value, (score, subject), winning == Some(value))
            })
        });
        rows.collect()
    });
    columns.push(column("knob", &rows, |row| row.0));
    columns.push(column("value", &rows, |row| row.1.to_string()));
    columns.push(column("won", &rows, |row| row.3));
    let scores = Vec::from_iter(rows.iter().map(|row| row.2));
    columns.extend(score_columns(&scores));
    columns.push(column("raced", &scores, |(_, subject)| subject.is_raced()));
    DataFrame::new(rows.len(), columns)
}

pub(in crate::report) fn tiles(studied: &[Studied]) -> PolarsResult<DataFrame> {
    let (rows, mut columns) = flatten(studied, |Studied { subject, digest }| {
        let winning = subject.winning_knobs().and_then(|knobs| subject.description.tile(&knobs));
        let row = |(&(m, n), &score)| (m, n, (score, subject), winning == Some((m, n)));
        digest.tiles.iter().map(row).collect()
    });
    columns.extend([column("tile_m", &rows, |row| row.0), column("tile_n", &rows, |row| row.1)]);
    columns.extend(score_columns(&Vec::from_iter(rows.iter().map(|row| row.2))));
    columns.push(column("won", &rows, |row| row.3));
    DataFrame::new(rows.len(), columns)
}

pub(in crate::report) fn progress(studied: &[Studied]) -> PolarsResult<DataFrame> {
    let (rows, mut columns) = flatten(studied, |Studied { subject, digest }| {
        digest.steps.iter().map(|step| (step, subject.is_raced())).collect()
    });
    columns.extend([
        column("trial", &rows, |(step, _)| step.trial),
        column("tuning_seconds", &rows, |(step, _)| step.seconds),
        column("speedup", &rows, |(step, is_raced)| is_raced.then(|| 1.0 / step.ratio)),
    ]);
    DataFrame::new(rows.len(), columns)
}

/// The rows of all subjects, and the columns that say whose they are.
fn flatten<'a, R>(
    studied: &[Studied<'a>],
    rows: impl Fn(Studied<'a>) -> Vec<R>,
) -> (Vec<R>, Vec<Column>) {
    let groups = Vec::from_iter(studied.iter().copied().map(rows));
    let counts = studied.iter().zip(&groups).map(|(row, group)| (row.subject, group.len()));
    let columns = identity::columns(counts);
    (groups.into_iter().flatten().collect(), columns)
}

fn score_columns(rows: &[Scored]) -> [Column; 3] {
    let share =
        |(score, subject): &Scored| Some(subject.winner.as_ref()?.timing.ratio / score.ratio);
    [
        column("trials", rows, |(score, _)| score.trials),
        column("share_of_best", rows, share),
        column("seldom", rows, |row| row.0.trials < WELL_TRIED && share(row) < Some(AS_GOOD)),
    ]
}
