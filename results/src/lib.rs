//! What Tilewright has measured: the database of trials, queries on it, and exported kernels.
//!
//! A build script starts from [`Build`], and a compiler from [`Winners`].

mod answer;
mod build_script;
#[cfg(feature = "sqlite")]
mod database;
mod distance;
mod export;
mod machine;
mod platform;
mod record;
mod winners;

pub use answer::{Answer, NamedAnswer, Origin, Query, Source};
pub use build_script::{Build, BuildError};
#[cfg(feature = "sqlite")]
pub use database::{
    Case, Claim, Database, DatabaseError, Fault, Merged, Recorded, Run, RunId, Tally, Writer, merge,
};
pub use export::{
    ExportError, Files, IREE_FLAGS_FILE, IREE_SPEC_FILE, IreeObstacle, Member, export_c,
    export_iree, export_rust,
};
pub use machine::Machine;
pub use platform::{Platform, PlatformError};
pub use record::{CacheMode, Key, Status, Timing, Trial, Winner};
pub use tilewright_kernels as kernels;
pub use tilewright_spaces::workload;
pub use winners::{LockError, LockFault, Winners};
