//! Notices that a writer's files are no longer the ones under the database's name.
//!
//! SQLite does not: it would commit to a deleted file, or checkpoint its log into whatever was
//! copied over the database. And it pairs a database with a log by name alone, so a log that has
//! outlived its database would corrupt the next one.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use super::{
    file::{FileId, Header, WAL_FORMAT},
    wal::log_files,
};

/// What became of a database while a writer had it open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(super) enum Loss {
    #[strum(to_string = "the database was deleted or moved")]
    Deleted,
    /// Another file has its name.
    #[strum(to_string = "the database was replaced")]
    Replaced,
    /// It is the same file, with other contents.
    #[strum(to_string = "the database was overwritten")]
    Overwritten,
    #[strum(to_string = "the database's write-ahead log was deleted")]
    LogDeleted,
}

/// The files that a writer has open.
#[derive(Debug)]
pub(super) struct Place {
    database: NamedFile,
    log: [NamedFile; 2],
    header: Header,
}

/// A name, and the file that had it.
#[derive(Debug)]
struct NamedFile {
    path: PathBuf,
    id: FileId,
}

impl Place {
    /// The writer's connection must be in WAL mode. Its lock then keeps the file in that mode.
    pub fn of(path: &Path, header: Header) -> io::Result<Self> {
        let path = fs::canonicalize(path)?;
        let [index, log] = log_files(&path).map(NamedFile::new);
        Ok(Self { database: NamedFile { path, id: header.id }, log: [index?, log?], header })
    }

    /// With symbolic links resolved.
    pub fn path(&self) -> &Path {
        &self.database.path
    }

    pub fn loss(&self) -> Option<Loss> {
        // A database at rest is not in WAL mode, so neither is a copy of one.
        let is_overwritten = self.header.format().is_some_and(|format| format != WAL_FORMAT);
        (is_overwritten.then_some(Loss::Overwritten))
            .or_else(|| self.database.loss())
            .or_else(|| self.log.iter().find_map(NamedFile::loss).map(|_| Loss::LogDeleted))
    }

    /// Unlinks the writer's log, but no newer one. The writer can still read it.
    pub fn remove_log(&self) {
        for entry in self.log.iter().filter(|entry| entry.loss().is_none()) {
            // If this fails, the next writer removes it.
            let _ = fs::remove_file(&entry.path);
        }
    }
}

impl NamedFile {
    fn new(path: PathBuf) -> io::Result<Self> {
        Ok(Self { id: FileId::of(&path)?, path })
    }

    /// Any other error, such as a lack of permission, says nothing about the file.
    fn loss(&self) -> Option<Loss> {
        match FileId::of(&self.path).map_err(|error| error.kind()) {
            Ok(id) => (id != self.id).then_some(Loss::Replaced),
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => Some(Loss::Deleted),
            Err(_) => None,
        }
    }
}
