//! Opens the file so that processes can share it, and so that readers leave no trace.
//!
//! While it has writers, the database uses a write-ahead log: a commit waits neither for the disk
//! nor for readers, and a kill leaves nothing to roll back. But SQLite makes the log's two files
//! even for a reader, so the last writer to leave turns the database back into one plain file.

use std::{
    fs::{self, File, Permissions},
    io::ErrorKind,
    os::unix::fs::{FileExt, PermissionsExt},
    path::{self, Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OpenFlags};
use tempfile::TempPath;

use super::{
    connection::{PATIENCE, connect, retry},
    error::Fault,
    log::with_suffix,
    reader::Reader,
    schema,
};

/// The log moves into the database at this length. After a kill, each reader goes through it all.
const LOG_PAGES: u32 = 256;
const PAGE_BYTES: u32 = 4096;

/// Enough for the log's index and the first commits.
const LEAST_ROOM: usize = 128 << 10;

/// A file is examined through a reader first, so that one that is refused stays as it was.
pub(super) fn for_writing(path: &Path) -> Result<Connection, Fault> {
    let path = path::absolute(path)?;
    match Reader::new(&path) {
        Ok(reader) => reader.read(schema::check)?,
        Err(Fault::Missing) => _ = Draft::beside(&path)?.publish(&path)?,
        Err(fault) => return Err(fault),
    }
    check_room(&path)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let mut connection = connect(&path, "", flags)?;
    // While SQLite itself waits for old readers, it keeps new ones out.
    connection.busy_timeout(Duration::ZERO)?;
    retry(PATIENCE, |fault| matches!(fault, Fault::Locked), || start_log(&connection))?;
    connection.busy_timeout(PATIENCE)?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
    connection.pragma_update(None, "wal_autocheckpoint", LOG_PAGES)?;
    connection.pragma_update(None, "journal_size_limit", 2 * LOG_PAGES * PAGE_BYTES)?;
    schema::migrate(&mut connection)?;
    Ok(connection)
}

/// A new database under a temporary name, so that nobody ever finds half of one.
pub(super) struct Draft {
    pub connection: Connection,
    file: TempPath,
}

impl Draft {
    pub fn beside(path: &Path) -> Result<Self, Fault> {
        check_room(path)?;
        let file = tempfile::Builder::new()
            .prefix(".tilewright-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder(path)?)?
            .into_temp_path();
        let mut connection = connect(&file, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.pragma_update(None, "journal_mode", "MEMORY")?;
        schema::migrate(&mut connection)?;
        Ok(Self { connection, file })
    }

    /// Gives it the name, unless another process was quicker; says whether it did.
    pub fn publish(self, path: &Path) -> Result<bool, Fault> {
        drop(self.connection);
        match self.file.persist_noclobber(path) {
            Ok(()) => Ok(File::open(folder(path)?)?.sync_all().map(|()| true)?),
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(refusal) => Err(refusal.error.into()),
        }
    }
}

/// The folder of the real file, where its log goes.
fn folder(path: &Path) -> Result<PathBuf, Fault> {
    let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    path.parent().filter(|folder| folder.is_dir()).map(Path::to_owned).ok_or(Fault::MissingFolder)
}

/// Tries, on a nameless file, whether the database and its log can grow. SQLite would find out
/// only after changing the database.
fn check_room(path: &Path) -> Result<(), Fault> {
    let length = |path| fs::metadata(path).map_or(0, |file| file.len());
    let end = length(path.to_owned()).max(length(with_suffix(path, "-wal")));
    Ok(tempfile::tempfile_in(folder(path)?)?.write_all_at(&vec![1; LEAST_ROOM], end)?)
}

/// SQLite says only "disk I/O error" for an exhausted quota, or a log's index that cannot grow.
pub(super) fn explain(fault: Fault, path: &Path) -> Fault {
    match fault {
        Fault::Sqlite(_) => check_room(path).err().unwrap_or(fault),
        _ => fault,
    }
}

/// The switch changes one page. With its journal in memory, a kill cannot leave one behind.
fn start_log(connection: &Connection) -> Result<(), Fault> {
    // Only a read tells the mode for certain, and keeps a departing writer from changing it.
    let is_logging = || -> Result<bool, Fault> {
        schema::identify(connection)?;
        Ok(connection.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))?
            == "wal")
    };
    if !is_logging()? {
        connection.pragma_update(None, "journal_mode", "MEMORY")?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
    }
    if is_logging()? { Ok(()) } else { Err(Fault::Locked) }
}

/// Moves the log into the database. Fails, harmlessly, while others have the file open.
pub(super) fn end_log(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    connection.pragma_update(None, "wal_checkpoint", "PASSIVE")?;
    connection.pragma_update(None, "journal_mode", "MEMORY")
}
