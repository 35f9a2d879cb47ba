//! Reads a database without creating or changing any file.
//!
//! Writers may enter and leave WAL mode at any moment. If the log is in an abnormal [`WalState`],
//! the reader takes no locks, and instead checks afterwards that the file has not changed.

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
    schema,
    wal::WalState,
};

/// How long a writer may take to create or remove the write-ahead log and its index.
const WAL_SETUP_TIMEOUT: Duration = Duration::from_millis(500);

/// Reads a file whose log may come and go between one statement and the next.
#[derive(Debug)]
pub(super) struct Reader {
    /// With symbolic links resolved, since the log lies beside the real file.
    path: PathBuf,
    /// The last connection, kept for reuse only if it takes locks, and so sees later commits.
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

    /// Runs `work`, and retries it on a new connection if a writer was just creating its log, or
    /// changed the file during a read without locks.
    pub fn read<T>(
        &self,
        mut work: impl FnMut(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let is_transient = |fault: &Fault| matches!(fault, Fault::Denied | Fault::Changed);
        retry(WAL_SETUP_TIMEOUT, is_transient, || self.attempt(&mut work))
    }

    /// Like [`Self::read`], for work that must not see a row twice. It retries only the fault that
    /// comes before the first row.
    pub fn read_once<T>(
        &self,
        mut work: impl FnMut(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        retry(WAL_SETUP_TIMEOUT, |fault| matches!(fault, Fault::Denied), || self.attempt(&mut work))
    }

    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        let idle = self.idle.take();
        let wal = if idle.is_some() { WalState::Normal } else { WalState::beside(&self.path)? };
        if wal != WalState::Normal {
            // Such a connection takes no locks, so it cannot keep a writer from the file.
            let before = self.size_and_mtime()?;
            let outcome = self.connect(wal).and_then(|connection| work(&connection));
            return if self.size_and_mtime()? == before { outcome } else { Err(Fault::Changed) };
        }
        let connection = idle.map_or_else(|| self.connect(wal), Ok)?;
        work(&connection).inspect(|_| _ = self.idle.replace(Some(connection)))
    }

    fn size_and_mtime(&self) -> io::Result<(u64, SystemTime)> {
        let file = fs::metadata(&self.path)?;
        Ok((file.len(), file.modified()?))
    }

    /// Closes the cached connection, which releases its locks.
    pub fn disconnect(&self) {
        self.idle.take();
    }

    fn connect(&self, wal: WalState) -> Result<Connection, Fault> {
        let parameter = match wal {
            WalState::Normal => "readonly_shm=1",
            WalState::Empty => "immutable=1",
            WalState::MissingIndex => "vfs=unix-none",
        };
        let connection = connect(&self.path, parameter, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        if wal == WalState::MissingIndex {
            // SQLite then builds the WAL index on the heap, and does not checkpoint on closing.
            connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        }
        schema::present_as_current(&connection)?;
        Ok(connection)
    }
}
