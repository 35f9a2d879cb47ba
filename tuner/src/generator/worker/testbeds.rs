//! The operands on which the worker checks kernels. Each set is made once, and kept.
//!
//! The cache stays within half of the free memory and address space, unless one problem needs more.

use std::{array, sync::Arc};

use tilewright_kernels::{
    Problem, Sizes,
    internal::{Placement, RunError, TestValues, Testbed},
};

use crate::memory;

/// Each testbed takes dozens of the 65,530 mappings that Linux allows a process by default.
const MOST_TESTBEDS: u64 = 512;

type Key = (Problem, Sizes, TestValues);

pub(super) struct Testbeds {
    /// The most recently used last.
    cached: Vec<(Key, Arc<Testbed>)>,
    /// For each of the [`demands`].
    limits: [u64; 3],
}

impl Testbeds {
    pub fn new() -> Self {
        let limits = [memory::usable() / 2, memory::mappable() / 2, MOST_TESTBEDS];
        Self { cached: Vec::new(), limits }
    }

    /// Exact operands start at a page boundary, as those for timing do. Real ones end at one, so
    /// that an overrun hits the guard page.
    pub fn get(
        &mut self,
        problem: &Problem,
        sizes: Sizes,
        values: TestValues,
    ) -> Result<Arc<Testbed>, RunError> {
        let key = (problem.clone(), sizes, values);
        let testbed = match self.cached.iter().position(|(known, _)| *known == key) {
            Some(index) => self.cached.remove(index).1,
            None => {
                self.make_room(&key);
                let placement =
                    if values == TestValues::Exact { Placement::Start } else { Placement::End };
                Testbed::new(problem, sizes, values, placement, 1)?.into()
            }
        };
        self.cached.push((key, testbed.clone()));
        Ok(testbed)
    }

    /// Evicts the least recently used until one more fits, but none of the same problem's.
    fn make_room(&mut self, new: &Key) {
        let all = self.cached.iter().map(|(key, _)| demands(key));
        let mut used = all.fold(demands(new), |sum, it| array::from_fn(|at| sum[at] + it[at]));
        self.cached.retain(|(key, _)| {
            let is_full = used.iter().zip(self.limits).any(|(&used, limit)| used > limit);
            let is_evicted = is_full && key.0 != new.0;
            if is_evicted {
                used.iter_mut().zip(demands(key)).for_each(|(used, freed)| *used -= freed);
            }
            !is_evicted
        });
    }
}

/// What a testbed takes: memory, address space, and one place in the cache.
fn demands((problem, sizes, _): &Key) -> [u64; 3] {
    [Testbed::memory_bytes(problem, *sizes), Testbed::mapped_bytes(problem, *sizes), 1]
}
