//! Opens a database for writing, and moves it into and out of write-ahead log (WAL) mode.
//!
//! While it has writers, the database is in WAL mode: a commit waits neither for an fsync nor for
//! readers, and a kill leaves no hot journal. But in that mode SQLite creates `FILE-wal` and
//! `FILE-shm` even for a reader. So the last writer to close checkpoints the log and leaves WAL
//! mode, and a database at rest is one plain file.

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
    connection::connect,
    error::Fault,
    file::{Header, ROLLBACK_FORMAT},
    patience::{Wait, busy_handler},
    place::Place,
    reader::Reader,
    schema,
    wal::{remove_orphans, with_suffix},
};

/// The log is checkpointed at this many pages. It is kept short because, after a kill, every reader
/// has to scan all of it.
const CHECKPOINT_PAGES: u32 = 256;
const PAGE_BYTES: u32 = 4096;

/// Enough for the WAL index and the first commits.
const MIN_FREE_BYTES: usize = 128 << 10;

/// Opens, creates or migrates the file. An existing file is first checked read-only, so that one
/// that is refused stays unchanged.
pub(super) fn for_writing(path: &Path) -> Result<(Connection, Place), Fault> {
    let path = path::absolute(path)?;
    let reader = match Reader::new(&path) {
        Err(Fault::Missing) => Draft::beside(&path)?.publish(&path).map(|_| None)?,
        existing => Some(existing?),
    };
    let mut header = Header::open(&path)?;
    remove_orphans(&path, || header.format() == Some(ROLLBACK_FORMAT));
    reader.map(|reader| reader.read(schema::check)).transpose()?;
    check_free_space(&path)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let mut connection = connect(&path, "", flags)?;
    // The file may be replaced during any wait for a lock. This is the one that the connection has.
    header = Header::open(&path)?;
    wait_for_wal_mode(&mut connection, &path)?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
    connection.pragma_update(None, "wal_autocheckpoint", CHECKPOINT_PAGES)?;
    connection.pragma_update(None, "journal_size_limit", 2 * CHECKPOINT_PAGES * PAGE_BYTES)?;
    schema::migrate(&mut connection)?;
    Ok((connection, Place::of(&path, header)?))
}

/// A new database under a temporary name, so that no process ever opens an incomplete one.
pub(super) struct Draft {
    pub connection: Connection,
    file: TempPath,
}

impl Draft {
    pub fn beside(path: &Path) -> Result<Self, Fault> {
        check_free_space(path)?;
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

    /// Renames the draft to `path`. Returns false if another process created that file first.
    pub fn publish(self, path: &Path) -> Result<bool, Fault> {
        drop(self.connection);
        remove_orphans(path, || !path.exists());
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

/// Probes, with an unnamed temporary file, whether the database and its log can grow. SQLite would
/// find out only after changing the database.
fn check_free_space(path: &Path) -> Result<(), Fault> {
    let length = |path| fs::metadata(path).map_or(0, |file| file.len());
    let end = length(path.to_owned()).max(length(with_suffix(path, "-wal")));
    Ok(tempfile::tempfile_in(folder(path)?)?.write_all_at(&vec![1; MIN_FREE_BYTES], end)?)
}

/// Looks for a lack of space behind a generic error. SQLite reports only "disk I/O error" for an
/// exhausted quota, or for a WAL index that cannot grow.
pub(super) fn diagnose(fault: Fault, path: &Path) -> Fault {
    match fault {
        Fault::Sqlite(_) => check_free_space(path).err().unwrap_or(fault),
        _ => fault,
    }
}

/// Switching modes needs an exclusive lock. SQLite's busy handler would block new readers while it
/// waits for the present ones, so this polls instead.
fn wait_for_wal_mode(connection: &mut Connection, path: &Path) -> Result<(), Fault> {
    connection.busy_timeout(Duration::ZERO)?;
    let mut wait = Wait::begin(path);
    while let Err(fault) = enter_wal_mode(connection) {
        if !matches!(fault, Fault::Locked) || !wait.pause() {
            return Err(fault);
        }
    }
    Ok(connection.busy_handler(Some(busy_handler(path)))?)
}

/// The switch rewrites one page. It goes through `journal_mode = MEMORY`, so that a kill cannot
/// leave a hot rollback journal.
fn enter_wal_mode(connection: &Connection) -> Result<(), Fault> {
    // The pragma is reliable only after a read. In WAL mode, that read also takes a lock that keeps
    // a closing writer from switching back.
    let is_in_wal_mode = || -> Result<bool, Fault> {
        schema::identify(connection)?;
        Ok(connection.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))?
            == "wal")
    };
    if !is_in_wal_mode()? {
        connection.pragma_update(None, "journal_mode", "MEMORY")?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
    }
    if is_in_wal_mode()? { Ok(()) } else { Err(Fault::Locked) }
}

/// Checkpoints the log and removes it. Fails, harmlessly, while others have the file open.
pub(super) fn leave_wal_mode(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    connection.pragma_update(None, "wal_checkpoint", "PASSIVE")?;
    connection.pragma_update(None, "journal_mode", "MEMORY")
}
