//! Adds databases to another.
//!
//! Each table is merged as a set union on its natural key, since row ids differ between files.
//! Where two copies of a row differ, a fixed order picks one. So merging is commutative and
//! idempotent. Values are copied without being parsed, which keeps those that only another version
//! understands.

use std::{collections::HashMap, path::Path};

use rusqlite::{
    Connection, Params, Transaction, TransactionBehavior, params_from_iter, types::Value,
};

use super::{
    Database, DatabaseError, Fault, Writer,
    access::{self, Draft},
    claims,
    file::FileId,
    rows, schema,
    writer::KEEP_FULLER_DEFINITION,
};

/// What a merge added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Merged {
    /// Trials that were new.
    pub added: u64,
    /// Trials that were there already.
    pub known: u64,
}

/// Adds the `sources` to the database `target`, which is created if need be. It adds all of them
/// or nothing, and only reads the sources. Tuners may be at work on any of the files.
///
/// Drop any [`Database`] of the target in this process first: SQLite would share its read-only view
/// of the log with the writer.
pub fn merge(target: &Path, sources: &[impl AsRef<Path>]) -> Result<Merged, DatabaseError> {
    let sources: Vec<&Path> = sources.iter().map(AsRef::as_ref).collect();
    for source in &sources {
        Database::open(source)?
            .reader
            .read(schema::check_with_references)
            .map_err(|fault| fault.of(source))?;
    }
    if !target.exists() {
        let draft = Draft::beside(target).map_err(|fault| fault.of(target))?;
        let merged = add_all(&draft.connection, target, &sources)?;
        if draft.publish(target).map_err(|fault| fault.of(target))? {
            return Ok(merged);
        }
    }
    let writer = Writer::open(target)?;
    let merged = add_all(&writer.connection, target, &sources);
    writer.check_in_place().and(merged)
}

fn add_all(into: &Connection, target: &Path, sources: &[&Path]) -> Result<Merged, DatabaseError> {
    let blame_target = |error: rusqlite::Error| access::diagnose(error.into(), target).of(target);
    let identity = |path: &Path| FileId::of(path).ok();
    let transaction =
        Transaction::new_unchecked(into, TransactionBehavior::Immediate).map_err(blame_target)?;
    let mut merged = Merged::default();
    // A pattern such as `*.db` may name the target too.
    for &source in sources.iter().filter(|source| identity(source) != identity(target)) {
        let copied = Database::open(source)?.reader.read_once(|from| {
            let _snapshot = from.unchecked_transaction()?;
            match (Transfer { from, into }).all_tables(&mut merged) {
                Ok(()) => Ok(Ok(())),
                Err(MergeFailure::Target(error)) => Ok(Err(error)),
                Err(MergeFailure::Source(fault)) => Err(fault),
            }
        });
        copied.map_err(|fault| fault.of(source))?.map_err(blame_target)?;
    }
    transaction.commit().map_err(blame_target)?;
    Ok(merged)
}

/// Which of the two files failed.
enum MergeFailure {
    Source(Fault),
    Target(rusqlite::Error),
}

impl From<rusqlite::Error> for MergeFailure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Target(error)
    }
}

/// Maps the ids of one table in the source to those of the same rows in the target.
#[derive(Default)]
struct IdMap(HashMap<i64, i64>);

impl IdMap {
    fn translate(&self, value: &mut Value) -> Result<(), MergeFailure> {
        *value = Value::Integer(*self.0.get(&integer(value)?).ok_or(CORRUPT)?);
        Ok(())
    }
}

const CORRUPT: MergeFailure = MergeFailure::Source(Fault::Corrupt);

fn integer(value: &Value) -> Result<i64, MergeFailure> {
    if let Value::Integer(integer) = *value { Ok(integer) } else { Err(CORRUPT) }
}

struct Transfer<'a> {
    from: &'a Connection,
    into: &'a Connection,
}

