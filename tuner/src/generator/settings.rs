//! How a run generates and calls its kernels, and what follows from that for each problem.

use tilewright_kernels::{Caches, Problem, Target, internal::Testbed};
use tilewright_results::{CacheMode, Machine, internal::ProductKey};
use tilewright_spaces::{kernel::Preset, workload::Item};

use super::{buckets, worker::Setup};
use crate::{
    helper::HelperCommand,
    memory::{self, Shortage},
};

/// The options of a run that concern the generator.
pub struct Settings {
    /// This machine.
    pub machine: Machine,
    /// Its instruction set and caches.
    pub target: Target,
    /// Threads that share the parts of a call.
    pub threads: u32,
    /// Where calls find their operands.
    pub cache: CacheMode,
    /// The values that the knobs may take.
    pub preset: Preset,
    /// A program that calls [`serve`](super::serve).
    pub worker: HelperCommand,
}

/// A problem whose operands do not fit in memory.
#[derive(Debug, thiserror::Error)]
#[error("{0} is too large for memory: {1}")]
pub struct TooLarge(String, Shortage);

impl Settings {
    /// Refuses the workload if the operands of one of its problems would not fit in memory.
    pub fn check_memory(&self, items: &[Item]) -> Result<(), TooLarge> {
        let bytes = |Item { problem, .. }: &Item| -> u64 {
            // Each size has one set of operands for timing, and one for verifying.
            let bytes = |sizes| 2 * Testbed::memory_bytes(problem, sizes) + self.cold_bytes();
            buckets::all_sizes(problem).into_iter().map(bytes).sum()
        };
        let Some(largest) = items.iter().max_by_key(|item| bytes(item)) else { return Ok(()) };
        memory::check(bytes(largest)).map_err(|it| TooLarge(largest.label.clone(), it))
    }

    pub(super) fn setup(&self, problem: &Problem) -> Setup {
        Setup {
            problem: problem.clone(),
            isa: self.target.isa,
            sizes: buckets::all_sizes(problem),
            threads: self.threads as usize,
            cold_bytes: self.cold_bytes() as usize,
        }
    }

    /// What passes through the caches between two uses of a cold operand.
    fn cold_bytes(&self) -> u64 {
        if self.cache == CacheMode::Cold { self.beyond_cache_bytes() } else { 0 }
    }

    /// So much that no cache holds a useful share of it.
    pub(super) fn beyond_cache_bytes(&self) -> u64 {
        let Caches { l2, l3, .. } = self.target.caches;
        3 * l3.max(l2)
    }

    pub(super) fn key(&self, problem: &Problem) -> ProductKey {
        let (problem, machine, isa) = (problem.clone(), self.machine.clone(), self.target.isa);
        ProductKey { problem, machine, isa, threads: self.threads, cache: self.cache }
    }
}
