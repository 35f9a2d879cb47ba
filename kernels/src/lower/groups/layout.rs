//! Views of the packed weights with their scales and zero points, and of those of a rounded A.
//!
//! A tile is one group of one panel. Weights, scales and zero points have their tiles in the same
//! order, so they differ only in where they start and how far apart their tiles are.

use crate::{
    ElementType::{F32, I32},
    Nibbles, OuterOrder, ScalePlacement,
    entry::ArgumentKind,
    ir::{Builder, Int},
    lower::{
        arguments::Arguments,
        input::Input,
        view::{Digits, TileGrid, View},
    },
    operand::Operand,
    plan::{GroupPlan, Plan, Side, WORD_BITS},
};

const WORD_BYTES: u32 = WORD_BITS / 8;

// The three arrays of a packed B, in the order in which they are stored.
const WEIGHTS: usize = 0;
const SCALES: usize = 1;
const ZEROS: usize = 2;

/// A digit of radix 1.
const UNUSED: (u32, u32) = (1, 0);

/// The packed B of all batch members.
pub(in crate::lower) struct PackedWeights<'a> {
    plan: &'a Plan<'a>,
    groups: &'a GroupPlan,
    start: Int,
    members: Int,
    /// Of one member: along N and K, and in all.
    tiles: [Int; 2],
    tile_count: Int,
}

impl<'a> PackedWeights<'a> {
    pub fn new(
        b: &mut Builder,
        plan: &'a Plan,
        groups: &'a GroupPlan,
        arguments: &Arguments,
    ) -> Self {
        let panels = b.div_ceil(arguments.size(Side::B), plan.inputs[Side::B].panel);
        let tiles = [panels, b.div_ceil(arguments.k(), groups.size)];
        let (start, members) = (arguments.get(ArgumentKind::PackedB), arguments.packed_members());
        Self { plan, groups, start, members, tiles, tile_count: b.mul(tiles[0], tiles[1]) }
    }

    pub fn bytes(&self, b: &mut Builder) -> Int {
        b.mul(self.members, self.tile_count) * self.tile_bytes().iter().sum::<u32>()
    }

    pub fn member(&self, b: &mut Builder, member: Int) -> Input {
        let mut per_group = |array: usize, operand: Option<Operand>| {
            let element = operand?.element;
            let digits =
                [[(self.panel(), element.bytes()), UNUSED], [(self.groups.size, 0), UNUSED]];
            Some(self.grid(b, array, member).view(element, digits))
        };
        let [scales, zeros] = self.plan.kept_group_operands();
        let (scales, corrections) = (per_group(SCALES, scales), per_group(ZEROS, zeros));
        // Words that need no decoding are read like any other packed factor.
        let element = if self.groups.needs_decoding() { I32 } else { self.groups.input };
        Input {
            view: self.grid(b, WEIGHTS, member).view(element, self.word_digits()),
            scales,
            corrections,
        }
    }

    fn panel(&self) -> u32 {
        self.plan.inputs[Side::B].panel
    }

    /// Of the weights, the scales and the zero points.
    fn tile_bytes(&self) -> [u32; 3] {
        let [scales, zeros] =
            self.plan.kept_group_operands().map(|it| it.map_or(0, |it| it.element.bytes()));
        [self.groups.size * self.groups.stored.bits() / 8, scales, zeros]
            .map(|it| it * self.panel())
    }

    /// The tiles of one member's [`WEIGHTS`], [`SCALES`] or [`ZEROS`].
    fn grid(&self, b: &mut Builder, array: usize, member: Int) -> TileGrid {
        let sizes = self.tile_bytes();
        let before = sizes[..array].iter().sum::<u32>();
        let (start, tile_bytes) = match self.plan.config.group_scales {
            ScalePlacement::Inline => (before.into(), sizes.iter().sum()),
            _ => (b.mul(self.members, self.tile_count) * before, sizes[array]),
        };
        let offset = b.mul(member, self.tile_count) * tile_bytes;
        let offset = b.add(start, offset);
        let outermost = usize::from(self.plan.inputs[Side::B].outer == OuterOrder::KOuter);
        TileGrid { base: b.add(self.start, offset), tile_bytes, tiles: self.tiles, outermost }
    }

    /// The digits along N and K that address the word which holds a weight. The encoding gives the
    /// weight's place within that word.
    fn word_digits(&self) -> [Digits; 2] {
        let columns_in_word = if self.plan.config.nibbles == Nibbles::N { 2 } else { 1 };
        let words = self.panel() / columns_in_word;
        let depth = WORD_BITS / self.groups.stored.bits() / columns_in_word;
        [
            [(words, WORD_BYTES), (columns_in_word, 0)],
            [(depth, 0), (self.groups.size / depth, words * WORD_BYTES)],
        ]
    }
}

/// The scales and sums of a rounded A: two `f32` for each span of each row, tile by tile. `take`
/// allocates tiles of so many bytes.
pub(in crate::lower) fn rounded_rows(
    plan: &Plan,
    groups: &GroupPlan,
    tiles: [Int; 2],
    take: impl FnOnce(u32) -> Int,
) -> [View; 2] {
    let (rows, spans, pair) = (plan.config.tile_m, groups.size / groups.span, 2 * F32.bytes());
    let tile_bytes = rows * spans * pair;
    let outermost = usize::from(plan.inputs[Side::A].outer == OuterOrder::KOuter);
    let digits = [[(rows, pair), UNUSED], [(groups.span, 0), (spans, rows * pair)]];
    let scales =
        TileGrid { base: take(tile_bytes), tile_bytes, tiles, outermost }.view(F32, digits);
    [scales, View { base: scales.base + F32.bytes(), ..scales }]
}
