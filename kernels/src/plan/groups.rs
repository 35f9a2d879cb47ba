//! Plans the products of weights that are quantised in groups along K.
//!
//! The loop nest is the usual one, vectorised along N, and a tile along K is one group. The
//! microkernel sums the products of *levels*, the stored integers, over a *span* of the group. It
//! then *folds* those partial sums into its `f32` totals:
//!
//! ```text
//! total += (Σ a level - zero point · Σ a) · scale of B · scale of A
//! ```
//!
//! Without `byte_products`, A has no scale, and the zero point is subtracted from each level.
//!
//! In the packed B, each 32-bit *word* holds several values of K, and adjacent words belong to
//! adjacent columns. So a vector of words gives the weights of a K step by a shift and a mask. Words
//! are decoded by each tile, once for each panel (`pack_b`), or ahead of the call (`hoist`).

use super::{
    HoistPlan, Illegal, LaneLayout, Side,
    illegal::require,
    mac::{self, Arithmetic, ROUNDED_LIMIT},
};
use crate::{
    Config, Dim,
    ElementType::{self, F32, I8, I16, U4, U8},
    Encoding, Hoist, Isa, Knob, Nibbles, OuterOrder, Packing, Problem, Remainder, ScalePlacement,
    TileSwizzle,
};

/// The size of a word of packed weights, which is that of a lane.
pub(crate) const WORD_BITS: u32 = 32;

/// The values of K in the longest stretch of straight-line code.
const CHUNK: u32 = 32;

/// The longest span whose products of a nibble and a rounded A cannot overflow, if each column has
/// two sums of 16 bits. It is a power of two.
const SHORT_SPAN: u32 = 1 << (2 * i16::MAX as u32 / (15 * ROUNDED_LIMIT)).ilog2();

/// The knobs that the layout of words leaves no choice in.
pub(crate) const FIXED_KNOBS: [Knob; 9] = [
    Knob::TileK,
    Knob::Vectorize,
    Knob::Accumulators,
    Knob::SwizzleA,
    Knob::SwizzleB,
    Knob::RemainderK,
    Knob::FusePad,
    Knob::Misaligned,
    Knob::DotFringe,
];

/// How the microkernel gets from the packed B to its factors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupPlan {
    /// The values of K in a group.
    pub size: u32,
    /// The values of K between two folds. A rounded A has a scale for each span.
    pub span: u32,
    /// The values of K in a trip of the innermost loop.
    pub chunk: u32,
    /// The type of the packed weights: levels, or `f32` that need no scales.
    pub stored: ElementType,
    /// The type in which they enter the multiply-add.
    pub input: ElementType,
    /// Partial sums stay in 16 bits until the fold.
    pub has_short_sums: bool,
    /// What is added to signed levels to make them unsigned.
    pub offset: u32,
    /// The factor by which a decoded level is too large. It is 256 for bytes that are decoded into
    /// the upper half of an `i16`, and the scales of A make up for it.
    pub gain: u32,
    /// Each panel is decoded into scratch, for all the tiles that read it.
    pub decodes_panels: bool,
    /// The values of K that a multiply-add of bytes takes, which decides their order in a word.
    depth: u32,
}

/// Gives the knobs that have no choice in this problem their one value.
pub(super) fn settle(problem: &Problem, config: &mut Config) {
    let is_dequantized = problem.b_group.is_some() && config.hoist == Hoist::All;
    config.byte_products &= !is_dequantized;
    if problem.b_dtype != U4 || config.hoist != Hoist::Layout {
        config.nibbles = Nibbles::K;
    }
    if problem.b_group.is_none() || is_dequantized {
        config.group_scales = ScalePlacement::Apart;
    }
    let Some(size) = problem.b_group else { return };
    let neutral = Config::default();
    FIXED_KNOBS.iter().for_each(|knob| knob.copy(&neutral, config));
    (config.vectorize, config.tile_k, config.remainder_k) = (Dim::N, size, Remainder::Pad);
    if config.byte_products && config.pack_a == Packing::None {
        config.pack_a = Packing::Whole;
    }
    if config.byte_products && config.remainder_m == Remainder::Pad {
        config.remainder_m = Remainder::Peel;
    }
}

