//! Adds to a database. Each call is one transaction, so a kill loses only the call in flight.

use std::{
    ops::Deref,
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use serde_json::{Value as Json, json};

use super::{
    CASES, Database, DatabaseError, HAS_KEY, RunId, access, condition_columns, key_parameters, rows,
};
use crate::record::{Key, Trial};

/// The upsert clause for two definitions of one machine or problem. It keeps the longer, since a
/// later release may record more fields, and those must survive whoever writes last.
pub(super) const KEEP_FULLER_DEFINITION: &str = "definition = iif(
    (length(excluded.definition), excluded.definition) > (length(definition), definition),
    excluded.definition, definition)";

/// Configs per statement, so that their JSON list stays below SQLite's limit on a value's length.
const STALE_BATCH: usize = 5000;

/// A database, open for writing. It reads as a [`Database`] does.
#[derive(Debug)]
pub struct Writer {
    database: Database,
    pub(super) connection: Connection,
}

impl Writer {
    /// Opens the database, and creates or migrates it if need be. A file that is refused stays as
    /// it was.
    ///
    /// Drop any [`Database`] of this file in this process first: SQLite would share its read-only
    /// view of the log with the writer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, DatabaseError> {
        let path = path.as_ref();
        let connection = access::for_writing(path).map_err(|fault| fault.of(path))?;
        Ok(Self { database: Database::unchecked(path)?, connection })
    }

    /// Notes that a search starts now.
    pub fn begin_run(&self, strategy: &str, seed: u64) -> Result<RunId, DatabaseError> {
        let sql = "INSERT INTO runs (started_ms, version, strategy, seed) VALUES (?, ?, ?, ?)
                   RETURNING id";
        let values = (now_ms(), env!("CARGO_PKG_VERSION"), strategy, seed.to_string());
        self.commit(|connection| connection.query_row(sql, values, |row| row.get(0)).map(RunId))
    }

    /// Stores a problem as JSON, and the name by which reports show it when they have no workload.
    pub fn describe(&self, key: &Key, name: &str, definition: &Json) -> Result<(), DatabaseError> {
        let sql = "UPDATE problems SET name = ?, named_ms = ? WHERE id = ?";
        self.commit(|connection| {
            let problem = problem_id(connection, key, &definition.to_string())?;
            connection.execute(sql, (name, now_ms(), problem)).map(drop)
        })
    }

    /// Adds a trial, made now.
    pub fn record(&self, run: RunId, key: &Key, trial: &Trial) -> Result<(), DatabaseError> {
        let sql = format!(
            "INSERT INTO trials (case_id, {}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rows::TRIAL
        );
        let timing = trial.timing.filter(|t| t.seconds.is_finite() && t.ratio.is_finite());
        self.commit(|connection| {
            connection.prepare_cached(&sql)?.execute(params![
                case_id(connection, key)?,
                run.0,
                now_ms(),
                trial.config,
                trial.code_hash.cast_signed(),
                trial.generator,
                timing.map(|timing| timing.seconds),
                timing.map(|timing| timing.samples),
                timing.map(|timing| timing.ratio),
                timing.map(|timing| timing.reference_hash.cast_signed()),
                trial.status.to_string(),
                &trial.detail[..trial.detail.floor_char_boundary(Trial::DETAIL_BYTES)],
            ])?;
            Ok(())
        })
    }

    /// Marks the key's trials that have the config and the code of one of these.
    pub fn mark_stale(&self, key: &Key, trials: &[Trial]) -> Result<(), DatabaseError> {
        let sql = "UPDATE trials SET stale = 1 WHERE case_id = ? AND (config, code_hash) IN
                   (SELECT value ->> 0, value ->> 1 FROM json_each(?))";
        self.commit(|connection| {
            let case = case_id(connection, key)?;
            trials.chunks(STALE_BATCH).try_for_each(|some| {
                let pairs = some.iter().map(|it| json!([it.config, it.code_hash.cast_signed()]));
                connection.execute(sql, (case, Json::from_iter(pairs).to_string())).map(drop)
            })
        })
    }

    /// Runs `work` in a `BEGIN IMMEDIATE` transaction. The busy timeout would not apply to a read
    /// transaction that upgrades to a write.
    pub(super) fn commit<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        let begun = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate);
        let committed = begun.and_then(|transaction| {
            let outcome = work(&transaction)?;
            transaction.commit().map(|()| outcome)
        });
        committed.map_err(|error| access::diagnose(error.into(), &self.path).of(&self.path))
    }
}

impl Deref for Writer {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.database
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.reader.disconnect();
        // Every commit is already in the write-ahead log. If this fails, a later writer checkpoints
        // it.
        let _ = access::leave_wal_mode(&self.connection);
    }
}

/// Finds the key's row, or adds it.
pub(super) fn case_id(connection: &Connection, key: &Key) -> rusqlite::Result<i64> {
    let sql = format!("SELECT cases.id FROM {CASES} WHERE {HAS_KEY}");
    let found = connection.prepare_cached(&sql)?.query_row(key_parameters(key), |row| row.get(0));
    if let Some(id) = found.optional()? {
        return Ok(id);
    }
    let machine = serde_json::to_string(&key.machine)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    let machine = intern(connection, ("machines", "name"), &key.machine.name(), &machine)?;
    let (isa, threads, cache) = condition_columns(key);
    connection.execute(
        "INSERT INTO cases (problem_id, machine_id, isa, threads, cache) VALUES (?, ?, ?, ?, ?)",
        (problem_id(connection, key, "{}")?, machine, isa, threads, cache),
    )?;
    Ok(connection.last_insert_rowid())
}

fn problem_id(connection: &Connection, key: &Key, definition: &str) -> rusqlite::Result<i64> {
    intern(connection, ("problems", "summary"), &key.problem, definition)
}

/// Finds the row whose unique column has this text, or adds it.
fn intern(
    connection: &Connection,
    (table, column): (&str, &str),
    text: &str,
    definition: &str,
) -> rusqlite::Result<i64> {
    let sql = format!(
        "INSERT INTO {table} ({column}, definition) VALUES (?, ?)
         ON CONFLICT DO UPDATE SET {KEEP_FULLER_DEFINITION} RETURNING id"
    );
    connection.query_row(&sql, (text, definition), |row| row.get(0))
}

pub(super) fn now_ms() -> i64 {
    milliseconds(SystemTime::now())
}

pub(super) fn milliseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
