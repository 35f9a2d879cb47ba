//! How a command ends badly, and the exit status for it.

use std::{fmt::Display, path::Path, process::ExitCode};

use tilewright_results::{DatabaseError, Fault};
use tilewright_spaces::workload::WorkloadError;

/// The status after a signal, whichever it was.
pub const INTERRUPTED: u8 = 130;

/// Why a command did not finish.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The request was sound, but could not be met.
    #[error("{0}")]
    Failed(String),
    /// The user has to change an argument or a file.
    #[error("{0}")]
    BadInput(String),
    /// A signal ended the work early.
    #[error("interrupted; everything measured so far is saved")]
    Interrupted,
    /// The user's own program ended with this status, and has said why.
    #[error("the program ended with status {0}")]
    Forwarded(u8),
}

impl Failure {
    /// A [`Self::Failed`] with this cause.
    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    /// A [`Self::BadInput`] with this cause.
    pub fn bad_input(cause: impl Display) -> Self {
        Self::BadInput(cause.to_string())
    }

    /// A [`Self::BadInput`] that names the file at fault.
    pub fn bad_file(path: &Path, cause: impl Display) -> Self {
        Self::BadInput(format!("{}: {cause}", path.display()))
    }

    /// A [`Self::Failed`] that names the file that could not be written.
    pub fn unwritten(path: &Path, cause: impl Display) -> Self {
        Self::Failed(format!("{}: {cause}", path.display()))
    }

    /// The program's exit status.
    pub fn status(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::Failed(_) => 1,
            Self::BadInput(_) => 2,
            Self::Interrupted => INTERRUPTED,
            Self::Forwarded(status) => *status,
        })
    }
}

impl From<WorkloadError> for Failure {
    fn from(error: WorkloadError) -> Self {
        Self::bad_input(error)
    }
}

impl From<DatabaseError> for Failure {
    fn from(error: DatabaseError) -> Self {
        match error.fault {
            Fault::Full
            | Fault::Locked
            | Fault::Changed
            | Fault::Sqlite(_)
            | Fault::Rescued { .. }
            | Fault::Lost(_) => Self::failed(error),
            _ => Self::bad_input(error),
        }
    }
}
