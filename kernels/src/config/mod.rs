//! How a kernel computes its problem: one value for each knob.
//!
//! A config is plain data, and any combination can be written down. Whether it suits a problem is
//! for `plan` to say. A knob's neutral value must give the code that configs had before the knob
//! existed, since stored configs do not name it.

mod choices;
mod json;
mod knob;

use serde::{Deserialize, Serialize};

use self::knob::{Field, KnobType};
pub use self::{
    choices::{
        Border, Dim, Hoist, LoopOrder, Misaligned, Nibbles, OuterOrder, Packing, Remainder,
        ResultSwizzle, ScalePlacement, Swizzle, TileOrder,
    },
    json::{Overrides, PartialConfig},
    knob::{KnobKind, Value},
};
use crate::UnknownName;

/// Declares each knob once: as a field with its neutral value, and as a [`Knob`].
macro_rules! knobs {
    ($(#[doc = $summary:literal] $knob:ident $name:ident: $type:ty = $neutral:expr,)*) => {
        /// One value for each knob.
        ///
        /// [`Config::default`] has the neutral values, which a stored config takes for knobs that
        /// it does not name. A good config for a problem is another matter: see
        /// [`default_config`](crate::default_config).
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub struct Config {
            $(#[doc = $summary] pub $name: $type,)*
            /// Other configs for the small sizes of a dynamic dimension, by rising `up_to`.
            pub variants: Vec<Variant>,
        }

        impl Default for Config {
            fn default() -> Self {
                Self { $($name: $neutral,)* variants: Vec::new() }
            }
        }

        /// One field of [`Config`]. Knobs sort in the order of its fields.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Knob { $(#[doc = $summary] $knob,)* }

        /// The knob of exactly this name. A report looks up millions, so this is a `match`.
        fn knob_named(name: &str) -> Option<Knob> {
            match name {
                $(stringify!($name) => Some(Knob::$knob),)*
                _ => None,
            }
        }

        const KNOBS: &[Field] = &[$(Field {
            knob: Knob::$knob,
            name: stringify!($name),
            kind: <$type>::KIND,
            get: |config| config.$name.into(),
            set: |config, value| <$type>::from_value(value).map(|value| config.$name = value),
        },)*];
    };
}

knobs! {
    /// Rows of C in a register tile.
    TileM tile_m: u32 = 1,
    /// Columns of C in a register tile.
    TileN tile_n: u32 = 1,
    /// Depth of a tile of A and B, a power of two.
    TileK tile_k: u32 = 1,
    /// Most rows in a cache block; 0 for all.
    BlockM block_m: u32 = 0,
    /// Most columns in a cache block; 0 for all.
    BlockN block_n: u32 = 0,
    /// Depth of a cache block; 0 for all.
    BlockK block_k: u32 = 0,
    /// Order of the loops over cache blocks.
    LoopOrder loop_order: LoopOrder = LoopOrder::Mnk,
    /// Order of the loops over the tiles of a block.
    TileOrder tile_order: TileOrder = TileOrder::Mn,
    /// Dimension along the lanes of a vector.
    Vectorize vectorize: Dim = Dim::N,
    /// Tiles along K in one trip of the inner loop.
    UnrollK unroll_k: u32 = 1,
    /// Sets of accumulators that take turns along K.
    Accumulators accumulators: u32 = 1,
    /// How much of A is packed at a time.
    PackA pack_a: Packing = Packing::None,
    /// How much of B is packed at a time.
    PackB pack_b: Packing = Packing::None,
    /// Whether tiles of C go to scratch, and are unpacked block by block.
    PackC pack_c: bool = false,
    /// Order of the tiles of a packed A.
    OuterA outer_a: OuterOrder = OuterOrder::KInner,
    /// Order of the tiles of a packed B.
    OuterB outer_b: OuterOrder = OuterOrder::KInner,
    /// Width of a panel of packed B, which divides tile_n; 0 for tile_n.
    PanelN panel_n: u32 = 0,
    /// Swizzle of the tiles of a packed A.
    SwizzleA swizzle_a: Swizzle = Swizzle::None,
    /// Swizzle of the tiles of a packed B.
    SwizzleB swizzle_b: Swizzle = Swizzle::None,
    /// Swizzle of the tiles of a packed C.
    SwizzleC swizzle_c: ResultSwizzle = ResultSwizzle::None,
    /// What becomes of the last rows.
    RemainderM remainder_m: Remainder = Remainder::Peel,
    /// What becomes of the last columns.
    RemainderN remainder_n: Remainder = Remainder::Peel,
    /// What becomes of the end of K.
    RemainderK remainder_k: Remainder = Remainder::Peel,
    /// Whether only the current slice of an unpacked operand is padded, not all of it.
    FusePad fuse_pad: bool = false,
    /// How much of a constant B's widening and scaling runs ahead, with the packing.
    Hoist hoist: Hoist = Hoist::Layout,
    /// How far ahead along K to prefetch A, in elements; 0 for not at all.
    PrefetchA prefetch_a: u32 = 0,
    /// How far ahead along K to prefetch B, in elements; 0 for not at all.
    PrefetchB prefetch_b: u32 = 0,
    /// Whether a tile prefetches its part of C before it starts.
    PrefetchC prefetch_c: bool = false,
    /// How many panels ahead the tiles prefetch; 0 for not at all.
    PrefetchNext prefetch_next: u32 = 0,
    /// Parts along the batch.
    PartsBatch parts_batch: u32 = 1,
    /// Parts along M.
    PartsM parts_m: u32 = 1,
    /// Parts along N.
    PartsN parts_n: u32 = 1,
    /// Most bits in a vector; 0 for the widest that the instruction set has.
    VectorBits vector_bits: u32 = 0,
    /// What a call does if its operands are not aligned to a vector.
    Misaligned misaligned: Misaligned = Misaligned::Ignore,
    /// Whether the rows are dealt to the tiles in turn, so that those of one tile lie far apart.
    CyclicM cyclic_m: bool = false,
    /// Whether the columns are dealt to the tiles in turn.
    CyclicN cyclic_n: bool = false,
    /// Whether the few rows or columns beyond the last whole vector are vectorised along K.
    DotFringe dot_fringe: bool = false,
    /// Whether bytes are multiplied as such, also where A must be rounded or offset for that.
    ByteProducts byte_products: bool = false,
    /// Whether sums of two byte products are added up in two halves of 16 bits, not widened each.
    SplitSums split_sums: bool = false,
    /// Which two weights of 4 bits share a byte of the packed B.
    Nibbles nibbles: Nibbles = Nibbles::K,
    /// Where the packed B has the scales and zero points of its groups.
    GroupScales group_scales: ScalePlacement = ScalePlacement::Apart,
    /// What a convolution does where its windows reach into the padding.
    Border border: Border = Border::Peel,
    /// Whether a 3x3 convolution uses Winograd's algorithm, which rounds differently.
    Winograd winograd: bool = false,
}

impl Config {
    /// The width of a panel of B: `panel_n`, or `tile_n` if that is 0.
    #[doc(hidden)]
    pub fn panel_width(&self) -> u32 {
        if self.panel_n > 0 { self.panel_n } else { self.tile_n }
    }

    /// The values of [`Knob::WEIGHT_LAYOUT`] with which any other tile packs B as this config does.
    #[doc(hidden)]
    pub fn weight_layout(&self) -> [Value; 9] {
        let value = |knob: Knob| match knob {
            Knob::PanelN => self.panel_width().into(),
            _ => knob.get(self),
        };
        Knob::WEIGHT_LAYOUT.map(value)
    }

    /// The same knobs, for all sizes.
    pub fn without_variants(&self) -> Self {
        Self { variants: Vec::new(), ..self.clone() }
    }
}

/// What a kernel does differently when its dynamic size is small.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Variant {
    /// The largest size that takes this variant.
    pub up_to: u64,
    /// The knobs that differ from the config's.
    pub overrides: Overrides,
}

impl Variant {
    /// The variant with these knobs, for the sizes up to this one.
    pub fn new(up_to: u64, overrides: Overrides) -> Self {
        Self { up_to, overrides }
    }
}

/// Why a text is not a config.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum ConfigError {
    #[error("a config is a JSON object of knobs and their values: {0}")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error("{knob} takes a whole number, not {found:?}")]
    NotANumber { knob: Knob, found: String },
}
