//! Opens SQLite connections, each patient with locks and hardened against untrusted files.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, config::DbConfig, limits::Limit};

use super::{error::Fault, patience::busy_handler};

/// Far above the longest name or config.
const LONGEST_VALUE: i32 = 32 << 20;

pub(super) fn connect(path: &Path, parameter: &str, flags: OpenFlags) -> Result<Connection, Fault> {
    let flags = flags | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(uri(path, parameter), flags)?;
    connection.busy_handler(Some(busy_handler(path)))?;
    keep_query_plans(&connection)?;
    harden(&connection)?;
    Ok(connection)
}

pub(super) fn uri(path: &Path, parameter: &str) -> String {
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    format!("file:{path}?{parameter}")
}

/// Otherwise SQLite plans a cached statement again whenever it is given new values.
pub(super) fn keep_query_plans(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map(drop)
}

/// The file may be someone else's, so its triggers and views, which are code, must never run.
fn harden(connection: &Connection) -> rusqlite::Result<()> {
    use DbConfig::*;
    connection.set_db_config(SQLITE_DBCONFIG_DEFENSIVE, true)?;
    for feature in [
        SQLITE_DBCONFIG_ENABLE_TRIGGER,
        SQLITE_DBCONFIG_ENABLE_VIEW,
        SQLITE_DBCONFIG_TRUSTED_SCHEMA,
    ] {
        connection.set_db_config(feature, false)?;
    }
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, LONGEST_VALUE)?;
    connection.pragma_update(None, "cell_size_check", true)
}

/// Polls until `limit` has passed, for transient faults that SQLite's busy handler does not cover.
pub(super) fn retry<T>(
    limit: Duration,
    is_transient: impl Fn(&Fault) -> bool,
    mut attempt: impl FnMut() -> Result<T, Fault>,
) -> Result<T, Fault> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(fault) if is_transient(&fault) && start.elapsed() < limit => {
                thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}
