//! Saves the contents of a lost database in a new file.
//!
//! The file gets a name that nothing had, and is kept only if it passes the integrity check.

use std::{
    env,
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use rusqlite::Connection;

use super::{connection::uri, error::Fault, reader::Reader, schema};

/// Copies the first of the sources that is sound: beside `lost` or, if that fails, to the folder
/// for temporary files.
pub(super) fn save(sources: &[&Connection], lost: &Path) -> Option<PathBuf> {
    let folders =
        Vec::from_iter(lost.parent().map(Path::to_owned).into_iter().chain([env::temp_dir()]));
    let mut attempts = sources.iter().flat_map(|it| folders.iter().map(move |folder| (it, folder)));
    attempts.find_map(|(source, folder)| copy(source, lost, folder).ok())
}

fn copy(source: &Connection, lost: &Path, folder: &Path) -> Result<PathBuf, Fault> {
    let mut prefix = lost.file_stem().unwrap_or_default().to_owned();
    prefix.push("-rescued-");
    let file = tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(".db")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    source.execute("VACUUM INTO ?", [uri(file.path(), "")])?;
    Reader::new(file.path())?.read(schema::check)?;
    file.as_file().sync_all()?;
    Ok(file.keep().map_err(|refusal| refusal.error)?.1)
}
