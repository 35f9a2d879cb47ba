//! Generates matrix kernels: a [`Problem`] and a [`Config`] go in, machine code comes out.
//!
//! ```
//! use tilewright_kernels::{Isa, Problem, Target, default_config, generate};
//!
//! let problem: Problem = "128x768x768 f32 const_b bias+relu".parse()?;
//! let mut config = default_config(&problem, &Target::typical(Isa::Avx2));
//! config.prefetch_c = true;
//! let kernel = generate(&problem, &config, Isa::Avx2)?;
//! println!("{} bytes, with B as {:?}", kernel.code().len(), kernel.encodings().b);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The generator is a small compiler for GEMM. `plan` validates a config and makes every decision.
//! `lower` turns the plan into the IR of `ir`: a BLIS-style loop nest around a microkernel.
//! `regalloc` allocates its registers, and a back end in `isa` encodes it. `link` writes object
//! files, and `run` calls a kernel and checks it against a scalar reference.
//! `docs/architecture.md` has a glossary, and follows one product through these stages.

mod config;
mod core_model;
mod element;
mod encoding;
mod entry;
mod explain;
mod heuristics;
mod host;
mod ir;
mod isa;
mod kernel;
mod link;
mod lower;
mod operand;
mod plan;
mod problem;
mod regalloc;
mod run;
mod spelling;
mod target;

pub use config::{
    Border, Config, ConfigError, Dim, Hoist, Knob, KnobKind, LoopOrder, Misaligned, Nibbles,
    OuterOrder, Overrides, Packing, PartialConfig, Remainder, ResultSwizzle, ScalePlacement,
    Swizzle, TileOrder, Value, Variant,
};
pub use element::ElementType;
pub use encoding::{Encoding, EncodingError, TileSwizzle, Tiling};
pub use entry::Entry;
pub use explain::explain;
pub use heuristics::{complete_config, default_config};
pub use kernel::{
    Encodings, GENERATOR_VERSION, GroupEncodings, Kernel, TypedEncoding, canonical, generate,
    validate,
};
pub use link::ObjectError;
pub use plan::Illegal;
pub use problem::{
    Coefficient, Convolution, Epilogue, ImageLayout, Problem, ProblemError, Scale, Size, Sizes,
    Step,
};
pub use spelling::UnknownName;
pub use target::{Architecture, Caches, Isa, Target};

/// What only Tilewright's other crates use. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        entry::{ArgumentKind, Parameter},
        heuristics::{
            adapt_config, cut_for_threads, knob_values, likely_configs, recut_for_threads,
            worthwhile_parts,
        },
        host::{features as host_features, signature as host_signature},
        isa::FeatureCheck,
        link::{CpuModel, FleetTarget, Image, chooser, fleet_object_file, object_file},
        operand::{Dimension, Grouping, Ld, Operand, Role, Unfolding},
        problem::NumberFormats,
        run::{
            Alignment, Arena, Bandwidth, Blas, Calls, Conditions, LoadedKernel, Mismatch, Peak,
            Placement, Routine, RunError, TestValues, Testbed, TimedKernel,
        },
    };
}
