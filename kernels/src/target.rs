//! The machine that a kernel is made for.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

/// An instruction set. Within an architecture, later ones are better.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Isa {
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX-512.
    Avx512,
    /// x86-64 with AVX-512 and its integer dot products.
    Avx512Vnni,
}

impl Isa {
    /// The CPU features that its kernels may use, by the names of Rust's `target_feature`.
    pub fn features(self) -> &'static [&'static str] {
        const X86: &[&str] =
            &["avx2", "fma", "f16c", "avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni"];
        match self {
            Self::Avx2 => &X86[..3],
            Self::Avx512 => &X86[..7],
            Self::Avx512Vnni => X86,
        }
    }

    /// The features of [`Self::features`] that this CPU lacks.
    pub fn missing_on_host(self) -> Vec<&'static str> {
        self.features().iter().copied().filter(|feature| !host_has(feature)).collect()
    }

    /// The best instruction set that this CPU can run.
    pub fn best_on_host() -> Option<Self> {
        <Self as VariantArray>::VARIANTS
            .iter()
            .copied()
            .rfind(|isa| isa.missing_on_host().is_empty())
    }
}

fn host_has(feature: &str) -> bool {
    match feature {
        "avx2" => is_x86_feature_detected!("avx2"),
        "fma" => is_x86_feature_detected!("fma"),
        "avx512f" => is_x86_feature_detected!("avx512f"),
        "avx512vl" => is_x86_feature_detected!("avx512vl"),
        "avx512bw" => is_x86_feature_detected!("avx512bw"),
        "avx512dq" => is_x86_feature_detected!("avx512dq"),
        "avx512vnni" => is_x86_feature_detected!("avx512vnni"),
        "f16c" => is_x86_feature_detected!("f16c"),
        _ => false,
    }
}

/// The sizes of a core's data caches, in bytes. A level that does not exist has size 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Caches {
    /// The first level.
    pub l1: u64,
    /// The second level.
    pub l2: u64,
    /// The third level, which other cores share.
    pub l3: u64,
}

/// An instruction set and cache sizes. The caches shape the default config and the space;
/// the code for a given config depends on the instruction set alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The instruction set.
    pub isa: Isa,
    /// The cache sizes.
    pub caches: Caches,
}

impl Target {
    /// A machine of which only the instruction set is known. Its caches are those of a modest
    /// CPU with that set, since blocks that are too small cost less than ones that are too large.
    pub fn typical(isa: Isa) -> Self {
        let l2 = match isa {
            Isa::Avx2 => 512 << 10,
            Isa::Avx512 | Isa::Avx512Vnni => 1 << 20,
        };
        Self { isa, caches: Caches { l1: 32 << 10, l2, l3: 16 << 20 } }
    }
}
