//! The `tilewright` program, and the two parts of it that suit other programs: the strategies of
//! [`search`], which tune anything, and the dataframes of `report`.
//!
//! A compiler or a build script that wants kernels needs only `tilewright-results`.

mod cgroup;
mod cli;
mod generator;
mod helper;
mod interference;
mod jinja;
mod memory;
mod npy;
mod provider;
mod quoted;
mod race;
mod ratios;
mod replay;
#[cfg(feature = "report")]
pub mod report;
pub mod search;
mod speedup;
mod stored;
mod template;
mod topology;
mod trace;
mod tune;
mod tuning_file;
mod units;

/// What only the program and its tests use. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        cli::{iree_calls, main},
        generator::{Generator, Settings, serve},
        helper::HelperCommand,
        npy::Array,
        replay::{Recording, replay},
        template::Template,
        trace::{Trace, rows as traced_rows},
        tune::{Event, Limits, Options, Standing, tune},
        tuning_file::{FileProblem, Transcript},
    };
}
