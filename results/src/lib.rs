//! What Tilewright has measured: the database of trials, queries on it, and exported kernels.
//!
//! A build script starts from [`Build`], and a compiler from [`Winners`]. The latter asks about a
//! [`Problem`](kernels::Problem): a matrix product, or a [`Convolution`](kernels::Convolution).

mod answer;
mod build_script;
#[cfg(feature = "sqlite")]
mod database;
mod export;
mod library;
mod lock;
mod machine;
mod platform;
mod product;
mod record;
mod replace;
mod winners;

pub use answer::{Answer, NamedAnswer, Origin, Query, Source};
pub use build_script::{Build, BuildError};
#[cfg(feature = "sqlite")]
pub use database::{Database, DatabaseError, Fault, Merged, RunId, merge};
pub use export::{ExportError, Files, IreeObstacle, Member, export_c, export_iree, export_rust};
pub use lock::{LockError, LockFault};
pub use machine::Machine;
pub use platform::{Platform, PlatformError};
pub use record::CacheMode;
pub use tilewright_kernels as kernels;
pub use tilewright_spaces::workload;
pub use winners::Winners;

/// What only the tuner uses. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use tilewright_kernels::UnknownName;

    #[cfg(feature = "sqlite")]
    pub use crate::database::{Claim, Patience, Recorded, Run, StoredKey, TrialCounts, Writer};
    #[cfg(feature = "onnx")]
    pub use crate::export::{
        ONNX_LIBRARY_FILE, ONNX_MODEL_FILE, export_onnxruntime, onnx_obstacle,
    };
    pub use crate::{
        export::{
            BlasObstacle, CompileError, INTERPOSER_HEADERS, IREE_FLAGS_FILE, IREE_SPEC_FILE,
            export_blas, export_fortran, export_python, is_python_name, run_python, shared_library,
        },
        library::{DISPATCH_SECONDS, LibraryRatio, LibraryTiming, LibraryVerdict},
        product::ProductKey,
        record::{BucketTiming, Conditions, Entry, Key, Status, Timing, Trial, Version, Winner},
        replace::{check_replaceable, replace_file},
        winners::listed,
    };
}