impl Transfer<'_> {
    fn all_tables(&self, merged: &mut Merged) -> Result<(), MergeFailure> {
        let machines = self.table("machines", "name, definition", &[], KEEP_FULLER_DEFINITION)?;
        let problems = self.table(
            "problems",
            "summary, definition, name, named_ms",
            &[],
            &format!(
                "{KEEP_FULLER_DEFINITION}, named_ms = max(named_ms, excluded.named_ms), name =
                 iif((excluded.named_ms, excluded.name) > (named_ms, name), excluded.name, name)"
            ),
        )?;
        let cases = self.table(
            "cases",
            "problem_id, machine_id, isa, threads, cache",
            &[&problems, &machines],
            "isa = isa",
        )?;
        let runs =
            self.table("runs", "token, started_ms, version, strategy, seed", &[], "seed = seed")?;
        let mut cases = Vec::from_iter(cases.0);
        cases.sort_unstable();
        for case in cases {
            self.trials(case, &runs, merged)?;
            self.claims(case, &runs)?;
        }
        Ok(())
    }

    /// Upserts a table whose first columns are foreign keys into `parents`. `update` is the `SET`
    /// clause for a row that both files have. `RETURNING` skips rows that are not updated, so a
    /// table with nothing to update still needs a no-op there.
    fn table(
        &self,
        table: &str,
        columns: &str,
        parents: &[&IdMap],
        update: &str,
    ) -> Result<IdMap, MergeFailure> {
        let insert = format!(
            "INSERT INTO {table} ({columns}) VALUES ({}) ON CONFLICT DO UPDATE SET {update}
             RETURNING id",
            placeholders(columns)
        );
        let (mut insert, mut ids) = (self.into.prepare(&insert)?, IdMap::default());
        self.each_row(&format!("SELECT id, {columns} FROM {table} ORDER BY id"), (), |mut row| {
            let id = integer(&row.remove(0))?;
            parents.iter().zip(&mut row).try_for_each(|(ids, value)| ids.translate(value))?;
            ids.0.insert(id, insert.query_row(params_from_iter(row), |new| new.get(0))?);
            Ok(())
        })?;
        Ok(ids)
    }

    /// Within a case, a trial's natural key is its run, timestamp, code hash, config and status.
    fn trials(
        &self,
        (from, into): (i64, i64),
        runs: &IdMap,
        sum: &mut Merged,
    ) -> Result<(), MergeFailure> {
        const NATURAL_KEY: &str = "concat_ws(' ', made_ms, code_hash, config, status)";
        let known = format!("SELECT run_id, {NATURAL_KEY}, id FROM trials WHERE case_id = ?");
        let known: HashMap<(i64, String), i64> = (self.into.prepare_cached(&known)?)
            .query_map([into], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?
            .collect::<Result<_, _>>()?;
        let columns = format!("{}, stale", rows::TRIAL);
        let mut insert = self.into.prepare_cached(&format!(
            "INSERT INTO trials ({columns}, case_id) VALUES ({}, ?)",
            placeholders(&columns)
        ))?;
        let mut mark_stale =
            self.into.prepare_cached("UPDATE trials SET stale = 1 WHERE id = ?")?;
        let select =
            format!("SELECT {columns}, {NATURAL_KEY} FROM trials WHERE case_id = ? ORDER BY id");
        self.each_row(&select, [from], |mut row| {
            let Some(Value::Text(key)) = row.pop() else { return Err(CORRUPT) };
            runs.translate(&mut row[0])?;
            if let Some(id) = known.get(&(integer(&row[0])?, key)) {
                if row.last() == Some(&Value::Integer(1)) {
                    mark_stale.execute([id])?;
                }
                sum.known += 1;
            } else {
                insert.execute(params_from_iter(row.into_iter().chain([into.into()])))?;
                sum.added += 1;
            }
            Ok(())
        })
    }

    /// Of two copies of a run's claim, the later one is kept. On a tie, the retired one is.
    fn claims(&self, (from, into): (i64, i64), runs: &IdMap) -> Result<(), MergeFailure> {
        let columns = format!("{}, retired", rows::WINNER);
        let mut insert = self.into.prepare_cached(&format!(
            "INSERT INTO claims ({columns}, case_id) VALUES ({}, ?)
             ON CONFLICT DO UPDATE SET ({columns}) = (excluded.{})
             WHERE (excluded.made_ms, excluded.retired) > (made_ms, retired)",
            placeholders(&columns),
            columns.replace(", ", ", excluded.")
        ))?;
        self.each_row(
            &format!("SELECT {columns} FROM claims WHERE case_id = ?"),
            [from],
            |mut row| {
                runs.translate(&mut row[0])?;
                insert.execute(params_from_iter(row.into_iter().chain([into.into()])))?;
                Ok(())
            },
        )?;
        Ok(claims::update_winner(self.into, into)?)
    }

    fn each_row(
        &self,
        sql: &str,
        parameters: impl Params,
        mut visit: impl FnMut(Vec<Value>) -> Result<(), MergeFailure>,
    ) -> Result<(), MergeFailure> {
        let blame = |error: rusqlite::Error| MergeFailure::Source(error.into());
        let mut select = self.from.prepare_cached(sql).map_err(blame)?;
        let width = select.column_count();
        let rows = select.query_map(parameters, |row| (0..width).map(|at| row.get(at)).collect());
        rows.map_err(blame)?.try_for_each(|row| visit(row.map_err(blame)?))
    }
}

fn placeholders(columns: &str) -> String {
    columns.split(',').map(|_| "?").collect::<Vec<_>>().join(", ")
}
