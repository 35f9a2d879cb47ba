//! The states in which a reader can find the write-ahead log, `FILE-wal`, and its index,
//! `FILE-shm`. SQLite would recover from the abnormal ones by writing, which a reader must not do.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::file::{FORMAT_OFFSET, FileId, WAL_FORMAT};

const WAL_HEADER_BYTES: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WalState {
    /// Both files exist, or the database is not in WAL mode.
    Normal,
    /// The log has no frames: its writer was killed while creating it, or a copy left it out.
    Empty,
    /// Only the index is missing: a writer was killed while removing the two files, or a copy left
    /// it out.
    MissingIndex,
}

impl WalState {
    pub fn beside(database: &Path) -> io::Result<Self> {
        let has_index = with_suffix(database, "-shm").exists();
        Ok(match fs::metadata(with_suffix(database, "-wal")).map(|log| log.len()) {
            Ok(WAL_HEADER_BYTES) => Self::Empty,
            Ok(_) if has_index => Self::Normal,
            Ok(1..) => Self::MissingIndex,
            _ if header_says_wal(database)? => Self::Empty,
            _ => Self::Normal,
        })
    }
}

/// Closing any descriptor of a file drops all of this process's POSIX locks on it. That is safe
/// here, since without a log no writer holds one.
fn header_says_wal(database: &Path) -> io::Result<bool> {
    let mut header = Vec::new();
    File::open(database)?.take(FORMAT_OFFSET as u64 + 1).read_to_end(&mut header)?;
    Ok(header.get(FORMAT_OFFSET) == Some(&WAL_FORMAT))
}

/// Removes a log that has outlived its database, since SQLite would apply it to the next one.
///
/// `needs_no_log` looks at the database. A sound log exists only while that is false, so a file
/// that is there both before and after it holds is an orphan.
pub(super) fn remove_orphans(database: &Path, needs_no_log: impl Fn() -> bool) {
    for path in log_files(&fs::canonicalize(database).unwrap_or_else(|_| database.to_owned())) {
        let before = FileId::of(&path).ok();
        if before.is_some() && needs_no_log() && FileId::of(&path).ok() == before {
            // Another writer may have been quicker. A read-only folder is reported later.
            let _ = fs::remove_file(path);
        }
    }
}

/// The index and the log.
pub(super) fn log_files(database: &Path) -> [PathBuf; 2] {
    ["-shm", "-wal"].map(|suffix| with_suffix(database, suffix))
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
