//! What Tilewright has measured: the database of trials, queries on it, and exported kernels.

#[cfg(feature = "sqlite")]
mod database;
mod machine;
mod platform;
mod record;

#[cfg(feature = "sqlite")]
pub use database::{Case, Database, DatabaseError, Fault, Recorded, RunId, Writer};
pub use machine::Machine;
pub use platform::{Platform, PlatformError};
pub use record::{CacheMode, Key, Status, Timing, Trial, Winner};
