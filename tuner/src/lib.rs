//! The `tilewright` program, and the two parts of it that suit other programs: the strategies of
//! [`search`], which tune anything, and the dataframes of `report`.
//!
//! A compiler or a build script that wants kernels needs only `tilewright-results`.

mod cli;
mod measure;
mod memory;
mod npy;
mod replay;
#[cfg(feature = "report")]
pub mod report;
pub mod search;
mod tune;
mod units;

/// What only the program and its tests use. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        cli::{iree_calls, main},
        measure::{WorkerCommand, serve},
        npy::Array,
        replay::{Recording, replay},
        tune::{Event, Limits, Options, Standing, tune},
    };
}
