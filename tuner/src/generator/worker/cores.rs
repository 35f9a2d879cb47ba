//! Gives each tuner on a host cores of its own, of the kind that the machine's identity names.
//!
//! A tuner holds a logical CPU by binding a socket name for it in Linux's abstract namespace. All
//! users see those names, no file is involved, and the kernel frees them however their owner ends.
//! Each CPU has numbered slots, so tuners that must share can count each other.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    io::{self, ErrorKind},
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixDatagram},
    },
};

use crate::topology::{self, Cpu};

/// Tells the worker its cores, as a JSON array.
pub(super) const VARIABLE: &str = "TILEWRIGHT_WORKER_CORES";

/// Holders of later slots are noticed only by a tuner that tries to bind them.
const COUNTED_SLOTS: usize = 8;

/// Cores that are this tuner's until it is dropped.
pub struct Cores {
    pub(super) numbers: Vec<usize>,
    /// Whether one of its physical cores also runs another of its threads, or another tuner.
    pub are_shared: bool,
    _sockets: Vec<UnixDatagram>,
}

impl Cores {
    /// Reserves `count` of the CPUs in this process's affinity mask, or all if it has fewer.
    pub fn claim(count: usize) -> io::Result<Self> {
        Ok(Self::among(&topology::allowed()?, count, "tilewright"))
    }

    fn among(cpus: &[Cpu], count: usize, scope: &str) -> Self {
        let (mut slots, mut left) = (Slots::survey(cpus, scope), Vec::from_iter(cpus));
        let (mut taken, mut sockets) = (Vec::new(), Vec::new());
        while taken.len() < count
            && let Some(best) = (0..left.len()).min_by_key(|&at| slots.rank(left[at]))
        {
            match slots.bind(left[best].number) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => continue,
                // Where sockets are forbidden, the CPU is used without a reservation.
                socket => sockets.extend(socket),
            }
            taken.push(left.swap_remove(best).clone());
        }
        // A tuner that started at the same moment may have taken a sibling since.
        slots.held.extend(Slots::survey(&taken, scope).held);
        let are_shared = taken.iter().any(|cpu| slots.on_core(cpu) > 1);
        Self {
            numbers: taken.iter().map(|cpu| cpu.number).collect(),
            are_shared,
            _sockets: sockets,
        }
    }
}

/// The slots that are known to be held.
struct Slots<'a> {
    scope: &'a str,
    /// CPU and slot.
    held: BTreeSet<(usize, usize)>,
}

impl<'a> Slots<'a> {
    /// Looks at all hardware threads of these CPUs' cores. Connecting sends a holder nothing.
    fn survey(cpus: &[Cpu], scope: &'a str) -> Self {
        let threads = BTreeSet::from_iter(cpus.iter().flat_map(|cpu| &cpu.threads));
        let slots =
            threads.into_iter().flat_map(|&cpu| (0..COUNTED_SLOTS).map(move |it| (cpu, it)));
        let connect = |slot| UnixDatagram::unbound()?.connect_addr(&name(scope, slot)?);
        Self { scope, held: slots.filter(|&slot| connect(slot).is_ok()).collect() }
    }

    /// Lower is better. Another kind of core would give another machine's times, which is worse than
    /// noisy ones. Siblings share their FMA units. The lowest CPUs handle most interrupts.
    fn rank(&self, cpu: &Cpu) -> impl Ord + use<> {
        (!cpu.is_named_kind, self.on_cpu(cpu.number), self.on_core(cpu), Reverse(cpu.number))
    }

    /// Tries the first slot that seems free. Whatever comes of it, the slot is then held.
    fn bind(&mut self, cpu: usize) -> io::Result<UnixDatagram> {
        let slot = (0..).take_while(|&slot| self.held.contains(&(cpu, slot))).count();
        self.held.insert((cpu, slot));
        UnixDatagram::bind_addr(&name(self.scope, (cpu, slot))?)
    }

    fn on_cpu(&self, cpu: usize) -> usize {
        self.held.range((cpu, 0)..(cpu + 1, 0)).count()
    }

    fn on_core(&self, cpu: &Cpu) -> usize {
        cpu.threads.iter().map(|&thread| self.on_cpu(thread)).sum()
    }
}

fn name(scope: &str, (cpu, slot): (usize, usize)) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{scope}/core/{cpu}/{slot}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::topology::MadeUp;

    /// Claims this many of the listed CPUs, among the tuners of one test.
    fn claimer(test: &str, tree: MadeUp) -> impl Fn(&str, usize) -> Cores {
        let scope = format!("tilewright-{test}-{}", std::process::id());
        move |allowed, count| Cores::among(&tree.cpus(allowed), count, &scope)
    }

    fn summary(cores: &Cores) -> (Vec<usize>, bool) {
        (cores.numbers.clone(), cores.are_shared)
    }

    #[test]
    fn tuners_share_cores_only_when_none_is_free() {
        let claim = claimer("free", MadeUp::new());
        let (first, second, third) = (claim("1-3", 1), claim("1-3", 1), claim("1-3", 2));
        assert_eq!(
            [&first, &second, &third].map(summary),
            [(vec![3], false), (vec![2], false), (vec![1, 3], true)]
        );
        drop(second);
        assert_eq!(summary(&claim("1-3", 1)), (vec![2], false));
    }

    #[test]
    fn another_kind_of_core_is_taken_only_for_threads_that_have_no_other() {
        let hybrid = MadeUp::new().with_unit("cpu_core", "0-1").with_unit("cpu_atom", "2-5");
        let claim = claimer("hybrid", hybrid);
        assert_eq!(summary(&claim("0-5", 3)), (vec![1, 0, 5], false));
        assert_eq!(summary(&claim("2-3", 1)), (vec![3], false));
        let tuners = [(); 3].map(|()| claim("0-5", 1));
        let expected = [(vec![1], false), (vec![0], false), (vec![1], true)];
        assert_eq!(tuners.each_ref().map(summary), expected);
    }

    #[test]
    fn threads_take_whole_cores_first_and_say_when_they_share_one() {
        let claim = claimer("threads", MadeUp::new().with_cores(&["0-1", "2-3"]));
        assert_eq!(summary(&claim("0-3", 2)), (vec![3, 1], false));
        assert_eq!(summary(&claim("0-3", 3)), (vec![3, 1, 2], true));
        assert_eq!(summary(&claim("2-3", 2)), (vec![3, 2], true));
    }

    #[test]
    fn a_tuner_avoids_the_sibling_of_another_or_says_that_it_shares() {
        let claim = claimer("siblings", MadeUp::new().with_cores(&["0,2", "1,3"]));
        let _pinned = claim("1", 1);
        assert_eq!(summary(&claim("3", 1)), (vec![3], true));
        let (second, third) = (claim("0-3", 1), claim("0-3", 1));
        assert_eq!([&second, &third].map(summary), [(vec![2], false), (vec![3], true)]);
    }
}
