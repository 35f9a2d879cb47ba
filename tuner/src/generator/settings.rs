//! How a run generates and calls its kernels, and what follows from that for each problem.

use tilewright_kernels::{Caches, Problem, Sizes, Target, internal::Testbed};
use tilewright_results::{CacheMode, Machine, internal::ProductKey};
use tilewright_spaces::{kernel::Preset, workload::Item};

use super::{
    buckets,
    library::{BadLibrary, Library},
    worker::Setup,
};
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
    /// The BLAS library to race.
    pub library: Option<Library>,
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
        self.check_largest(items, Testbed::memory_bytes, memory::check)?;
        self.check_largest(items, Testbed::mapped_bytes, memory::check_mappable)
    }

    /// Refuses a library that does not load, or is no BLAS.
    pub fn check_library(&self) -> Result<(), BadLibrary> {
        let setup = self.setup(&Problem::new(1, 1, 1));
        self.library.iter().try_for_each(|library| library.try_loading(&self.worker, &setup))
    }

    fn check_largest(
        &self,
        items: &[Item],
        testbed_bytes: fn(&Problem, Sizes) -> u64,
        check: fn(u64) -> Result<(), Shortage>,
    ) -> Result<(), TooLarge> {
        let bytes = |Item { problem, .. }: &Item| -> u64 {
            // Each size has two sets of operands for checking. A, B and C may each have a ring.
            let bytes = |sizes| 2 * testbed_bytes(problem, sizes);
            let rings = self.cold_bytes() * if problem.const_b { 1 } else { 3 };
            rings + buckets::all_sizes(problem).into_iter().map(bytes).sum::<u64>()
        };
        let Some(largest) = items.iter().max_by_key(|item| bytes(item)) else { return Ok(()) };
        check(bytes(largest)).map_err(|it| TooLarge(largest.label.clone(), it))
    }

    pub(super) fn setup(&self, problem: &Problem) -> Setup {
        Setup {
            problem: problem.clone(),
            isa: self.target.isa,
            sizes: buckets::all_sizes(problem),
            threads: self.threads as usize,
            cold_bytes: self.cold_bytes() as usize,
            library: self.library.as_ref().map(|library| library.path.clone()),
        }
    }

    /// If the whole problem's operands come from memory, so do those of its slice.
    pub(super) fn slice_setup(&self, whole: &Problem, slice: &Problem) -> Setup {
        let is_uncached = whole.operand_bytes().iter().sum::<u64>() > self.beyond_cache_bytes();
        let cold_bytes = if is_uncached { self.beyond_cache_bytes() } else { self.cold_bytes() };
        Setup { cold_bytes: cold_bytes as usize, ..self.setup(slice) }
    }

    /// What passes through the caches between two uses of a cold operand.
    fn cold_bytes(&self) -> u64 {
        if self.cache == CacheMode::Cold { self.beyond_cache_bytes() } else { 0 }
    }

    /// A size of which no cache holds a useful share.
    fn beyond_cache_bytes(&self) -> u64 {
        let Caches { l2, l3, .. } = self.target.caches;
        3 * l3.max(l2)
    }

    pub(super) fn key(&self, problem: &Problem) -> ProductKey {
        let (problem, machine, isa) = (problem.clone(), self.machine.clone(), self.target.isa);
        ProductKey { problem, machine, isa, threads: self.threads, cache: self.cache }
    }
}
