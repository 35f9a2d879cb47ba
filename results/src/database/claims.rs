//! How a key gets its winner when runs overlap, or meet in a merge.
//!
//! Each run records its best config as a *claim*, and retires the claims that it has raced against.
//! The winner is the best claim that is not retired. So it depends on what the runs measured, never
//! on the order of writes. Every transaction that changes a key's claims also updates its winner.

use std::time::SystemTime;

use rusqlite::{Connection, params};
use serde_json::json;

use super::{
    Database, DatabaseError, RunId, Writer, case_query, key_parameters, rows,
    writer::{case_id, milliseconds, now_ms},
};
use crate::record::{Key, Winner};

/// Orders claims that never met in a race: the newest generator first, then the sources that were
/// tuned last, then the lowest time ratio. Config and run token make the order total.
///
/// The ratio of a claim that was not [raced](Winner::is_raced) includes the luck that chose it,
/// which has reached 20%. It counts 1.5 times, so that it wins only by a lead that luck cannot
/// give.
const BEST_FIRST: &str = "generator DESC, max(made_ms) OVER (PARTITION BY sources_hash) DESC,
    ratio * iif(seconds_low IS NULL, 1.5, 1), config, token";

const CLAIMS: &str = "claims JOIN runs ON runs.id = run_id";

/// The best config that one run knew for a key.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    /// The run.
    pub run: RunId,
    /// When it last changed its claim.
    pub made: SystemTime,
    /// A later run has raced it, or it has failed a check.
    pub retired: bool,
    /// The config and its time.
    pub winner: Winner,
}

#[doc(hidden)]
impl Database {
    /// The key's present and former winners: the best first, and the retired ones last.
    pub fn claims(&self, key: &Key) -> Result<Vec<Claim>, DatabaseError> {
        let sql = format!(
            "SELECT {}, retired FROM {CLAIMS} WHERE case_id = ({}) ORDER BY retired, {BEST_FIRST}",
            rows::WINNER,
            case_query()
        );
        self.select(&sql, key_parameters(key), |row| {
            Ok(Claim {
                run: RunId(row.get(0)?),
                made: rows::time(row, 1)?,
                retired: row.get("retired")?,
                winner: rows::winner(row)?,
            })
        })
    }
}

impl Writer {
    /// Makes this the run's claim to the key, and retires the `raced` ones unless they have
    /// changed since they were read.
    pub fn claim(
        &self,
        run: RunId,
        key: &Key,
        winner: &Winner,
        raced: &[Claim],
    ) -> Result<(), DatabaseError> {
        let retire =
            "UPDATE claims SET retired = 1 WHERE case_id = ? AND run_id = ? AND made_ms = ?";
        self.commit(|connection| {
            let case = case_id(connection, key)?;
            for Claim { run, made, .. } in raced {
                connection.prepare_cached(retire)?.execute((case, run.0, milliseconds(*made)))?;
            }
            store(connection, case, run, winner)?;
            update_winner(connection, case)
        })
    }

    /// Retires every claim for this code, as when it has failed a check.
    pub fn disqualify(&self, key: &Key, code_hash: u64) -> Result<(), DatabaseError> {
        let sql = "UPDATE claims SET retired = 1 WHERE case_id = ? AND code_hash = ?";
        self.commit(|connection| {
            let case = case_id(connection, key)?;
            connection.execute(sql, (case, code_hash.cast_signed()))?;
            update_winner(connection, case)
        })
    }
}

/// A claim's timestamp strictly increases even if the clock does not, since a merge uses it to pick
/// the later of two copies. Optional figures that a reader would refuse are left out.
fn store(connection: &Connection, case: i64, run: RunId, winner: &Winner) -> rusqlite::Result<()> {
    let sql = format!(
        "REPLACE INTO claims (case_id, {})
         SELECT ?1, ?2, max(?3, coalesce(max(made_ms) + 1, 0)),
                ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?
         FROM claims WHERE case_id = ?1 AND run_id = ?2",
        rows::WINNER
    );
    let (low, high) = winner.interval.unzip();
    let (ratio_low, ratio_high) = winner.ratio_interval.unzip();
    let measured = |figure: Option<f64>| figure.filter(|&it| rows::is_measurement(it));
    let buckets = Vec::from_iter(winner.buckets.iter().filter(|it| rows::is_measured(it)));
    let library = winner.library.as_ref().filter(|it| it.figures().all(rows::is_measurement));
    connection.prepare_cached(&sql)?.execute(params![
        case,
        run.0,
        now_ms(),
        winner.config,
        winner.code_hash.cast_signed(),
        winner.version.generator,
        winner.timing.seconds,
        winner.timing.samples,
        winner.timing.ratio,
        winner.timing.reference_hash.cast_signed(),
        measured(low),
        measured(high),
        measured(winner.default_seconds),
        measured(winner.peak_flops),
        measured(winner.read_seconds),
        winner.version.sources.cast_signed(),
        measured(ratio_low),
        measured(ratio_high),
        measured(winner.misaligned_ratio),
        json!(buckets).to_string(),
        library.map(|it| json!(it).to_string()),
    ])?;
    Ok(())
}

/// Copies the best claim that is not retired to the `winners` table, which queries read.
pub(super) fn update_winner(connection: &Connection, case: i64) -> rusqlite::Result<()> {
    let sql = format!(
        "INSERT INTO winners (case_id, {0}) SELECT case_id, {0} FROM {CLAIMS}
         WHERE case_id = ? AND NOT retired ORDER BY {BEST_FIRST} LIMIT 1",
        rows::WINNER
    );
    connection.prepare_cached("DELETE FROM winners WHERE case_id = ?")?.execute([case])?;
    connection.prepare_cached(&sql)?.execute([case]).map(drop)
}
