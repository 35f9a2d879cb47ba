//! Runs kernels on this host, and checks them against a scalar reference.
//!
//! A [`Testbed`] is a problem's operands at some sizes, between guard pages, with the right result.
//! [`Testbed::load`] readies a kernel to run on them. A kernel that strays from its buffers takes
//! the process down, so untested candidates belong in a process of their own.

mod call;
mod cold;
mod data;
mod expected;
mod limits;
mod loaded;
mod memory;

mod testbed;

mod reference;
#[cfg(test)]
mod tests;
mod timed;

pub use self::{
    data::TestValues,
    expected::Mismatch,
    limits::{Bandwidth, Peak},
    loaded::LoadedKernel,
    memory::Placement,
    testbed::Testbed,
    timed::Conditions,
};

/// Why a kernel cannot run.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RunError {
    #[error("this CPU cannot run {isa} kernels: it lacks {}", .missing.join(", "))]
    Unsupported { isa: crate::Isa, missing: Vec<&'static str> },
    #[error("the kernel and the sizes must be those of the case's problem")]
    OtherProblem,
    #[error("cannot map memory: {0}")]
    Memory(#[from] std::io::Error),
    #[error(transparent)]
    Problem(#[from] crate::ProblemError),
}
