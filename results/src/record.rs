//! What is recorded of a measurement.
//!
//! Records are generic over their config, which is a [`Config`] or its stored text. The text
//! outlives the knobs that it names.

use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};
use tilewright_kernels::{Config, ConfigError, Isa, Problem, generate};

use crate::Machine;

/// Where a kernel finds its operands when it is called.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum CacheMode {
    /// As the previous call left them.
    #[default]
    Hot,
    /// In memory, as the weights of a large model are.
    Cold,
}

/// Everything that changes which config is best.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// What is computed.
    pub problem: Problem,
    /// Where.
    pub machine: Machine,
    /// With which instructions.
    pub isa: Isa,
    /// On how many threads.
    pub threads: u32,
    /// With the operands in the caches or not.
    pub cache: CacheMode,
}

/// How a trial ended.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// The result was right, and the kernel was timed.
    Ok,
    /// The generator gave no code for the config.
    NotGenerated,
    /// The result differed from the reference.
    Wrong,
    /// The kernel killed its process.
    Crashed,
    /// The kernel did not return in time.
    TimedOut,
    /// The time was zero, or far beyond the machine's peak.
    ImplausibleTime,
}

/// The time of a kernel, beside that of a reference kernel. A machine's speed drifts, so only
/// ratios to one reference can be compared across runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// For one whole call.
    pub seconds: f64,
    /// How many timings that summarises.
    pub samples: u32,
    /// This kernel's time over the reference kernel's. Lower is faster.
    pub ratio: f64,
    /// The hash of the reference kernel's code.
    pub reference_hash: u64,
}

/// One attempt at one config.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial<C = Config> {
    /// What was tried.
    pub config: C,
    /// The hash of its code; 0 if there was none.
    pub code_hash: u64,
    /// The version of the generator.
    pub generator: u32,
    /// How it ended.
    pub status: Status,
    /// What went wrong, for people. The first 200 bytes are kept.
    pub detail: String,
    /// Its time, if it got that far.
    pub timing: Option<Timing>,
}

/// The best config so far for a [`Key`].
#[derive(Clone, Debug, PartialEq)]
pub struct Winner<C = Config> {
    /// The config, whose result was checked.
    pub config: C,
    /// The hash of its code.
    pub code_hash: u64,
    /// The version of the generator.
    pub generator: u32,
    /// Its time.
    pub timing: Timing,
    /// The lower and upper bounds of its seconds. A provisional winner, which has not been
    /// through a final race, has none.
    pub interval: Option<(f64, f64)>,
    /// The time of the default config, measured beside it.
    pub default_seconds: Option<f64>,
    /// The most operations a second that the machine reached, on as many threads.
    pub peak_flops: Option<f64>,
    /// The least time in which the machine merely read as many bytes as the operands have.
    pub read_seconds: Option<f64>,
}

impl<C> Winner<C> {
    /// The time that the slower of computing and reading would take alone.
    pub fn limit_seconds(&self, problem: &Problem) -> Option<f64> {
        let computing = problem.largest_sizes().flops() / self.peak_flops?;
        Some(computing.max(self.read_seconds.unwrap_or(0.0)))
    }

    /// Whether reading sets that limit.
    pub fn is_bound_by_memory(&self, problem: &Problem) -> Option<bool> {
        Some(self.read_seconds == Some(self.limit_seconds(problem)?))
    }
}

impl Trial<String> {
    /// Whether this version gives the config other code than the trial had, or none.
    pub fn is_stale(&self, key: &Key) -> bool {
        let Ok(config) = self.config.parse() else { return true };
        generate(&key.problem, &config, key.isa).map_or(0, |kernel| kernel.hash()) != self.code_hash
    }

    /// The trial with its config read, unless this version lacks one of its knobs or values.
    pub fn parsed(self) -> Result<Trial, ConfigError> {
        let Self { config, code_hash, generator, status, detail, timing } = self;
        Ok(Trial { config: config.parse()?, code_hash, generator, status, detail, timing })
    }
}

impl Winner<String> {
    /// Whether this version fails to generate the code that was measured.
    pub fn is_stale(&self, key: &Key) -> bool {
        let kernel =
            self.config.parse().ok().and_then(|c| generate(&key.problem, &c, key.isa).ok());
        kernel.is_none_or(|kernel| kernel.hash() != self.code_hash)
    }

    /// The winner with its config read, unless this version lacks one of its knobs or values.
    pub fn parsed(self) -> Result<Winner, ConfigError> {
        Ok(Winner {
            config: self.config.parse()?,
            code_hash: self.code_hash,
            generator: self.generator,
            timing: self.timing,
            interval: self.interval,
            default_seconds: self.default_seconds,
            peak_flops: self.peak_flops,
            read_seconds: self.read_seconds,
        })
    }
}
