//! What can be wrong with a tuning file.

use std::path::{Path, PathBuf};

/// A mistake, and where it is.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
pub struct TuningFileError {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
}

/// A mistake whose file is still to be named.
#[derive(Debug)]
pub(super) struct Mistake {
    line: Option<usize>,
    pub cause: String,
}

impl Mistake {
    pub fn at(line: usize, cause: impl ToString) -> Self {
        Self { line: Some(line), cause: cause.to_string() }
    }

    /// One that belongs to no line.
    pub fn general(cause: impl ToString) -> Self {
        Self { line: None, cause: cause.to_string() }
    }

    pub fn of(self, path: &Path) -> TuningFileError {
        TuningFileError { path: path.to_owned(), line: self.line, cause: self.cause }
    }
}
