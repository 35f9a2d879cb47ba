//! Tells our files from others, and lays out a new one.

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::Fault;

/// "TLWR", in the file's header.
const APPLICATION_ID: i32 = 0x544c_5752;

pub(super) const VERSION: i32 = 1;
/// SQLite stores each statement as it stands here, so even its comments belong to the version.
const STATEMENTS: &str = include_str!("schema.sql");

/// What a usable file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    Nothing,
    Results,
}

pub(super) fn identify(connection: &Connection) -> Result<Contents, Fault> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let marks: (i32, i32, i64) = connection.query_row(sql, [], |row| row.try_into())?;
    match marks {
        (0, 0, 0) => Ok(Contents::Nothing),
        (APPLICATION_ID, VERSION, _) => check_tables(connection).map(|()| Contents::Results),
        (APPLICATION_ID, version, _) if version > VERSION => Err(Fault::Newer(version)),
        _ => Err(Fault::Foreign),
    }
}

/// Another table or index could hold expressions, which SQLite would evaluate for each row.
fn check_tables(connection: &Connection) -> Result<(), Fault> {
    let sql = "SELECT name FROM sqlite_schema
        WHERE lower(type) NOT IN ('view', 'trigger') AND NOT instr(?, sql || ';')
        AND sql != 'CREATE TABLE sqlite_stat1(tbl,idx,stat)'
        AND sql != 'CREATE TABLE sqlite_stat4(tbl,idx,neq,nlt,ndlt,sample)'";
    let stranger: Option<String> =
        connection.query_row(sql, [STATEMENTS], |row| row.get(0)).optional()?;
    stranger
        .map_or(Ok(()), |name| Err(Fault::Altered(format!("{name} is not as Tilewright makes it"))))
}

/// Reads every page, and compares the indices with their tables. So nothing is added to a foreign
/// or damaged file, and no merge passes over a row.
pub(super) fn check(connection: &Connection) -> Result<(), Fault> {
    identify(connection)?;
    let verdict: String =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(Fault::Corrupt) }
}

/// The same, and that no row refers to one that is gone.
pub(super) fn check_with_references(connection: &Connection) -> Result<(), Fault> {
    check(connection)?;
    let has_orphans = connection.prepare("PRAGMA foreign_key_check")?.exists([])?;
    if has_orphans { Err(Fault::Corrupt) } else { Ok(()) }
}

/// Of several processes that find the file empty, the first creates the tables.
pub(super) fn create_if_absent(connection: &mut Connection) -> Result<(), Fault> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if identify(&transaction)? == Contents::Nothing {
        transaction.execute_batch(STATEMENTS)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", VERSION)?;
    }
    Ok(transaction.commit()?)
}
