//! Adds to a database. Each call is one transaction, so a kill loses only the call in flight.
//!
//! Once the database is deleted or replaced, a writer changes none of its files any more. It saves
//! what it can in a new one, and every call fails.

use std::{
    cell::OnceCell,
    ops::Deref,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use rusqlite::{
    Connection, OptionalExtension, Transaction, TransactionBehavior, config::DbConfig, params,
};
use serde_json::{Value as Json, json};

use super::{
    Database, DatabaseError, Fault, RunId, access, case_query, condition_columns, key_parameters,
    place::{Loss, Place},
    rescue, rows,
    spare::Spare,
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
    /// It comes after the connections, so that it is dropped after them.
    place: Place,
    /// Made by the first run.
    spare: OnceCell<Option<Spare>>,
    /// How the database was lost, and where its trials went.
    rescued: OnceCell<(Loss, Option<PathBuf>)>,
}

impl Writer {
    /// Opens the database, and creates or migrates it if need be. A file that is refused stays as
    /// it was.
    ///
    /// Drop any [`Database`] of this file in this process first: SQLite would share its read-only
    /// view of the log with the writer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, DatabaseError> {
        let path = path.as_ref();
        let (connection, place) = access::for_writing(path).map_err(|fault| fault.of(path))?;
        let (spare, rescued) = Default::default();
        Ok(Self { database: Database::unchecked(path)?, connection, place, spare, rescued })
    }

    /// Fails if the database has been deleted or replaced, after saving its trials elsewhere. Every
    /// write starts with this check, so it is needed only after the last one, or a failed read.
    pub fn check_in_place(&self) -> Result<(), DatabaseError> {
        let Some(loss) = self.loss() else { return Ok(()) };
        let fault = match self.rescued.get_or_init(|| (loss, self.rescue(loss))) {
            (loss, Some(copy)) => Fault::Rescued { cause: loss.to_string(), copy: copy.clone() },
            (loss, None) => Fault::Lost(loss.to_string()),
        };
        Err(fault.of(&self.path))
    }

    /// Notes that a search starts now.
    pub fn begin_run(&self, strategy: &str, seed: u64) -> Result<RunId, DatabaseError> {
        let sql = "INSERT INTO runs (started_ms, version, strategy, seed) VALUES (?, ?, ?, ?)
                   RETURNING id, token";
        let (started, version, seed) = (now_ms(), env!("CARGO_PKG_VERSION"), seed.to_string());
        let (id, token): (u32, String) = self.transact(|connection| {
            connection.query_row(sql, (started, version, strategy, &seed), |row| row.try_into())
        })?;
        // The spare needs the same id and token, which repeating the statement would not give.
        if let Some(spare) = self.spare.get_or_init(|| Spare::new().ok()) {
            let sql = "INSERT INTO runs (id, token, started_ms, version, strategy, seed)
                       VALUES (?, ?, ?, ?, ?, ?)";
            spare.repeat(|spare| spare.execute(sql, (id, token, started, version, strategy, seed)));
        }
        Ok(RunId(id))
    }

    /// Stores a problem as JSON, and the name by which reports show it when they have no workload.
    pub fn describe(&self, key: &Key, name: &str, definition: &Json) -> Result<(), DatabaseError> {
        let sql = "UPDATE problems SET name = ?, named_ms = ? WHERE id = ?";
        self.commit(|connection| {
            let problem = problem_id(connection, key, &definition.to_string())?;
            connection.execute(sql, (name, now_ms(), problem)).map(drop)
        })
    }

    /// Adds a trial, made now. A timing that a reader would refuse is left out.
    pub fn record(&self, run: RunId, key: &Key, trial: &Trial) -> Result<(), DatabaseError> {
        let sql = format!(
            "INSERT INTO trials (case_id, {}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rows::TRIAL
        );
        let timing =
            trial.timing.filter(|it| [it.seconds, it.ratio].into_iter().all(rows::is_measurement));
        let made = now_ms();
        self.commit(|connection| {
            connection.prepare_cached(&sql)?.execute(params![
                case_id(connection, key)?,
                run.0,
                made,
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

    /// Runs `work` as one transaction on the database, and then again on the spare.
    pub(super) fn commit<T>(
        &self,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        let outcome = self.transact(&work)?;
        self.spare().inspect(|spare| spare.repeat(work));
        Ok(outcome)
    }

    /// Runs `work` in a `BEGIN IMMEDIATE` transaction. The busy handler would not apply to a read
    /// transaction that upgrades to a write.
    fn transact<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        let begun = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate);
        let committed = begun.map_err(Fault::from).and_then(|transaction| {
            // The wait for the lock may have been long, so the files are checked only after it.
            if let Some(loss) = self.loss() {
                return Err(Fault::Lost(loss.to_string()));
            }
            let outcome = work(&transaction)?;
            Ok(transaction.commit().map(|()| outcome)?)
        });
        committed.or_else(|fault| {
            self.check_in_place()?;
            Err(access::diagnose(fault, &self.path).of(&self.path))
        })
    }

    fn spare(&self) -> Option<&Spare> {
        self.spare.get()?.as_ref()
    }

    /// Once noticed, a loss is final, even if the file comes back.
    fn loss(&self) -> Option<Loss> {
        self.rescued.get().map(|&(loss, _)| loss).or_else(|| self.place.loss())
    }

    /// The connection can still read a file that has lost its name, but not one that has lost its
    /// contents.
    fn rescue(&self, loss: Loss) -> Option<PathBuf> {
        self.let_go(loss);
        let whole = (loss != Loss::Overwritten).then_some(&self.connection);
        let sources = Vec::from_iter(whole.into_iter().chain(self.spare().map(|spare| &spare.0)));
        rescue::save(&sources, self.place.path())
    }

    /// Keeps this writer's log out of whatever file has the database's name now, or gets it later.
    fn let_go(&self, loss: Loss) {
        let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        if loss != Loss::LogDeleted {
            self.place.remove_log();
        }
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
        match self.loss() {
            Some(loss) => self.let_go(loss),
            // Every commit is already in the log. If this fails, a later writer checkpoints it.
            None => drop(access::leave_wal_mode(&self.connection)),
        }
    }
}

/// Finds the key's row, or adds it.
pub(super) fn case_id(connection: &Connection, key: &Key) -> rusqlite::Result<i64> {
    let sql = case_query();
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
