//! What the tuner and its worker say to each other, as one line of JSON each.

use serde::{Deserialize, Serialize};
use tilewright_kernels::{Config, Isa, Problem, Sizes};

use crate::race::{RaceLength, Rounds};

/// What is measured, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub problem: Problem,
    pub isa: Isa,
    /// Kernels run at each of these. A static problem has one.
    pub sizes: Vec<Sizes>,
    pub threads: usize,
    /// The data that passes through the caches between two uses of an operand.
    pub cold_bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Makes the operands and the reference result, which may take long.
    Prepare { thorough: bool },
    /// Times the multiply-add loop.
    Peak,
    /// Times the loop that reads so many bytes.
    Bandwidth { bytes: usize },
    /// Checks a config, then times it beside a rival for as long as it might win.
    Screen { candidate: Config, rival: Option<Config> },
    /// Checks a config again, on reals and against the guard pages at the other end.
    Verify(Config),
    /// Times checked configs in shuffled rounds.
    Race { configs: Vec<Config>, length: RaceLength },
}

/// How a kernel did.
#[derive(Debug, Serialize, Deserialize)]
pub enum Verdict {
    /// The rounds are empty if nothing was to be timed.
    Right(Rounds),
    Wrong(String),
}

/// An error is the worker's own, such as a lack of memory.
pub type Reply = Result<Verdict, String>;
