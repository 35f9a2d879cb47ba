//! Asks the CPU and the operating system what this machine is.

use std::{arch::x86_64::__cpuid, fs};

use sysinfo::{CpuRefreshKind, RefreshKind, System};
use tilewright_kernels::{Caches, Isa, Target};

use super::Machine;

/// The first core stands for all, so that a CPU with two kinds of core has one identity.
const CACHE_FOLDER: &str = "/sys/devices/system/cpu/cpu0/cache";

pub(super) fn detect() -> Machine {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    Machine {
        model: system.cpus().first().map_or("", |cpu| cpu.brand().trim()).to_owned(),
        signature: signature(),
        features: features(),
        caches: caches().unwrap_or(Target::typical(Isa::Avx2).caches),
    }
}

/// Family and model, without the stepping, which differs within one delivery of nodes.
fn signature() -> String {
    let version = __cpuid(1).eax;
    let field = |shift: u32, bits: u32| (version >> shift) & ((1 << bits) - 1);
    format!("{}-{}", field(8, 4) + field(20, 8), field(16, 4) << 4 | field(4, 4))
}

/// The list is part of every machine's identity, so it does not follow the generator's needs.
fn features() -> Vec<String> {
    macro_rules! detected {
        ($($name:tt),*) => { [$(is_x86_feature_detected!($name).then(|| $name.to_owned())),*] };
    }
    let narrow = detected!("avx2", "fma", "f16c", "avxvnni");
    let wide = detected!("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni", "avx512bf16");
    narrow.into_iter().chain(wide).flatten().collect()
}

/// `None` in a sandbox that hides them.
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
    Some(Caches { l1: size("1")?, l2: size("2").unwrap_or(0), l3: size("3").unwrap_or(0) })
}
