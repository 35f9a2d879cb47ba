//! Which config a build should use for a problem, and why.

use serde::{Serialize, Serializer};
use strum::Display;
use tilewright_kernels::{
    Config, Illegal, Isa, Kernel, PartialConfig, Problem, Target, complete_config, default_config,
    generate, internal::cut_for_threads,
};
use tilewright_spaces::workload::Item;

use crate::{CacheMode, Machine, Platform, library::LibraryVerdict};

/// Where and how kernels will be called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// The machine and instruction set.
    pub platform: Platform,
    /// On how many threads.
    pub threads: u32,
    /// With the operands in the caches or not.
    pub cache: CacheMode,
}

/// Where the config of an answer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Source {
    /// It won for this very problem, machine, instruction set, thread count and cache mode.
    Exact,
    /// It comes from the winner of a similar problem, or of other conditions.
    Nearest,
    /// The generator chose it without measuring.
    Default,
    /// The caller chose it.
    Given,
}

/// What a config won for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// The problem that was tuned.
    pub problem: Problem,
    /// The short name of the machine that measured it.
    pub machine: String,
    /// On how many threads.
    pub threads: u32,
    /// With the operands in the caches or not.
    pub cache: CacheMode,
}

/// A config for a problem, with its code.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// What the kernel computes.
    pub problem: Problem,
    /// The short name of the machine that was asked about, if any.
    pub machine: Option<String>,
    /// The kernel's instruction set.
    pub isa: Isa,
    /// The threads that were asked about.
    pub threads: u32,
    /// The cache mode that was asked about.
    pub cache: CacheMode,
    /// Where the config comes from.
    pub source: Source,
    /// What it won for, if it is exact or nearest.
    pub origin: Option<Origin>,
    /// There is a winner, but this version no longer generates the code that was measured.
    pub stale: bool,
    /// The config.
    pub config: Config,
    /// The time of one whole call, if this code was measured.
    pub seconds: Option<f64>,
    /// Where this code beat a BLAS library, if it raced one.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<LibraryVerdict>,
    /// The code. JSON gives only its encodings, the packed layouts of its operands.
    #[serde(rename = "encodings", serialize_with = "encodings")]
    pub kernel: Kernel,
}

fn encodings<S: Serializer>(kernel: &Kernel, serializer: S) -> Result<S::Ok, S::Error> {
    kernel.encodings().serialize(serializer)
}

/// An answer under the name that a workload gives its problem.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NamedAnswer {
    /// A C identifier.
    pub name: String,
    /// The name as the user wrote it.
    pub label: String,
    /// The answer.
    #[serde(flatten)]
    pub answer: Answer,
}

impl Answer {
    /// Whether the problem has yet to be tuned, or tuned again, for what was asked about.
    pub fn is_miss(&self) -> bool {
        self.stale || matches!(self.source, Source::Nearest | Source::Default)
    }

    /// Whether a BLAS library that it raced keeps the calls of every size.
    #[doc(hidden)]
    pub fn has_lost_to_library(&self) -> bool {
        self.library.as_ref().is_some_and(|verdict| !verdict.faster)
    }

    /// The answer under the item's name.
    pub fn named(self, item: &Item) -> NamedAnswer {
        NamedAnswer { name: item.name.clone(), label: item.label.clone(), answer: self }
    }
}

impl Query {
    /// For one thread, with hot caches.
    pub fn new(platform: Platform) -> Self {
        Self { platform, threads: 1, cache: CacheMode::Hot }
    }

    /// The answer with these knobs, and defaults for the others. Unless they name parts, it is cut
    /// for the threads as the default config is.
    pub fn answer_with(&self, problem: &Problem, knobs: &PartialConfig) -> Result<Answer, Illegal> {
        let (config, isa) =
            (complete_config(problem, &self.target(), knobs)?, self.platform.target.isa);
        let threads =
            if knobs.knobs.0.keys().any(|knob| knob.is_parts()) { 1 } else { self.threads };
        self.generated(problem, cut_for_threads(problem, &config, isa, threads), isa, Source::Given)
    }

    fn target(&self) -> Target {
        self.cache.apply_to(self.platform.target)
    }

    /// The target for a winner of this instruction set, which may be an earlier one than the
    /// platform's.
    pub(crate) fn target_with(&self, isa: Isa) -> Target {
        let mut target = self.target();
        target.isa = isa;
        target
    }

    pub(crate) fn default_answer(&self, problem: &Problem) -> Result<Answer, Illegal> {
        let target = &self.target();
        let config =
            cut_for_threads(problem, &default_config(problem, target), target.isa, self.threads);
        self.generated(problem, config, target.isa, Source::Default)
    }

    pub(crate) fn generated(
        &self,
        problem: &Problem,
        config: Config,
        isa: Isa,
        source: Source,
    ) -> Result<Answer, Illegal> {
        Ok(Answer {
            kernel: generate(problem, &config, isa)?,
            problem: problem.clone(),
            machine: self.platform.machine.as_ref().map(Machine::name),
            isa,
            threads: self.threads,
            cache: self.cache,
            source,
            origin: None,
            stale: false,
            config,
            seconds: None,
            library: None,
        })
    }
}
