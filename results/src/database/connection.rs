//! Opens SQLite connections, each with a long busy timeout and hardened against untrusted files.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, config::DbConfig, limits::Limit};

use super::error::Fault;

/// How long to wait for another process's lock. A merge of millions of trials holds it for minutes.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Far above the longest name or config.
const LONGEST_VALUE: i32 = 32 << 20;

pub(super) fn connect(path: &Path, parameter: &str, flags: OpenFlags) -> Result<Connection, Fault> {
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = flags | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("file:{path}?{parameter}"), flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    harden(&connection)?;
    Ok(connection)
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

/// Polls until `limit` has passed, for transient faults that SQLite's busy timeout does not cover.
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
