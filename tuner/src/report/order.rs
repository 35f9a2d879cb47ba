//! Splits frames by their conditions, and puts the rows that matter most first.

use polars::prelude::{DataFrame, PolarsResult, SortMultipleOptions};

/// A frame for each set of conditions, with its rows [heaviest first](heaviest_first).
pub(super) fn by_conditions(frame: &DataFrame) -> PolarsResult<Vec<DataFrame>> {
    let parts = frame.partition_by_stable(["machine", "isa", "threads", "cache"], true)?;
    parts.iter().map(heaviest_first).collect()
}

/// In descending order of the share of the workload's time, if the frame has that.
pub(super) fn heaviest_first(frame: &DataFrame) -> PolarsResult<DataFrame> {
    let order = SortMultipleOptions::new().with_order_descending(true).with_nulls_last(true);
    match frame.schema().contains("time_share") {
        true => frame.sort(["time_share"], order.with_maintain_order(true)),
        false => Ok(frame.clone()),
    }
}
