//! What Tilewright has measured: the database of trials, queries on it, and exported kernels.

mod answer;
#[cfg(feature = "sqlite")]
mod database;
mod export;
mod machine;
mod platform;
mod record;

pub use answer::{Answer, NamedAnswer, Query, Source};
#[cfg(feature = "sqlite")]
pub use database::{
    Case, Claim, Database, DatabaseError, Fault, Merged, Recorded, Run, RunId, Tally, Writer, merge,
};
pub use export::{ExportError, Files, export_c};
pub use machine::Machine;
pub use platform::{Platform, PlatformError};
pub use record::{CacheMode, Key, Status, Timing, Trial, Winner};
