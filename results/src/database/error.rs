//! What can be wrong with a database.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use rusqlite::{ErrorCode, ffi::SQLITE_READONLY_ROLLBACK};

/// A fault, and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
#[non_exhaustive]
pub struct DatabaseError {
    /// The database.
    pub path: PathBuf,
    /// What is wrong.
    pub fault: Fault,
}

/// Why a database cannot be opened, read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum Fault {
    #[error("no such database")]
    Missing,
    #[error("its folder does not exist")]
    MissingFolder,
    #[error("this is not a database")]
    NotADatabase,
    #[error("the file is empty, not a Tilewright database")]
    Empty,
    #[error("this SQLite database belongs to another program")]
    Foreign,
    #[error("a newer Tilewright wrote this database, with version {0} of the schema; upgrade")]
    Newer(i32),
    #[error("the database's tables were altered: {0}")]
    Altered(String),
    #[error("the database is corrupt or truncated")]
    Corrupt,
    #[error("the database holds a value that this version cannot read: {0}")]
    Unreadable(String),
    #[error("permission denied: the database or its folder is read-only, or cannot be read")]
    Denied,
    #[error("there is no room: the disk is full, or a quota or a limit on file sizes is reached")]
    Full,
    #[error("another process keeps the database locked")]
    Locked,
    #[error("a writer began to change the database while it was being read; try again")]
    Changed,
    #[error("another program was interrupted while editing the database; open it once in sqlite3")]
    Interrupted,
    #[error(transparent)]
    Io(io::Error),
    #[error("{0}")]
    Sqlite(String),
    #[doc(hidden)]
    #[error("{cause} while in use; the trials are saved in {}, which `merge` takes", copy.display())]
    Rescued { cause: String, copy: PathBuf },
    #[doc(hidden)]
    #[error("{0} while in use, and no copy of the trials could be written")]
    Lost(String),
}

impl Fault {
    pub(super) fn of(self, path: &Path) -> DatabaseError {
        DatabaseError { path: path.to_owned(), fault: self }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                Self::Full
            }
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Self::Denied,
            _ => Self::Io(error),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        if let rusqlite::Error::FromSqlConversionFailure(.., cause) = &error {
            return Self::Unreadable(cause.to_string());
        }
        // Our statements are valid for our schema, so the file's schema must differ.
        if let rusqlite::Error::SqlInputError { msg, .. } = error {
            return Self::Altered(msg);
        }
        if error.sqlite_error().is_some_and(|it| it.extended_code.get() == SQLITE_READONLY_ROLLBACK)
        {
            return Self::Interrupted;
        }
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::NotADatabase,
            Some(ErrorCode::DatabaseCorrupt) => Self::Corrupt,
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => Self::Denied,
            Some(ErrorCode::Unknown) => Self::Altered(error.to_string()),
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseBusy) => Self::Locked,
            _ => Self::Sqlite(error.to_string()),
        }
    }
}
