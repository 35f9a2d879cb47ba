//! Records out of rows.

use std::{
    error::Error,
    str::FromStr,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use rusqlite::{Error::FromSqlConversionFailure, Result, Row, types::Type};
use serde::de::DeserializeOwned;

use super::{Case, Recorded, RunId};
use crate::{Key, Timing, Trial, Winner};

/// The columns that trials and winners share. Rows are read by position, which is faster.
macro_rules! shared_columns {
    () => {
        "run_id, made_ms, config, code_hash, generator, seconds, samples, ratio, reference_hash"
    };
}

pub(super) const TRIAL: &str = concat!(shared_columns!(), ", status, detail");

pub(super) const WINNER: &str = concat!(
    shared_columns!(),
    ", seconds_low, seconds_high, default_seconds, peak_flops, read_seconds"
);

pub(super) const CASE: &str =
    "problems.definition, machines.definition, isa, threads, cache, problems.name";

/// Reads [`TRIAL`], then `stale`.
pub(super) fn trial(row: &Row) -> Result<Recorded<Trial<String>>> {
    let is_timed = row.get::<_, Option<f64>>(5)?.is_some();
    let record = Trial {
        config: row.get(2)?,
        code_hash: hash(row, 3)?,
        generator: row.get(4)?,
        timing: is_timed.then(|| timing(row)).transpose()?,
        status: word(row, 9)?,
        detail: row.get(10)?,
    };
    Ok(Recorded { run: RunId(row.get(0)?), made: time(row, 1)?, stale: row.get(11)?, record })
}

pub(super) fn winner(row: &Row) -> Result<Winner<String>> {
    Ok(Winner {
        config: row.get(2)?,
        code_hash: hash(row, 3)?,
        generator: row.get(4)?,
        timing: timing(row)?,
        interval: Option::zip(row.get(9)?, row.get(10)?),
        default_seconds: row.get(11)?,
        peak_flops: row.get(12)?,
        read_seconds: row.get(13)?,
    })
}

pub(super) fn case(row: &Row) -> Result<Case> {
    let key = Key {
        problem: json(row, 0)?,
        machine: json(row, 1)?,
        isa: word(row, 2)?,
        threads: row.get(3)?,
        cache: word(row, 4)?,
    };
    Ok(Case { key, name: row.get(5)? })
}

fn timing(row: &Row) -> Result<Timing> {
    Ok(Timing {
        seconds: row.get(5)?,
        samples: row.get(6)?,
        ratio: row.get(7)?,
        reference_hash: hash(row, 8)?,
    })
}

pub(super) fn time(row: &Row, index: usize) -> Result<SystemTime> {
    Ok(UNIX_EPOCH + Duration::from_millis(row.get(index)?))
}

/// SQLite's integers are signed.
fn hash(row: &Row, index: usize) -> Result<u64> {
    row.get(index).map(i64::cast_unsigned)
}

pub(super) fn word<T: FromStr>(row: &Row, index: usize) -> Result<T> {
    let text: String = row.get(index)?;
    text.parse().map_err(|_| unreadable(index, format!("{text:?}")))
}

pub(super) fn json<T: DeserializeOwned>(row: &Row, index: usize) -> Result<T> {
    serde_json::from_str(&row.get::<_, String>(index)?).map_err(|error| unreadable(index, error))
}

fn unreadable(index: usize, cause: impl Into<Box<dyn Error + Send + Sync>>) -> rusqlite::Error {
    FromSqlConversionFailure(index, Type::Text, cause.into())
}
