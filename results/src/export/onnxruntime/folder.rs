//! Writes an export's folder, with a copy of each external data file of the original.
//!
//! It replaces a model or its data only if they are those of an earlier export. So an export never
//! shares a data file with its original.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use tilewright_spaces::workload::onnx::ModelFile;

use super::{ONNX_LIBRARY_FILE, ONNX_MODEL_FILE};
use crate::{ExportError, Files, replace::draft};

/// These are replaced without a check: they may come from an export in another format.
const REPLACEABLE: [&str; 2] = [ONNX_LIBRARY_FILE, "kernels.json"];

/// An external data file. It may be far larger than memory.
pub(super) struct DataFile {
    /// As the model names it.
    pub name: String,
    source: PathBuf,
}

/// The files of an export for ONNX Runtime, which may be written to its folder.
pub struct OnnxExport {
    files: Files<String>,
    copies: Vec<DataFile>,
    folder: PathBuf,
}

/// The files to copy, and the data files of an earlier export. It fails at once where the export's
/// model could not be written.
pub(super) fn check(
    original: &ModelFile,
    folder: &Path,
) -> Result<(Vec<DataFile>, Vec<String>), ExportError> {
    let model = folder.join(ONNX_MODEL_FILE);
    if is_same_file(&model, &original.path) {
        return Err(ExportError::Original(model));
    }
    let earlier = ModelFile::data_of_export(&model);
    if model.exists() && earlier.is_none() {
        return Err(ExportError::ForeignFile(model));
    }
    let copy = |(name, source): (&str, PathBuf)| match folder.join(name) {
        path if is_same_file(&path, &source) => Err(ExportError::Original(path)),
        _ => Ok(DataFile { name: name.into(), source }),
    };
    let copies = original.external_files()?.into_iter().map(copy).collect::<Result<_, _>>()?;
    Ok((copies, earlier.unwrap_or_default()))
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

impl OnnxExport {
    pub(super) fn new(
        files: Files<String>,
        copies: Vec<DataFile>,
        earlier: &[String],
        folder: &Path,
    ) -> Result<Self, ExportError> {
        let is_needed = |name: &String| copies.iter().any(|it| Path::new(&it.name).ends_with(name));
        if let Some(name) = files.names().find(is_needed) {
            return Err(ExportError::ForeignFile(folder.join(name)));
        }
        let export = Self { files, copies, folder: folder.to_owned() };
        let is_ours = |name: &String| {
            name == ONNX_MODEL_FILE || REPLACEABLE.contains(&&**name) || earlier.contains(name)
        };
        let foreign = export.names().find(|name| !is_ours(name) && folder.join(name).exists());
        foreign.map_or(Ok(()), |name| Err(ExportError::ForeignFile(folder.join(name))))?;
        Ok(export)
    }

    /// The names of the files.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.files.names().chain(self.copies.iter().map(|copy| copy.name.clone()))
    }

    /// No file is replaced until all are complete.
    pub fn write(&self) -> Result<(), ExportError> {
        let failed = |copy: &DataFile, cause| ExportError::Write {
            path: self.folder.join(&copy.name),
            cause,
        };
        let prepare = |copy: &DataFile| {
            let path = self.folder.join(&copy.name);
            let folder = path.parent().unwrap_or(&self.folder);
            fs::create_dir_all(folder)?;
            let mut draft = draft(folder, &path, &[])?;
            io::copy(&mut File::open(&copy.source)?, draft.as_file_mut()).map(|_| (draft, path))
        };
        let drafts =
            self.copies.iter().map(|copy| prepare(copy).map_err(|cause| failed(copy, cause)));
        let drafts = drafts.collect::<Result<Vec<_>, _>>()?;
        self.files.write(&self.folder)?;
        drafts.into_iter().zip(&self.copies).try_for_each(|((draft, path), copy)| {
            draft.persist(path).map(drop).map_err(|failure| failed(copy, failure.error))
        })
    }
}
