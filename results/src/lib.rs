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
pub use database::{Database, DatabaseError, Fault, Merged, RunId, merge};
pub use export::{ExportError, Files, IreeObstacle, Member, export_c, export_iree, export_rust};
pub use machine::Machine;
pub use platform::{Platform, PlatformError};
pub use record::CacheMode;
use record::Key;
#[cfg(feature = "sqlite")]
use record::{Timing, Trial, Winner};
pub use tilewright_kernels as kernels;
pub use tilewright_spaces::workload;
pub use winners::{LockError, LockFault, Winners};

/// What only the tuner uses. It may change in any release.
#[doc(hidden)]
pub mod internal {
    #[cfg(feature = "sqlite")]
    pub use crate::database::{Case, Claim, Recorded, Run, Tally, Writer};
    pub use crate::{
        export::{IREE_FLAGS_FILE, IREE_SPEC_FILE},
        record::{Key, Status, Timing, Trial, Winner},
        winners::listed,
    };
}
