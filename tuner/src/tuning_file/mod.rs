//! The provider for tuning files: a user's own knobs, constraints and commands, in TOML.
//!
//! Reading a file checks all that can be checked without running anything, and names the line of
//! any mistake. Only a [`Runner`](crate::provider::Runner) runs its commands.
//!
//! A problem is known by the file's `name` and its parameters. A config's fingerprint covers the
//! commands, the contents of the sources and the config itself, so an edit to any of them makes
//! results stale, and an edit to anything else does not.

mod answer;
mod command;
mod constraint;
mod definition;
mod document;
mod error;
mod instance;
mod janitor;
mod knob;
mod lint;
mod problem;
mod process;
mod provider;
mod runner;
mod sources;
mod space;
mod transcript;

pub use self::{
    answer::{FileAnswer, shortcomings},
    document::is_tuning_file,
    janitor::serve as serve_as_janitor,
    knob::Overrides,
    problem::FileProblem,
    provider::jobs,
    transcript::Transcript,
};
