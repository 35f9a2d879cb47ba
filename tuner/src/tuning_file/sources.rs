//! The files whose contents decide whether a result is stale.

use std::{
    cell::Cell,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use xxhash_rust::xxh3::Xxh3;

/// A file, as it was when the tuning file was read.
pub(super) struct Source {
    pub path: PathBuf,
    pub hash: u64,
    /// Its length and time when it last had that hash.
    stamp: Cell<(u64, SystemTime)>,
}

impl Source {
    pub fn read(path: PathBuf) -> io::Result<Self> {
        Ok(Self { stamp: stamp(&path)?.into(), hash: hash(&path)?, path })
    }

    /// Whether its contents differ by now. It is read again only if it was touched.
    pub fn has_changed(&self) -> bool {
        let Ok(now) = stamp(&self.path) else { return true };
        let is_same = now == self.stamp.get() || hash(&self.path).is_ok_and(|it| it == self.hash);
        if is_same {
            self.stamp.set(now);
        }
        !is_same
    }
}

/// Reading a pipe or a device might never end.
fn stamp(path: &Path) -> io::Result<(u64, SystemTime)> {
    let file = fs::metadata(path)?;
    if !file.is_file() {
        return Err(io::Error::other("it is no regular file; for a folder, list its files"));
    }
    Ok((file.len(), file.modified()?))
}

fn hash(path: &Path) -> io::Result<u64> {
    let mut hasher = Xxh3::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(hasher.digest())
}
