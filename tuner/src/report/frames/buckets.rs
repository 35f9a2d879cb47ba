//! A row for each bucket of each winner that covers a range of sizes.

use polars::prelude::{DataFrame, PolarsResult};
use tilewright_results::internal::{BucketTiming, Winner};

use super::{Subject, column, identity, speedup_columns};
use crate::speedup::Speedup;

pub(in crate::report) fn buckets(subjects: &[Subject]) -> PolarsResult<DataFrame> {
    let winners = subjects.iter().filter_map(|subject| Some((subject, subject.winner.as_ref()?)));
    let mut columns = identity::columns(winners.clone().map(|(it, won)| (it, won.buckets.len())));
    let rows: Vec<(&BucketTiming, &Winner)> =
        winners.flat_map(|(_, won)| won.buckets.iter().map(move |it| (it, won))).collect();
    let size = |size: u64| i64::try_from(size).ok();
    columns.extend([
        column("dimension", &rows, |(bucket, _)| bucket.dimension.as_str()),
        column("first", &rows, |(bucket, _)| size(bucket.first)),
        column("last", &rows, |(bucket, _)| size(bucket.last)),
        column("seconds", &rows, |(bucket, _)| bucket.seconds),
    ]);
    columns.extend(speedup_columns(&rows, |&(bucket, won)| Speedup::of_bucket(won, bucket)));
    columns.push(column("library_speedup", &rows, |&(bucket, won)| {
        Some(Speedup::of_bucket_over_library(won, bucket)?.factor)
    }));
    DataFrame::new(rows.len(), columns)
}
