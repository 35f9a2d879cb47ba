//! Reads a database without creating or changing any file.

use std::{
    cell::RefCell,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rusqlite::{Connection, OpenFlags, config::DbConfig};

use super::{
    connection::{connect, retry},
    error::Fault,
    log::Log,
    schema,
};

/// How long a writer may take to make or remove the log's files.
const LOG_SETUP: Duration = Duration::from_millis(500);

/// Reads a file whose log may come and go between one statement and the next.
#[derive(Debug)]
pub(super) struct Reader {
    /// Without links, since the log lies beside the real file.
    path: PathBuf,
    /// The connection of the last statement, if it will see later changes.
    idle: RefCell<Option<Connection>>,
}

impl Reader {
    pub fn new(path: &Path) -> Result<Self, Fault> {
        let path = match fs::canonicalize(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(Fault::Missing),
            other => other?,
        };
        // SQLite would take a file of one byte for an empty database.
        if !path.is_file() || fs::metadata(&path)?.len() == 1 {
            return Err(Fault::NotADatabase);
        }
        Ok(Self { path, idle: RefCell::default() })
    }

    /// A connection that meets a log in the making is turned away before its first row. A new
    /// one sees the files as they then are.
    pub fn read<T>(
        &self,
        mut work: impl FnMut(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let may_pass = |fault: &Fault| matches!(fault, Fault::Denied | Fault::Changed);
        retry(LOG_SETUP, may_pass, || self.attempt(&mut work))
    }

    /// The same, for work that must not see a row twice.
    pub fn read_once<T>(
        &self,
        mut work: impl FnMut(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        retry(LOG_SETUP, |fault| matches!(fault, Fault::Denied), || self.attempt(&mut work))
    }

    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        let idle = self.idle.take();
        let log = if idle.is_some() { Log::Usual } else { Log::beside(&self.path)? };
        if log != Log::Usual {
            // Such a connection takes no locks, so it cannot keep a writer from the file.
            let before = self.stamp()?;
            let outcome = self.connect(log).and_then(|connection| work(&connection));
            return if self.stamp()? == before { outcome } else { Err(Fault::Changed) };
        }
        let connection = idle.map_or_else(|| self.connect(log), Ok)?;
        work(&connection).inspect(|_| _ = self.idle.replace(Some(connection)))
    }

    fn stamp(&self) -> io::Result<(u64, SystemTime)> {
        let file = fs::metadata(&self.path)?;
        Ok((file.len(), file.modified()?))
    }

    /// Lets go of the file until the next statement.
    pub fn disconnect(&self) {
        self.idle.take();
    }

    fn connect(&self, log: Log) -> Result<Connection, Fault> {
        let parameter = match log {
            Log::Usual => "readonly_shm=1",
            Log::Void => "immutable=1",
            Log::WithoutIndex => "vfs=unix-none",
        };
        let connection = connect(&self.path, parameter, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        if log == Log::WithoutIndex {
            // SQLite then builds the index in memory, and leaves the log alone afterwards.
            connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        }
        schema::present_as_current(&connection)?;
        Ok(connection)
    }
}
