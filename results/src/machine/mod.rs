//! The identity of a machine: what decides a kernel's speed, and nothing that tells two nodes of
//! one model apart.

mod host;

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use tilewright_kernels::{Caches, Isa};
use xxhash_rust::xxh3::xxh3_64;

/// Words of a model's name that say nothing about it.
const FILLER: [&str; 8] = ["r", "tm", "cpu", "processor", "core", "cores", "th", "gen"];

/// A model of CPU.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Machine {
    /// The name that the vendor gives it.
    pub model: String,
    /// Its family and model numbers. Hypervisors give several generations one name.
    pub signature: String,
    /// Its vector features, by the names of Rust's `target_feature`.
    pub features: Vec<String>,
    /// Its data caches.
    pub caches: Caches,
}

impl Machine {
    /// The machine that this process runs on.
    pub fn host() -> Self {
        host::detect()
    }

    /// A short name such as `amd-epyc-7763-1f0c9a`, which ends in a hash of all the fields.
    pub fn name(&self) -> String {
        let Self { model, signature, features, caches: Caches { l1, l2, l3, .. } } = self;
        let identity = format!("{model}|{signature}|{}|{l1}|{l2}|{l3}", features.join(","));
        let hash = format!("{:06x}", xxh3_64(identity.as_bytes()) >> 40);
        let model = model.to_ascii_lowercase();
        let words = model.split(|c: char| !c.is_ascii_alphanumeric());
        let words = words.filter(|word| !word.is_empty() && !FILLER.contains(word)).take(4);
        let words = words.map(|word| &word[..word.len().min(16)]);
        words.chain([hash.as_str()]).collect::<Vec<_>>().join("-")
    }

    /// The features that the instruction set needs and this machine lacks.
    pub fn missing(&self, isa: Isa) -> Vec<&'static str> {
        let lacks = |needed: &&str| self.features.iter().all(|feature| feature != needed);
        isa.features().iter().copied().filter(lacks).collect()
    }

    /// The best instruction set that it can run.
    pub fn best_isa(&self) -> Option<Isa> {
        Isa::VARIANTS.iter().copied().rfind(|&isa| self.missing(isa).is_empty())
    }
}

#[cfg(test)]
impl Machine {
    /// An AVX2 machine that is never the host.
    pub(crate) fn example() -> Self {
        Self {
            model: "Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz".to_owned(),
            signature: "6-79".to_owned(),
            features: ["avx2", "fma", "f16c"].map(String::from).into(),
            caches: Caches::new(32 << 10, 256 << 10, 35 << 20),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_short_and_tell_caches_apart() {
        let machine = Machine::example();
        let mut other = machine.clone();
        other.caches.l3 = 0;
        assert!(machine.name().starts_with("intel-xeon-e5-2680-"), "{}", machine.name());
        assert_ne!(machine.name(), other.name());
    }
}
