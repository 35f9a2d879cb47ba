//! How much memory there is, so that a job that would not fit is refused before it starts.

use rustix::process::{Resource, getrlimit};
use sysinfo::System;

use crate::cgroup;

/// The address space that a process takes before any work: its code, stacks and heaps.
const OWN_BYTES: u64 = 192 << 20;

/// Half of the addresses that a process has with four levels of page tables.
const ADDRESS_BYTES: u64 = 1 << 46;

/// A job that does not fit.
#[derive(Debug, thiserror::Error)]
#[error("it takes about {} MiB{of}, and {} MiB are free", .needed.div_ceil(1 << 20), .usable >> 20)]
pub struct Shortage {
    needed: u64,
    usable: u64,
    of: &'static str,
}

/// The bytes that this process can count on: the available memory, capped by its control groups
/// and its rlimits.
pub fn usable() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let free = cgroup::free_bytes("/".as_ref()).unwrap_or(u64::MAX);
    system.available_memory().min(free).min(mappable())
}

/// The bytes that it may map, whether it touches them or not.
pub fn mappable() -> u64 {
    let own = [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current);
    own.map(|limit| limit.saturating_sub(OWN_BYTES)).fold(ADDRESS_BYTES, u64::min)
}

pub fn check(needed: u64) -> Result<(), Shortage> {
    let usable = usable();
    if needed > usable { Err(Shortage { needed, usable, of: "" }) } else { Ok(()) }
}

pub fn check_mappable(needed: u64) -> Result<(), Shortage> {
    let usable = mappable();
    if needed > usable { Err(Shortage { needed, usable, of: " of address space" }) } else { Ok(()) }
}
