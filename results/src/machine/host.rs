//! Asks the CPU and the operating system what this machine is.

use std::fs;

use strum::VariantArray;
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use tilewright_kernels::{
    Caches, Isa, Target,
    internal::{host_features, host_signature},
};

use super::Machine;

/// The first core stands for all, so that a CPU with two kinds of core has one identity.
const CACHE_FOLDER: &str = "/sys/devices/system/cpu/cpu0/cache";

pub(super) fn detect() -> Machine {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    // The caches are part of the name, so an instruction set of a later edition must not count.
    let is_usable = |isa: &&Isa| isa.edition() == 1 && isa.missing_on_host().is_empty();
    let typical = Target::typical(*Isa::VARIANTS.iter().rfind(is_usable).unwrap_or(&Isa::Avx2));
    Machine {
        model: system.cpus().first().map_or("", |cpu| cpu.brand().trim()).to_owned(),
        signature: host_signature(),
        features: host_features().into_iter().map(String::from).collect(),
        caches: caches().unwrap_or(typical.caches),
    }
}

/// The sizes of the data caches. `None` if a sandbox hides them or the firmware reports none.
fn caches() -> Option<Caches> {
    let read = |index: u32, fact: &str| {
        let text = fs::read_to_string(format!("{CACHE_FOLDER}/index{index}/{fact}")).ok()?;
        Some(text.trim().to_owned())
    };
    let size = |level: &str| {
        let mut levels = (0..).map_while(|index| Some((index, read(index, "level")?)));
        let (index, _) = levels.find(|(index, found)| {
            found == level && read(*index, "type").is_some_and(|kind| kind != "Instruction")
        })?;
        Some(read(index, "size")?.strip_suffix('K')?.parse::<u64>().ok()? << 10)
    };
    Some(Caches::new(size("1")?, size("2").unwrap_or(0), size("3").unwrap_or(0)))
}
