//! Reads the folder that `export --format iree` wrote.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use tilewright_kernels::{Isa, Problem};
use tilewright_results::internal::{IREE_FLAGS_FILE, IREE_SPEC_FILE};

use crate::cli::Failure;

pub struct Export {
    pub flags_file: PathBuf,
    pub kernels: Vec<Exported>,
}

/// An entry of `kernels.json`.
#[derive(Deserialize)]
pub struct Exported {
    pub symbol: String,
    pub problem: Problem,
    pub isa: Isa,
    pub source: String,
}

impl Export {
    pub fn read(folder: &Path) -> Result<Self, Failure> {
        const ADVICE: &str = "write it with `tilewright export --format iree`";
        let (flags_file, manifest) = (folder.join(IREE_FLAGS_FILE), folder.join("kernels.json"));
        let flags = fs::read_to_string(&flags_file)
            .map_err(|error| Failure::bad_file(&flags_file, format_args!("{error}; {ADVICE}")))?;
        let flags = shlex::split(&flags).unwrap_or_default();
        let is_own_spec =
            |path| same_file::is_same_file(path, folder.join(IREE_SPEC_FILE)).unwrap_or(false);
        if !flags.iter().filter_map(|flag| flag.split_once('=')).any(|(_, path)| is_own_spec(path))
        {
            let cause = "it does not name the spec beside it, as if the folder was moved or copied";
            return Err(Failure::bad_file(&flags_file, format_args!("{cause}; {ADVICE}")));
        }
        let text = fs::read(&manifest).map_err(|error| Failure::bad_file(&manifest, error))?;
        let kernels =
            serde_json::from_slice(&text).map_err(|error| Failure::bad_file(&manifest, error))?;
        Ok(Self { flags_file, kernels })
    }
}
