//! What can be wrong with a lock file.

use std::{io, path::PathBuf};

use super::lines::{LATEST_FORMAT, LIMIT_MIB, LINE_LIMIT, MACHINE_LIMIT};

/// A fault, and where it is.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {fault}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
#[non_exhaustive]
pub struct LockError {
    /// The lock file.
    pub path: PathBuf,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub fault: LockFault,
}

/// Why a lock file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum LockFault {
    #[error("no such lock file")]
    Missing,
    #[error("a lock file may have at most {LIMIT_MIB} MiB")]
    TooLong,
    #[error("a lock file may have at most {MACHINE_LIMIT} machines")]
    TooManyMachines,
    #[error("this is not a lock file, which starts with {{\"tilewright_lock\":1}}")]
    NotALock,
    #[error(
        "the lock file has format {0}, and this version of Tilewright reads up to {LATEST_FORMAT}"
    )]
    Format(u64),
    #[error("a merge conflict; keep either side, or both without repeats, and run lock again")]
    Conflict,
    #[error("the same {0} is on line {1}; remove one of the two")]
    #[non_exhaustive]
    Repeated(&'static str, usize),
    #[error("no line above describes the machine {0:?}")]
    UnknownMachine(String),
    #[error("{0}")]
    Malformed(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl LockFault {
    pub(super) fn long_line() -> Self {
        Self::Malformed(format!("a line may have at most {LINE_LIMIT} bytes"))
    }
}