impl GroupPlan {
    /// `None` unless the problem has groups.
    pub(super) fn new(
        problem: &Problem,
        config: &Config,
        lanes: &LaneLayout,
        hoisting: &HoistPlan,
        isa: Isa,
    ) -> Option<Self> {
        let (size, input) = (problem.b_group?, lanes.input(Side::B));
        let stored = match hoisting.level() {
            Hoist::All => F32,
            Hoist::Widen => U8,
            _ => problem.b_dtype,
        };
        let has_short_sums = Arithmetic::new(problem, lanes.mac, false).mac.sum == I16;
        let offset = if problem.has_7_bit_weights() { 64 } else { 128 };
        let offset = if (stored, input) == (I8, U8) { offset } else { 0 };
        let plan = Self {
            span: if has_short_sums { size.min(SHORT_SPAN) } else { size },
            chunk: size.min(CHUNK),
            gain: if input == I16 { 256 } else { 1 },
            decodes_panels: false,
            depth: problem.a_quant.map_or(4, |_| mac::choose(problem, true, isa).0.depth),
            size,
            stored,
            input,
            has_short_sums,
            offset,
        };
        Some(Self {
            decodes_panels: plan.needs_decoding() && config.pack_b == Packing::Panel,
            ..plan
        })
    }

    /// Nibbles that pair columns are found by their place in the panel, which must be static.
    pub(super) fn check(
        problem: &Problem,
        config: &Config,
        lanes: &LaneLayout,
        panel: u32,
    ) -> Result<(), Illegal> {
        if config.nibbles == Nibbles::K {
            return Ok(());
        }
        require!(
            panel.is_multiple_of(2 * lanes.count),
            [Knob::Nibbles, Knob::PanelN, Knob::TileN],
            "nibbles is n, so a panel must be an even number of vectors wide"
        );
        let is_cut = config.remainder_n == Remainder::Scalarize
            || (config.remainder_n == Remainder::Peel && problem.n.is_dynamic());
        require!(
            !is_cut,
            [Knob::RemainderN, Knob::Nibbles],
            "nibbles is n, so remainder_n must be pad or mask, or peel for a static size"
        );
        Ok(())
    }

    /// Whether the microkernel multiplies levels, and so folds. Otherwise its weights are scaled.
    pub fn folds(&self) -> bool {
        self.input != F32 || self.decodes_in_tiles()
    }

    /// Whether the stored weights are not yet the factors of the multiply-add.
    pub fn needs_decoding(&self) -> bool {
        self.stored.bits() < self.input.bits() || self.offset > 0
    }

    pub fn decodes_in_tiles(&self) -> bool {
        self.needs_decoding() && !self.decodes_panels
    }

    /// The plan that decodes the weights in the caller's type, which `pack_b` reads.
    pub fn as_given(&self, problem: &Problem) -> Self {
        Self { stored: problem.b_dtype, ..*self }
    }

    /// The zero point of the levels as they are multiplied, unless each group has its own.
    pub fn common_zero_point(&self, problem: &Problem) -> Option<u32> {
        problem.common_zero_point().map(|zero| zero + self.offset)
    }

    /// The 32 bits that decoding keeps in a register: a mask, or the offset in each byte.
    pub fn constant(&self) -> Option<u32> {
        match (self.stored, self.input) {
            (U4 | U8, F32) => Some(0xf),
            (U4, _) => Some(0x0f0f_0f0f),
            (I8, I16) => Some(0xff00_ff00),
            _ => (self.offset > 0).then_some(self.offset * 0x0101_0101),
        }
    }

    /// The layout of the packed weights, over the logical `[k,n]`.
    pub(super) fn encoding(&self, nibbles: Nibbles, panel: u32, outer: OuterOrder) -> Encoding {
        let per_word = WORD_BITS / self.stored.bits();
        let [size, panel, depth] = [self.size, panel, self.depth].map(|it| it as usize);
        let (along_k, along_n, permutation) = match nibbles {
            Nibbles::N => (vec![size / 4, 4], vec![2, panel / 2], vec![0, 3, 1, 2]),
            // The values of a step take turns with those of the next.
            _ if per_word == 2 * self.depth => {
                (vec![size / depth / 2, 2, depth], vec![panel], vec![0, 3, 2, 1])
            }
            _ => return self.words(per_word, panel as u32, outer),
        };
        let swizzle = Some(TileSwizzle { expand_shape: vec![along_k, along_n], permutation });
        Encoding { swizzle, ..self.words(1, panel as u32, outer) }
    }

    /// The layout in which each column has so many adjacent values of K, in their order.
    pub fn words(&self, per_word: u32, panel: u32, outer: OuterOrder) -> Encoding {
        let [size, panel, per_word] = [self.size, panel, per_word].map(|it| it as usize);
        let expand_shape = vec![vec![size / per_word, per_word], vec![panel]];
        Encoding {
            inner_dims_pos: vec![0, 1],
            inner_tiles: vec![size, panel],
            outer_dims_perm: if outer == OuterOrder::KInner { vec![1, 0] } else { vec![0, 1] },
            swizzle: (per_word > 1)
                .then(|| TileSwizzle { expand_shape, permutation: vec![0, 2, 1] }),
        }
    }
}
