//! The SQLite database: a row for each trial, and a winner for each [`Key`].
//!
//! Rows hold problems and configs as text, so the schema is the same for every provider. A *case*
//! is the row of `cases` that stands for one key; trials, claims and winners refer to it.
//!
//! Any number of [`Writer`]s and [`Database`]s, in any processes of one host, may share a file.

mod access;
mod claims;
mod connection;
mod error;
mod file;
mod inventory;
mod merge;
mod patience;
mod place;
mod reader;
mod rescue;
mod rows;
mod schema;
mod spare;
#[cfg(test)]
mod tests;
mod wal;
mod winners;
mod writer;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::SystemTime,
};

use rusqlite::{Params, Row};

use self::reader::Reader;
pub use self::{
    claims::Claim,
    error::{DatabaseError, Fault},
    inventory::{Run, TrialCounts},
    merge::{Merged, merge},
    patience::Patience,
    writer::Writer,
};
use crate::{
    Machine,
    record::{Conditions, Key, Trial, Version, Winner},
};

const CASES: &str =
    "cases JOIN problems ON problems.id = problem_id JOIN machines ON machines.id = machine_id";

/// The condition that picks one key from [`CASES`], bound by [`key_parameters`].
const HAS_KEY: &str =
    "summary = ?1 AND machines.name = ?2 AND isa = ?3 AND threads = ?4 AND cache = ?5";

/// The query for the id of one key's case, bound by [`key_parameters`].
fn case_query() -> String {
    format!("SELECT cases.id FROM {CASES} WHERE {HAS_KEY}")
}

fn key_parameters(key: &Key) -> impl Params + Clone {
    let (isa, threads, cache) = condition_columns(key);
    (key.problem.as_str(), key.machine.name(), isa, threads, cache)
}

/// The columns cannot be null, so a key without conditions has empty ones.
fn condition_columns(key: &Key) -> (&str, u32, &str) {
    match &key.conditions {
        Some(Conditions { isa, threads, cache }) => (isa, *threads, cache),
        None => ("", 0, ""),
    }
}

/// The number of a run within its database, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RunId(pub u32);

/// A record, with its origin.
#[derive(Clone, Debug, PartialEq)]
pub struct Recorded<T> {
    /// The run that made it.
    pub run: RunId,
    /// When it was made.
    pub made: SystemTime,
    /// A later run found that its config no longer gives the code that was measured.
    pub stale: bool,
    /// The record.
    pub record: T,
}

/// A key that has results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredKey {
    /// The key.
    pub key: Key,
    /// What the latest workload called its problem.
    pub name: Option<String>,
    /// The problem as JSON.
    pub definition: String,
}

/// A database, open for reading.
#[derive(Debug)]
pub struct Database {
    path: PathBuf,
    reader: Reader,
}

impl Database {
    /// Opens a database that exists. No file is ever created or changed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, DatabaseError> {
        let path = path.as_ref();
        let database = Self::unchecked(path)?;
        match database.reader.read(schema::identify).map_err(|fault| fault.of(path))? {
            0 => Err(Fault::Empty.of(path)),
            _ => Ok(database),
        }
    }

    fn unchecked(path: &Path) -> Result<Self, DatabaseError> {
        let reader = Reader::new(path).map_err(|fault| fault.of(path))?;
        Ok(Self { path: path.to_owned(), reader })
    }

    /// The path that it was opened with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The machines that have results, by name.
    pub fn machines(&self) -> Result<Vec<Machine>, DatabaseError> {
        self.select("SELECT definition FROM machines ORDER BY name", (), |row| rows::json(row, 0))
    }

    /// The keys that have results, oldest first.
    #[doc(hidden)]
    pub fn keys(&self) -> Result<Vec<StoredKey>, DatabaseError> {
        self.select(
            &format!("SELECT {} FROM {CASES} ORDER BY cases.id", rows::KEY),
            (),
            rows::stored_key,
        )
    }

    /// For each key that has a winner, when that was stored and what made its code.
    #[doc(hidden)]
    pub fn winner_dates(&self) -> Result<HashMap<Key, (SystemTime, Version)>, DatabaseError> {
        let sql = format!(
            "SELECT {}, made_ms, generator, sources_hash
             FROM {CASES} JOIN winners ON case_id = cases.id",
            rows::KEY
        );
        let read = |row: &Row| {
            let version = Version { generator: row.get(8)?, sources: rows::hash(row, 9)? };
            Ok((rows::stored_key(row)?.key, (rows::time(row, 7)?, version)))
        };
        Ok(self.select(&sql, (), read)?.into_iter().collect())
    }

    /// The best config so far.
    #[doc(hidden)]
    pub fn winner(&self, key: &Key) -> Result<Option<Winner>, DatabaseError> {
        let sql = format!(
            "SELECT {} FROM {CASES} JOIN winners ON case_id = cases.id WHERE {HAS_KEY}",
            rows::WINNER
        );
        Ok(self.select(&sql, key_parameters(key), rows::winner)?.pop())
    }

    /// The trials of a key, oldest first.
    #[doc(hidden)]
    pub fn trials(&self, key: &Key) -> Result<Vec<Trial>, DatabaseError> {
        let mut trials = Vec::new();
        self.for_each_trial(key, |trial| trials.push(trial.record))?;
        Ok(trials)
    }

    /// Streams the trials of a key, oldest first. It skips any whose status only a later release
    /// knows.
    #[doc(hidden)]
    pub fn for_each_trial(
        &self,
        key: &Key,
        mut visit: impl FnMut(Recorded<Trial>),
    ) -> Result<(), DatabaseError> {
        let sql = format!(
            "SELECT {}, stale FROM trials WHERE case_id = ({}) ORDER BY id",
            rows::TRIAL,
            case_query()
        );
        let visited = self.reader.read_once(|connection| {
            let mut statement = connection.prepare_cached(&sql)?;
            let mut trials = statement.query_map(key_parameters(key), rows::trial)?;
            Ok(trials.try_for_each(|trial| trial.map(|it| it.into_iter().for_each(&mut visit)))?)
        });
        visited.map_err(|fault| fault.of(&self.path))
    }

    fn select<T>(
        &self,
        sql: &str,
        parameters: impl Params + Clone,
        mut read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, DatabaseError> {
        let rows = self.reader.read(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            Ok(statement.query_map(parameters.clone(), &mut read)?.collect::<Result<_, _>>()?)
        });
        rows.map_err(|fault| fault.of(&self.path))
    }
}
