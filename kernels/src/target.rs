//! The machine that a kernel is made for: an instruction set, a core and cache sizes.
//!
//! An instruction set is a list of CPU features. Its name and its list never change, since stored
//! results refer to them.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::{
    core_model::{self, Core},
    host,
};

/// A family of instruction sets, which share an encoding and a calling convention.
/// As text, it is Rust's `target_arch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Architecture {
    /// 64-bit x86.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

/// An instruction set. Within an architecture, later ones are better.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Isa {
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX2 and the integer dot products of AVX-VNNI.
    // The others keep the numbers that they were released with.
    AvxVnni = 5,
    /// x86-64 with AVX-512.
    Avx512 = 1,
    /// x86-64 with AVX-512 and its integer dot products.
    Avx512Vnni,
    /// AArch64 with nothing beyond Armv8.0.
    Neon,
    /// AArch64 with the integer dot products of Armv8.2.
    NeonDotprod,
}

impl Ord for Isa {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |isa| <Self as VariantArray>::VARIANTS.iter().position(|it| it == isa);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Isa {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Isa {
    /// The family that it belongs to.
    pub fn architecture(self) -> Architecture {
        match self {
            Self::Avx2 | Self::AvxVnni | Self::Avx512 | Self::Avx512Vnni => Architecture::X86_64,
            Self::Neon | Self::NeonDotprod => Architecture::Aarch64,
        }
    }

    /// The CPU features that its kernels may use, by the names of Rust's `target_feature`.
    pub fn features(self) -> &'static [&'static str] {
        const X86: &[&str] =
            &["avx2", "fma", "f16c", "avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vnni"];
        match self {
            Self::Avx2 => &X86[..3],
            Self::AvxVnni => &["avx2", "fma", "f16c", "avxvnni"],
            Self::Avx512 => &X86[..7],
            Self::Avx512Vnni => X86,
            Self::Neon => &["neon"],
            Self::NeonDotprod => &["neon", "dotprod"],
        }
    }

    /// Counts the releases that added instruction sets, up to the one that added this. Queries
    /// work out from it what `host` meant when older results were stored.
    #[doc(hidden)]
    pub fn edition(self) -> u32 {
        match self {
            Self::Avx2 | Self::Avx512 | Self::Avx512Vnni | Self::Neon | Self::NeonDotprod => 1,
            Self::AvxVnni => 2,
        }
    }

    /// Whether every CPU that runs it also runs the other.
    #[doc(hidden)]
    pub fn includes(self, other: Self) -> bool {
        other.features().iter().all(|feature| self.features().contains(feature))
    }

    /// The features of [`Self::features`] that this CPU lacks.
    pub fn missing_on_host(self) -> Vec<&'static str> {
        let present = host::features();
        self.features().iter().copied().filter(|feature| !present.contains(feature)).collect()
    }

    /// The best instruction set that this CPU can run.
    pub fn best_on_host() -> Option<Self> {
        <Self as VariantArray>::VARIANTS
            .iter()
            .copied()
            .rfind(|isa| isa.missing_on_host().is_empty())
    }
}

/// The sizes of a core's data caches, in bytes. A level that does not exist has size 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Caches {
    /// The first level.
    pub l1: u64,
    /// The second level.
    pub l2: u64,
    /// The third level, which other cores share.
    pub l3: u64,
}

impl Caches {
    /// The sizes of the three levels.
    pub fn new(l1: u64, l2: u64, l3: u64) -> Self {
        Self { l1, l2, l3 }
    }
}

/// An instruction set, a core and cache sizes. The last two shape the default config and the space;
/// the code for a given config depends on the instruction set alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The instruction set.
    pub isa: Isa,
    /// The cache sizes.
    pub caches: Caches,
    /// Other work evicts the operands between two calls: a constant B, or without one all three.
    pub is_cold: bool,
    pub(crate) core: Core,
}

impl Target {
    /// A machine with these caches, which keep what a call leaves in them, and with the commonest
    /// core of its instruction set.
    pub fn new(isa: Isa, caches: Caches) -> Self {
        let core = match isa {
            Isa::Avx2 => core_model::SKYLAKE,
            Isa::AvxVnni => core_model::ALDER_LAKE,
            Isa::Avx512 | Isa::Avx512Vnni => core_model::SKYLAKE_SERVER,
            Isa::Neon | Isa::NeonDotprod => core_model::NEOVERSE_N1,
        };
        Self { isa, caches, is_cold: false, core }
    }

    /// The same on the core with this signature, if that is a known one.
    #[doc(hidden)]
    pub fn on_core(self, signature: &str) -> Self {
        let known = match self.isa.architecture() {
            Architecture::X86_64 => Core::of_x86(signature),
            Architecture::Aarch64 => Core::of_arm(signature),
        };
        Self { core: known.unwrap_or(self.core), ..self }
    }

    /// A machine of which only the instruction set is known. Its caches are those of a modest
    /// CPU with that set, since blocks that are too small cost less than ones that are too large.
    pub fn typical(isa: Isa) -> Self {
        let (l2, l3) = match isa {
            Isa::Avx2 => (512 << 10, 16 << 20),
            Isa::AvxVnni | Isa::Avx512 | Isa::Avx512Vnni => (1 << 20, 16 << 20),
            Isa::Neon => (512 << 10, 0),
            Isa::NeonDotprod => (512 << 10, 2 << 20),
        };
        Self::new(isa, Caches { l1: 32 << 10, l2, l3 })
    }
}
