//! How a workload is to be tuned, and what follows from that for each problem.

use tilewright_kernels::{Caches, Problem, Target, internal::Case};
use tilewright_results::{CacheMode, Machine, internal::Key};
use tilewright_spaces::{
    kernel::{EmptySpace, KernelSpace, Preset},
    workload::Item,
};

use super::{Limits, TuneError, bands};
use crate::{
    measure::{Setup, WorkerCommand},
    memory,
    search::StrategyKind,
};

/// How a workload is tuned.
pub struct Options {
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
    /// How the next config is chosen.
    pub strategy: StrategyKind,
    /// Seeds the strategy.
    pub seed: u64,
    /// When the run ends.
    pub limits: Limits,
    /// The process that runs the kernels.
    pub worker: WorkerCommand,
}

impl Options {
    /// Refuses the workload if the operands of one of its problems would not fit in memory.
    pub fn check_memory(&self, items: &[Item]) -> Result<(), TuneError> {
        let bytes = |Item { problem, .. }: &Item| -> u64 {
            // Each size has a case for timing and one for verifying.
            let bytes = |sizes| 2 * Case::memory_bytes(problem, sizes) + self.cold_bytes();
            bands::all_sizes(problem).into_iter().map(bytes).sum()
        };
        let Some(largest) = items.iter().max_by_key(|item| bytes(item)) else { return Ok(()) };
        memory::check(bytes(largest)).map_err(|it| TuneError::TooLarge(largest.label.clone(), it))
    }

    pub(super) fn space(&self, problem: &Problem) -> Result<KernelSpace, EmptySpace> {
        KernelSpace::new(problem, &self.target, &self.preset, self.threads)
    }

    pub(super) fn setup(&self, problem: &Problem) -> Setup {
        Setup {
            problem: problem.clone(),
            isa: self.target.isa,
            sizes: bands::all_sizes(problem),
            threads: self.threads as usize,
            cold_bytes: self.cold_bytes() as usize,
        }
    }

    /// What passes through the caches between two uses of a cold operand.
    fn cold_bytes(&self) -> u64 {
        if self.cache == CacheMode::Cold { self.far_bytes() } else { 0 }
    }

    /// So much that no cache holds a useful share of it.
    pub(super) fn far_bytes(&self) -> u64 {
        let Caches { l2, l3, .. } = self.target.caches;
        3 * l3.max(l2)
    }

    pub(super) fn key(&self, item: &Item) -> Key {
        let (problem, machine) = (item.problem.clone(), self.machine.clone());
        Key { problem, machine, isa: self.target.isa, threads: self.threads, cache: self.cache }
    }
}
