//! The states in which a reader can find the write-ahead log, `FILE-wal`, and its index,
//! `FILE-shm`. SQLite would mend the unusual ones by writing, which a reader must not.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

const LOG_HEADER_BYTES: u64 = 32;

/// The byte of a database's header that is [`WANTS_LOG`] if it has a log.
const FORMAT_OFFSET: usize = 18;
const WANTS_LOG: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Log {
    /// Both files are there, or neither is wanted.
    Usual,
    /// The log holds nothing: its writer was killed starting it, or a copy left it out.
    Void,
    /// Only the index is gone: a writer was killed removing the two, or a copy left it out.
    WithoutIndex,
}

impl Log {
    pub fn beside(database: &Path) -> io::Result<Self> {
        let has_index = with_suffix(database, "-shm").exists();
        Ok(match fs::metadata(with_suffix(database, "-wal")).map(|log| log.len()) {
            Ok(LOG_HEADER_BYTES) => Self::Void,
            Ok(_) if has_index => Self::Usual,
            Ok(1..) => Self::WithoutIndex,
            _ if wants_log(database)? => Self::Void,
            _ => Self::Usual,
        })
    }
}

/// Closing a file drops this process's locks on it, but without a log no writer holds any.
fn wants_log(database: &Path) -> io::Result<bool> {
    let mut header = Vec::new();
    File::open(database)?.take(FORMAT_OFFSET as u64 + 1).read_to_end(&mut header)?;
    Ok(header.get(FORMAT_OFFSET) == Some(&WANTS_LOG))
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
