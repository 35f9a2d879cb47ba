//! Generates matrix kernels: a [`Problem`] and a [`Config`] go in, machine code comes out.

mod config;
mod element;
mod encoding;
mod problem;
mod spelling;
mod target;

pub use config::{
    Config, ConfigError, Dim, Hoist, Knob, KnobKind, LoopOrder, OuterOrder, Overrides, Packing,
    PartialConfig, Remainder, ResultSwizzle, Swizzle, TileOrder, Value, Variant,
};
pub use element::ElementType;
pub use encoding::{Encoding, EncodingError, TileSwizzle, Tiling};
pub use problem::{Epilogue, Problem, ProblemError, Scale, Size, Sizes, Step};
pub use spelling::UnknownName;
pub use target::{Caches, Isa, Target};
