//! Writes a set of files so that a failure leaves the folder as it was.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::ExportError;

/// The names and contents of the files of an export.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Files(pub(super) Vec<(&'static str, Vec<u8>)>);

impl Files {
    /// The names of the files.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|&(name, _)| name)
    }

    /// Writes the files into a folder, which is created if need be.
    pub fn write(&self, folder: &Path) -> Result<(), ExportError> {
        let new_folders: Vec<&Path> = folder.ancestors().take_while(|f| !f.exists()).collect();
        self.replace_all(folder).inspect_err(|_| {
            // The first error is the one to report.
            new_folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
        })
    }

    /// No file is replaced until all are complete.
    fn replace_all(&self, folder: &Path) -> Result<(), ExportError> {
        let at = |path: &Path| {
            let path = path.to_owned();
            |cause| ExportError::Write { path, cause }
        };
        if folder.is_file() {
            return Err(at(folder)(ErrorKind::NotADirectory.into()));
        }
        fs::create_dir_all(folder).map_err(at(folder))?;
        let mut drafts = Vec::new();
        for (name, contents) in &self.0 {
            let path = folder.join(name);
            drafts.push((draft(folder, &path, contents).map_err(at(&path))?, path));
        }
        drafts.into_iter().try_for_each(|(draft, path)| {
            draft.persist(&path).map(drop).map_err(|failure| at(&path)(failure.error))
        })
    }
}

/// Replaces one file, or the file that it links to, in one step.
pub(crate) fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (folder, path) = located(path)?;
    draft(&folder, &path, contents)?.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// Keeps others who ask for the same from the file until the result is dropped. The lock is on the
/// folder, since the file itself gets replaced.
pub(crate) fn lock_folder(path: &Path) -> io::Result<fs::File> {
    let folder = fs::File::open(located(path)?.0)?;
    // Some network file systems cannot lock a folder. Writing alone is still safe there.
    drop(folder.lock());
    Ok(folder)
}

/// The folder, which is created if need be, and the path without links.
fn located(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    Ok((folder.to_owned(), path))
}

/// A temporary file that can take the place of `path`. It has a new file's usual permissions.
fn draft(folder: &Path, path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    if path.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    let mut draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    draft.as_file_mut().write_all(contents)?;
    Ok(draft)
}
