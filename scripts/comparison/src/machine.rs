//! What this machine is, and which of its CPUs a race uses.

use std::{collections::HashSet, fs};

use anyhow::{Context, Result, bail, ensure};

/// The widest vectors that have a multiply-add.
#[derive(Clone, Copy)]
pub enum Vectors {
    Avx2,
    Avx512,
}

impl Vectors {
    pub fn detect() -> Result<Self> {
        if is_x86_feature_detected!("avx512f") {
            Ok(Self::Avx512)
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            Ok(Self::Avx2)
        } else {
            bail!("the comparison needs AVX2 or AVX-512")
        }
    }
}

/// A virtual machine's model name may not tell the generation, but the numbers do.
pub fn describe() -> Result<String> {
    let text = fs::read_to_string("/proc/cpuinfo").context("/proc/cpuinfo")?;
    let [name, family, model] = ["model name", "cpu family", "model"].map(|wanted| {
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == wanted).map_or("unknown", |(_, value)| value.trim())
    });
    let vectors = match Vectors::detect()? {
        Vectors::Avx2 => "AVX2",
        Vectors::Avx512 if is_x86_feature_detected!("avx512vnni") => "AVX-512 with VNNI",
        Vectors::Avx512 => "AVX-512",
    };
    Ok(format!("{name} (family {family}, model {model}, {vectors})"))
}

/// The size of the largest cache of any CPU.
pub fn last_cache_bytes() -> Result<usize> {
    let cpus = fs::read_dir("/sys/devices/system/cpu")?.flatten();
    let caches = cpus.filter_map(|cpu| fs::read_dir(cpu.path().join("cache")).ok()).flatten();
    let sizes = caches.flatten().filter_map(|cache| {
        let text = fs::read_to_string(cache.path().join("size")).ok()?;
        text.trim().strip_suffix('K')?.parse::<usize>().ok()
    });
    Ok(sizes.max().context("the sizes of the caches are unknown")? << 10)
}

/// A CPU for each thread. The last come first, since the first serve more interrupts, and two
/// share a core only once every core is taken.
pub fn cpus(threads: usize) -> Result<Vec<usize>> {
    let allowed = core_affinity::get_core_ids().context("the allowed CPUs are unknown")?;
    let count = allowed.len();
    ensure!(threads <= count, "THREADS is {threads}, but this process may use {count} CPUs");
    let mut cores = HashSet::new();
    let (first, siblings): (Vec<usize>, Vec<usize>) =
        allowed.iter().rev().map(|cpu| cpu.id).partition(|&cpu| cores.insert(core_of(cpu)));
    Ok(first.into_iter().chain(siblings).take(threads).collect())
}

fn core_of(cpu: usize) -> String {
    let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
    fs::read_to_string(path).unwrap_or_else(|_| cpu.to_string())
}
