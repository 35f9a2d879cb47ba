//! Generates matrix kernels: a [`Problem`] and a [`Config`] go in, machine code comes out.
//!
//! The generator is a small compiler. `plan` validates a config and decides everything, `lower`
//! turns the plan into the IR of `ir`, `regalloc` places its values, and a folder of `isa`
//! encodes it. [`run`] calls the result and checks it against a scalar reference.

mod config;
mod dispatch;
mod element;
mod elf;
mod encoding;
mod entry;
mod explain;
mod heuristics;
pub mod host;
mod image;
mod ir;
mod isa;
mod kernel;
mod lower;
mod passed;
mod plan;
mod problem;
mod regalloc;
pub mod run;
mod spelling;
mod target;

pub use config::{
    Config, ConfigError, Dim, Hoist, Knob, KnobKind, LoopOrder, OuterOrder, Overrides, Packing,
    PartialConfig, Remainder, ResultSwizzle, Swizzle, TileOrder, Value, Variant,
};
pub use dispatch::{Candidate, CpuModel, chooser};
pub use element::ElementType;
pub use elf::{ObjectError, fleet_object_file, object_file};
pub use encoding::{Encoding, EncodingError, TileSwizzle, Tiling};
pub use entry::{Entry, Parameter};
pub use explain::explain;
pub use heuristics::{
    adapt_config, complete_config, cut_for_threads, default_config, knob_values, likely_configs,
};
pub use image::Image;
pub use kernel::{
    Encodings, GENERATOR_VERSION, Kernel, TypedEncoding, canonical, generate, validate,
};
pub use passed::{Array, Passed};
pub use plan::Illegal;
pub use problem::{Epilogue, Problem, ProblemError, Scale, Size, Sizes, Step};
use problem::{Spread, StepOperand};
pub use spelling::UnknownName;
pub use target::{Architecture, Caches, Isa, Target};
