//! Looks at a database's file behind SQLite's back.
//!
//! Closing any descriptor of a file drops all of this process's POSIX locks on it. So the writers
//! of one file share one descriptor, which stays open until the last of them has gone.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

/// The offset of the file format's write version in a database's header.
pub(super) const FORMAT_OFFSET: usize = 18;
pub(super) const ROLLBACK_FORMAT: u8 = 1;
pub(super) const WAL_FORMAT: u8 = 2;

static OPEN: Mutex<BTreeMap<FileId, Arc<File>>> = Mutex::new(BTreeMap::new());

/// A device and an inode. No other file can get them while this one is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileId(u64, u64);

impl FileId {
    pub fn of(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(|file| Self(file.dev(), file.ino()))
    }
}

/// Reads a database's header. It must outlive its owner's connections.
#[derive(Debug)]
pub(super) struct Header {
    pub id: FileId,
    /// `None` only while it is dropped.
    file: Option<Arc<File>>,
}

impl Header {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (id, mut open) =
            (FileId::of(path)?, OPEN.lock().unwrap_or_else(PoisonError::into_inner));
        let file = open.get(&id).cloned().map_or_else(|| File::open(path).map(Arc::new), Ok)?;
        open.insert(id, file.clone());
        Ok(Self { id, file: Some(file) })
    }

    /// The write version, which is 0 if the file is too short for one. `None` if it cannot be read.
    pub fn format(&self) -> Option<u8> {
        let mut format = [0];
        self.file.as_ref()?.read_at(&mut format, FORMAT_OFFSET as u64).ok().map(|_| format[0])
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        self.file = None;
        open.retain(|_, file| Arc::strong_count(file) > 1);
    }
}
