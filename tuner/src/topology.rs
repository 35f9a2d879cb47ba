//! The logical CPUs that this process may use: which share a physical core, and which are of the
//! kind that the machine's identity names.
//!
//! That identity comes from CPU 0. Where sysfs hides a fact, the CPUs are taken to agree in it.

use std::{fs, io, path::Path};

use rustix::thread::{CpuSet, sched_getaffinity};

/// Intel's hybrid CPUs have a performance monitoring unit for each kind of core.
const HYBRID_UNITS: [&str; 3] = ["cpu_core", "cpu_atom", "cpu_lowpower"];

/// The implementer and the part in Arm's main ID register, without the variant and the revision.
const ARM_MODEL_MASK: u64 = 0xff00_fff0;

/// A logical CPU.
#[derive(Clone, Debug)]
pub struct Cpu {
    pub number: usize,
    /// The hardware threads of its physical core, itself included, whether allowed or not.
    pub threads: Vec<usize>,
    /// Whether it is of the same kind as CPU 0.
    pub is_named_kind: bool,
}

/// The CPUs in this process's affinity mask.
pub fn allowed() -> io::Result<Vec<Cpu>> {
    let mask = sched_getaffinity(None)?;
    Ok(describe("/sys".as_ref(), (0..CpuSet::MAX_CPU).filter(|&number| mask.is_set(number))))
}

fn describe(sysfs: &Path, numbers: impl IntoIterator<Item = usize>) -> Vec<Cpu> {
    let named = Kind::of(sysfs, 0);
    let describe = |number| {
        // The second name is the deprecated one, and the only one before Linux 5.3.
        let siblings = fact(sysfs, number, "topology/core_cpus_list")
            .or_else(|| fact(sysfs, number, "topology/thread_siblings_list"));
        let threads = siblings.map(|list| parse_list(&list)).filter(|it| it.contains(&number));
        let is_named_kind = Kind::of(sysfs, number).matches(&named);
        Cpu { number, threads: threads.unwrap_or_else(|| vec![number]), is_named_kind }
    };
    numbers.into_iter().map(describe).collect()
}

/// What tells kinds of core apart. Clock rates do not: they differ among cores of one design.
struct Kind {
    hybrid_unit: Option<&'static str>,
    arm_model: Option<u64>,
    /// They are part of the identity, and differ between the dies of some AMD CPUs.
    cache_sizes: Option<Vec<String>>,
}

impl Kind {
    fn of(sysfs: &Path, cpu: usize) -> Self {
        let has_cpu = |unit: &&str| {
            let list =
                fs::read_to_string(sysfs.join(format!("bus/event_source/devices/{unit}/cpus")));
            list.is_ok_and(|list| parse_list(&list).contains(&cpu))
        };
        let main_id = fact(sysfs, cpu, "regs/identification/midr_el1");
        let main_id = main_id.and_then(|id| u64::from_str_radix(id.strip_prefix("0x")?, 16).ok());
        let sizes = (0..).map_while(|index| fact(sysfs, cpu, &format!("cache/index{index}/size")));
        Self {
            hybrid_unit: HYBRID_UNITS.into_iter().find(has_cpu),
            arm_model: main_id.map(|id| id & ARM_MODEL_MASK),
            cache_sizes: Some(Vec::from_iter(sizes)).filter(|sizes| !sizes.is_empty()),
        }
    }

    fn matches(&self, other: &Self) -> bool {
        agree(&self.hybrid_unit, &other.hybrid_unit)
            && agree(&self.arm_model, &other.arm_model)
            && agree(&self.cache_sizes, &other.cache_sizes)
    }
}

fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_none() || other.is_none() || one == other
}

fn fact(sysfs: &Path, cpu: usize, name: &str) -> Option<String> {
    let text = fs::read_to_string(sysfs.join(format!("devices/system/cpu/cpu{cpu}/{name}")));
    Some(text.ok()?.trim().to_owned())
}

/// Reads a list such as `0-3,8`.
fn parse_list(list: &str) -> Vec<usize> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let [first, last] = [first, last].map(|number| number.trim().parse::<usize>().ok());
        Some(first?..=last?.min(CpuSet::MAX_CPU))
    };
    list.split(',').filter_map(range).flatten().collect()
}

/// A made-up sysfs tree.
#[cfg(test)]
pub struct MadeUp(tempfile::TempDir);

#[cfg(test)]
impl MadeUp {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Gives each of the listed CPUs this file.
    pub fn with(self, cpus: &str, name: &str, text: &str) -> Self {
        let path = |cpu| format!("devices/system/cpu/cpu{cpu}/{name}");
        parse_list(cpus).into_iter().fold(self, |tree, cpu| tree.with_file(&path(cpu), text))
    }

    pub fn with_unit(self, unit: &str, cpus: &str) -> Self {
        self.with_file(&format!("bus/event_source/devices/{unit}/cpus"), cpus)
    }

    /// Each list is a physical core.
    pub fn with_cores(self, cores: &[&str]) -> Self {
        cores.iter().fold(self, |tree, list| tree.with(list, "topology/core_cpus_list", list))
    }

    pub fn cpus(&self, allowed: &str) -> Vec<Cpu> {
        describe(self.0.path(), parse_list(allowed))
    }

    fn with_file(self, path: &str, text: &str) -> Self {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named_kind(tree: MadeUp) -> Vec<usize> {
        tree.cpus("0-3").iter().filter(|cpu| cpu.is_named_kind).map(|cpu| cpu.number).collect()
    }

    #[test]
    fn kinds_of_core_differ_in_their_unit_their_model_or_their_caches() {
        let intel = MadeUp::new().with_unit("cpu_core", "0-1").with_unit("cpu_atom", "2");
        assert_eq!(named_kind(intel.with_unit("cpu_lowpower", "3")), [0, 1]);

        let id = "regs/identification/midr_el1";
        let arm = MadeUp::new().with("0", id, "0x00000000410fd811");
        let arm = arm.with("1-2", id, "0x00000000410fd801").with("3", id, "0x00000000411fd810");
        assert_eq!(named_kind(arm), [0, 3]);

        let amd = MadeUp::new().with("0-3", "cache/index0/size", "32K");
        let amd = amd.with("0,2", "cache/index1/size", "98304K");
        assert_eq!(named_kind(amd.with("1,3", "cache/index1/size", "32768K")), [0, 2]);
    }

    #[test]
    fn hidden_facts_tell_no_cpus_apart() {
        assert_eq!(named_kind(MadeUp::new().with("1-3", "cache/index0/size", "32K")), [0, 1, 2, 3]);
    }

    #[test]
    fn siblings_come_from_either_file_and_nonsense_means_none() {
        let tree = MadeUp::new().with_cores(&["0-1, 8"]);
        let tree = tree.with("2", "topology/thread_siblings_list", "2,10");
        let tree = tree.with("3", "topology/core_cpus_list", "x,7-");
        let threads = Vec::from_iter(tree.cpus("1-4").into_iter().map(|cpu| cpu.threads));
        assert_eq!(threads, [vec![0, 1, 8], vec![2, 10], vec![3], vec![4]]);
    }
}
