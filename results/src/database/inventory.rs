//! How much a database holds. Unlike a query, counting reads the trials.

use std::time::SystemTime;

use super::{Database, DatabaseError, RunId, case_query, key_parameters, rows};
use crate::record::Key;

/// One search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// Its number in this database.
    pub id: RunId,
    /// When it began.
    pub started: SystemTime,
    /// The version of Tilewright.
    pub version: String,
    /// The strategy's name.
    pub strategy: String,
    /// The strategy's seed.
    pub seed: u64,
    /// The short name of its machine, unless it made no trial.
    pub machine: Option<String>,
    /// For how many keys it made trials.
    pub problems: u64,
    /// How many it made.
    pub trials: u64,
}

/// The trials of one key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrialCounts {
    /// All of them.
    pub trials: u64,
    /// Those that gave no time.
    pub failed: u64,
    /// Those that are marked as stale.
    pub stale: u64,
}

#[doc(hidden)]
impl Database {
    /// Every run, oldest first.
    pub fn runs(&self) -> Result<Vec<Run>, DatabaseError> {
        let sql = "SELECT runs.id, started_ms, version, strategy, seed,
                          min(machines.name), count(case_id), coalesce(sum(made), 0)
                   FROM runs
                   LEFT JOIN (SELECT run_id, case_id, count(*) AS made FROM trials GROUP BY 1, 2)
                       ON run_id = runs.id
                   LEFT JOIN cases ON cases.id = case_id
                   LEFT JOIN machines ON machines.id = machine_id
                   GROUP BY runs.id ORDER BY started_ms, token";
        self.select(sql, (), |row| {
            Ok(Run {
                id: RunId(row.get(0)?),
                started: rows::time(row, 1)?,
                version: row.get(2)?,
                strategy: row.get(3)?,
                seed: rows::parsed(row, 4)?,
                machine: row.get(5)?,
                problems: row.get(6)?,
                trials: row.get(7)?,
            })
        })
    }

    /// Counts the key's trials.
    pub fn count_trials(&self, key: &Key) -> Result<TrialCounts, DatabaseError> {
        let sql = format!(
            "SELECT count(*), count(*) FILTER (WHERE status != 'ok'), count(*) FILTER (WHERE stale)
             FROM trials WHERE case_id = ({})",
            case_query()
        );
        let counts = self.select(&sql, key_parameters(key), |row| {
            Ok(TrialCounts { trials: row.get(0)?, failed: row.get(1)?, stale: row.get(2)? })
        });
        Ok(counts?.pop().unwrap_or_default())
    }
}
