//! Gives each tuner on a host cores of its own.
//!
//! A tuner holds a core by binding a socket name for it in Linux's abstract namespace. All users
//! see those names, no file is involved, and the kernel frees them however their owner ends.

use std::{
    fs,
    io::{self, ErrorKind},
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixDatagram},
    },
};

use rustix::thread::{CpuSet, sched_getaffinity};

/// Tells the worker its cores, as a JSON array.
pub(super) const VARIABLE: &str = "TILEWRIGHT_WORKER_CORES";

/// Cores that are this tuner's until it is dropped.
pub struct Cores {
    pub(super) numbers: Vec<usize>,
    /// Whether another tuner also holds one of them, because too few were free.
    pub are_shared: bool,
    _sockets: Vec<UnixDatagram>,
}

impl Cores {
    /// Reserves `count` of the cores in this process's affinity mask, or all if it has fewer.
    pub fn claim(count: usize) -> io::Result<Self> {
        let allowed = sched_getaffinity(None)?;
        // Highest numbers first, since the lowest cores handle most interrupts.
        let mut cores = Vec::from_iter((0..CpuSet::MAX_CPU).rev().filter(|&it| allowed.is_set(it)));
        cores.sort_by_cached_key(|&core| has_higher_sibling(core));
        Ok(Self::among(&cores, count, "tilewright"))
    }

    /// Each core has numbered slots. Every tuner tries slot 0 of all cores before any slot 1, so
    /// tuners that must share spread evenly.
    fn among(cores: &[usize], count: usize, scope: &str) -> Self {
        let mut taken = Self { numbers: Vec::new(), are_shared: false, _sockets: Vec::new() };
        for (slot, &core) in (0..).flat_map(|slot| cores.iter().map(move |core| (slot, core))) {
            if taken.numbers.len() == count.min(cores.len()) {
                break;
            }
            if taken.numbers.contains(&core) {
                continue;
            }
            let name = SocketAddr::from_abstract_name(format!("{scope}/core/{core}/{slot}"));
            match name.and_then(|name| UnixDatagram::bind_addr(&name)) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => continue,
                // Where sockets are forbidden, the core is used without a reservation.
                socket => taken._sockets.extend(socket),
            }
            taken.numbers.push(core);
            taken.are_shared |= slot > 0;
        }
        taken
    }
}

/// Whether the core has an SMT sibling with a higher number. Siblings share their FMA units, so one
/// thread of each physical core is taken before any second one.
fn has_higher_sibling(core: usize) -> bool {
    let path = format!("/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list");
    let siblings = fs::read_to_string(path).unwrap_or_default();
    let last = siblings.trim().rsplit([',', '-']).next().and_then(|last| last.parse().ok());
    last.is_some_and(|last: usize| last != core)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tuners_share_cores_only_when_none_is_free() {
        let scope = format!("tilewright-test-{}", std::process::id());
        let claim = |count| Cores::among(&[3, 2, 1], count, &scope);
        let (first, second, third) = (claim(1), claim(1), claim(2));
        let summary = |cores: &Cores| (cores.numbers.clone(), cores.are_shared);
        assert_eq!(
            [&first, &second, &third].map(summary),
            [(vec![3], false), (vec![2], false), (vec![1, 3], true)]
        );
        drop(second);
        assert_eq!(summary(&claim(1)), (vec![2], false));
    }
}
