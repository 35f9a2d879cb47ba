//! How much memory there is, so that a job that would not fit is refused before it starts.

use rustix::process::{Resource, getrlimit};
use sysinfo::System;

use crate::cgroup;

/// The address space that a process takes before any work: its code, stacks and heaps.
const OWN_BYTES: u64 = 192 << 20;

/// A job that does not fit.
#[derive(Debug, thiserror::Error)]
#[error("it takes about {} MiB, and {} MiB are free", .needed.div_ceil(1 << 20), .usable >> 20)]
pub struct Shortage {
    needed: u64,
    usable: u64,
}

/// The bytes that this process can count on: the available memory, capped by its control groups
/// and its rlimits.
pub fn usable() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let own = [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current);
    let limits = own.map(|limit| limit.saturating_sub(OWN_BYTES));
    limits.chain(cgroup::free_bytes("/".as_ref())).fold(system.available_memory(), u64::min)
}

pub fn check(needed: u64) -> Result<(), Shortage> {
    let usable = usable();
    if needed > usable { Err(Shortage { needed, usable }) } else { Ok(()) }
}
