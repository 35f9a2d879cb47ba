//! Opens the file so that processes can share it, and so that readers leave no trace.
//!
//! While it has writers, the database uses a write-ahead log: a commit waits neither for the disk
//! nor for readers, and a kill leaves nothing to roll back. But SQLite makes the log's two files
//! even for a reader, so the last writer to leave turns the database back into one plain file.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read},
    path::{self, Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};

use super::{
    Fault,
    schema::{self, Contents},
};

/// How long to wait for another process's lock.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long a writer may take to make or remove the log's files.
const LOG_SETUP: Duration = Duration::from_millis(500);

pub(super) fn for_reading(path: &Path) -> Result<(Connection, Contents), Fault> {
    let path = match fs::canonicalize(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(Fault::Missing),
        other => other?,
    };
    if !path.is_file() {
        return Err(Fault::NotADatabase);
    }
    let open = || {
        let parameter = if has_lost_its_log(&path)? { "immutable=1" } else { "readonly_shm=1" };
        let connection = connect(&path, parameter, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        match schema::identify(&connection)? {
            // SQLite takes a file of one byte for an empty database.
            Contents::Nothing if fs::metadata(&path)?.len() == 1 => Err(Fault::NotADatabase),
            contents => Ok((connection, contents)),
        }
    };
    retry(LOG_SETUP, is_denial, open)
}

/// A reader that meets a writer between its switch to the log and making the log's files is
/// turned away before its first row. A new connection sees the files as they then are.
pub(super) fn read<T>(
    path: &Path,
    connection: &Connection,
    mut work: impl FnMut(&Connection) -> rusqlite::Result<T>,
) -> Result<T, Fault> {
    match work(connection).map_err(Fault::from) {
        Err(Fault::Denied) => retry(LOG_SETUP, is_denial, || Ok(work(&for_reading(path)?.0)?)),
        outcome => outcome,
    }
}

fn is_denial(fault: &Fault) -> bool {
    matches!(fault, Fault::Denied)
}

/// A file is examined through a reader first, so that one that is refused stays as it was.
pub(super) fn for_writing(path: &Path) -> Result<Connection, Fault> {
    let path = path::absolute(path)?;
    match for_reading(&path) {
        Ok((reader, _)) => {
            if !read(&path, &reader, schema::is_intact)? {
                return Err(Fault::Corrupt);
            }
        }
        Err(Fault::Missing) if path.parent().is_some_and(Path::is_dir) => {}
        Err(Fault::Missing) => return Err(Fault::MissingFolder),
        Err(fault) => return Err(fault),
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let mut connection = connect(&path, "", flags)?;
    retry(PATIENCE, |fault| matches!(fault, Fault::Locked), || start_log(&connection))?;
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
    schema::create_if_absent(&mut connection)?;
    Ok(connection)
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

/// Whether the database asks for a log that holds nothing and that a reader cannot use: one that
/// is not there, as in a copy of a database in use, or one whose writer was killed starting it.
fn has_lost_its_log(path: &Path) -> Result<bool, Fault> {
    const FORMAT_OFFSET: usize = 18;
    const LOGGING_FORMAT: u8 = 2;
    const LOG_HEADER_BYTES: u64 = 32;
    match fs::metadata(beside(path, "-wal")).map(|log| log.len()) {
        Ok(LOG_HEADER_BYTES) => return Ok(true),
        Ok(length) if length > 0 || beside(path, "-shm").exists() => return Ok(false),
        _ => {}
    }
    // Closing a file drops this process's locks on it, but without a log no writer holds any.
    let mut header = Vec::new();
    File::open(path)?.take(FORMAT_OFFSET as u64 + 1).read_to_end(&mut header)?;
    Ok(header.get(FORMAT_OFFSET) == Some(&LOGGING_FORMAT))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn connect(path: &Path, parameter: &str, flags: OpenFlags) -> Result<Connection, Fault> {
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = flags | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("file:{path}?{parameter}"), flags)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// For the moments in which SQLite does not wait by itself.
fn retry<T>(
    limit: Duration,
    may_pass: impl Fn(&Fault) -> bool,
    mut attempt: impl FnMut() -> Result<T, Fault>,
) -> Result<T, Fault> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(fault) if may_pass(&fault) && start.elapsed() < limit => {
                thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}
