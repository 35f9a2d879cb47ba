//! Runs kernels on this host, checks them against a scalar reference, and times them.
//!
//! A [`Testbed`] holds a problem's operands between guard pages, and the result that they must
//! give. [`Testbed::load`] readies a kernel to run on them. A kernel that strays from its buffers
//! takes the process down, so untested kernels belong in a process of their own.
//!
//! Timing needs no right values, so a [`TimedKernel`] runs in an [`Arena`], which is quick to map
//! again at another alignment. A user's [`Blas`] library is checked and timed in the same places.
//!
//! All of the crate's `unsafe` is in this module.

mod arena;
mod blas;
mod call;
mod data;
mod expected;
mod filler;
mod footprint;
mod limits;
mod loaded;
mod memory;
mod pages;
mod reference;
mod scalars;
mod team;
mod testbed;
#[cfg(test)]
mod tests;
mod timed;
mod turns;
mod windows;

pub use self::{
    arena::{Alignment, Arena},
    blas::{Blas, Routine},
    data::TestValues,
    expected::Mismatch,
    limits::{Bandwidth, Peak},
    loaded::LoadedKernel,
    memory::Placement,
    testbed::Testbed,
    timed::{Calls, Conditions, TimedKernel},
};

/// Why a kernel cannot run.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RunError {
    #[error("this CPU cannot run {isa} kernels: it lacks {}", .missing.join(", "))]
    Unsupported { isa: crate::Isa, missing: Vec<&'static str> },
    #[error("the kernel and the sizes must be those of the test data's problem")]
    OtherProblem,
    #[error("{0}")]
    Library(String),
    #[error("cannot map memory: {0}")]
    Memory(#[from] std::io::Error),
    #[error(transparent)]
    Problem(#[from] crate::ProblemError),
}
