//! The identity of a machine: what decides a kernel's speed, and nothing that tells two nodes of
//! one model apart.
//!
//! Stored results belong to a machine's name, so no release may change that name. A feature that a
//! later release learns to detect is therefore listed in [`Machine::features`], but is no part of
//! the identity.

mod host;

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use tilewright_kernels::{Caches, Isa, Target};
use xxhash_rust::xxh3::xxh3_64;

/// Words of a model's name that say nothing about it.
const FILLER: [&str; 8] = ["r", "tm", "cpu", "processor", "core", "cores", "th", "gen"];

/// The features that tell machines apart. This list never changes.
const IDENTIFYING_FEATURES: [&str; 17] = [
    "avx2",
    "fma",
    "f16c",
    "avxvnni",
    "avx512f",
    "avx512vl",
    "avx512bw",
    "avx512dq",
    "avx512vnni",
    "avx512bf16",
    "neon",
    "dotprod",
    "fp16",
    "bf16",
    "i8mm",
    "sve",
    "sve2",
];

/// A model of CPU. Two are equal if they have the same [name](Self::name).
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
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

    /// A short name such as `amd-epyc-7763-1f0c9a`, which ends in a hash of the fields. Features
    /// that the first release did not know have no part in it.
    pub fn name(&self) -> String {
        let (model, signature, features, Caches { l1, l2, l3, .. }) = self.identity();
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
        self.runnable().next_back()
    }

    /// What default configs are made for, with this instruction set.
    pub(crate) fn target(&self, isa: Isa) -> Target {
        Target::new(isa, self.caches).on_core(&self.signature)
    }

    /// The instruction sets that it can run, the best last.
    pub(crate) fn runnable(&self) -> impl DoubleEndedIterator<Item = Isa> {
        Isa::VARIANTS.iter().copied().filter(|&isa| self.missing(isa).is_empty())
    }

    fn identity(&self) -> (&str, &str, Vec<&str>, Caches) {
        let is_present = |name: &&str| self.features.iter().any(|feature| feature == name);
        let features = IDENTIFYING_FEATURES.into_iter().filter(is_present).collect();
        (&self.model, &self.signature, features, self.caches)
    }
}

impl PartialEq for Machine {
    fn eq(&self, other: &Self) -> bool {
        // Equal lists of features are the usual case, and are quicker to compare.
        (&self.model, &self.signature, self.caches)
            == (&other.model, &other.signature, other.caches)
            && (self.features == other.features || self.identity() == other.identity())
    }
}

impl Hash for Machine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.model, &self.signature, self.caches).hash(state);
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

    #[test]
    fn a_feature_that_is_learnt_later_leaves_the_name_alone() {
        let first_release = r#"{"model":"AMD EPYC","signature":"25-17","features":["avx2","fma",
            "f16c","avx512f","avx512vl","avx512bw","avx512dq","avx512vnni","avx512bf16"],
            "caches":{"l1":32768,"l2":1048576,"l3":33554432}}"#;
        let old: Machine = serde_json::from_str(first_release).unwrap();
        let (mut upgraded, mut masked) = (old.clone(), old.clone());
        upgraded.features.insert(3, "amx-tile".into());
        masked.features.pop();
        assert_eq!([old.name(), upgraded.name()], ["amd-epyc-ca3230"; 2]);
        assert!(old == upgraded && old != masked && old.name() != masked.name());
    }
}
