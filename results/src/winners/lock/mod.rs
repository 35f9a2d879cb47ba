//! Lock files: winners as sorted JSON Lines, so that a diff shows one line for each that changed.
//!
//! The first line gives the format. Then come the machines, and then the winners, which refer to
//! them by name. Fields that this version does not know are ignored.

mod error;
mod read;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tilewright_kernels::{Isa, Problem};

pub use self::error::{LockError, LockFault};
pub(super) use self::read::read;
use super::Best;
use crate::{CacheMode, Machine};

const FORMAT: u64 = 1;

const LIMIT_MIB: u64 = 64;

/// As many as a fleet may have.
const MACHINE_LIMIT: usize = 4096;

#[derive(Serialize, Deserialize)]
struct FormatLine {
    tilewright_lock: u64,
}

#[derive(Serialize, Deserialize)]
struct MachineLine {
    machine: String,
    #[serde(flatten)]
    definition: Machine,
}

#[derive(Serialize, Deserialize)]
struct WinnerLine {
    problem: String,
    machine: String,
    isa: Isa,
    threads: u32,
    cache: String,
    config: BTreeMap<String, Json>,
    code_hash: String,
    seconds: f64,
}

type LockKey = (Problem, usize, Isa, u32, CacheMode);

impl Best {
    fn key(&self) -> LockKey {
        (self.problem.clone(), self.machine, self.isa, self.threads, self.cache)
    }
}
