//! Divides a call's scratch into buffers.
//!
//! The same code gives a kernel its addresses and `scratch_bytes` its result, so the two agree. No
//! buffer shrinks as a size grows, so scratch for some sizes is enough for all smaller ones.

use super::{arguments::Arguments, column_sums, groups::rounded_rows, input::Input, view::View};
use crate::{
    Dim, ElementType, Remainder,
    entry::ArgumentKind,
    ir::{Builder, Int},
    plan::{POSITIONS, PackingMode, Plan, Side},
};

const ALIGNMENT: u32 = 64;

// The slots of `Scratch::staging`.
pub(super) const C_SLOT: usize = 0;
pub(super) const SCALES_SLOT: usize = 1;
pub(super) const FIRST_EPILOGUE_SLOT: usize = 2;

pub(super) struct Scratch {
    /// For packed panels of A and B.
    pub inputs: [Option<Input>; 2],
    /// For the zero-padded last tile along K of an operand that is otherwise read in place.
    pub tails: [Option<View>; 2],
    /// For a packed C, by M and N.
    pub results: Option<View>,
    /// One tile each, by lanes and rows: for C, for B's scales, and for each operand of the
    /// epilogue.
    pub staging: Vec<View>,
    /// For the packed columns of the fringe.
    pub fringe: Option<View>,
    /// For one group of a row of A, on its way to being rounded.
    pub group: Option<View>,
    /// For the sums of the columns of one tile, if A is offset.
    pub column_sums: Option<View>,
    /// For the slice of a convolution's input.
    pub slice: Option<Int>,
    /// For Winograd's transformed input, and for its products.
    pub transformed: [Int; 2],
    bytes: Int,
}

/// A bump allocator, whose sizes are values of the IR.
struct Allocator<'a> {
    plan: &'a Plan<'a>,
    arguments: &'a Arguments<'a>,
    used: Int,
}

impl Scratch {
    pub fn new(b: &mut Builder, plan: &Plan, arguments: &Arguments) -> Self {
        let (mut allocator, results) =
            (Allocator { plan, arguments, used: Int::ZERO }, plan.for_results());
        let stage_count = if results.stages_tiles() {
            FIRST_EPILOGUE_SLOT + results.problem.epilogue_operands().len()
        } else {
            0
        };
        Self {
            staging: (0..stage_count).map(|_| allocator.stage(b)).collect(),
            tails: Side::BOTH.map(|side| allocator.tail(b, side)),
            inputs: Side::BOTH.map(|side| allocator.input(b, side)),
            results: allocator.results(b),
            fringe: allocator.fringe(b),
            group: allocator.group(b),
            column_sums: allocator.column_sums(b),
            slice: plan.slice().map(|slice| allocator.floats(b, slice.elements())),
            transformed: plan.winograd().map_or([Int::ZERO; 2], |winograd| {
                winograd.pitches.map(|[pitch, _]| allocator.floats(b, pitch * u64::from(POSITIONS)))
            }),
            bytes: allocator.used,
        }
    }

    /// What a plan needs, wherever its operands lie.
    pub fn most_bytes(b: &mut Builder, plan: &Plan, arguments: &Arguments) -> Int {
        let own = Self::new(b, plan, arguments).bytes;
        let Some(other) = plan.for_misaligned() else { return own };
        let other = Self::new(b, other, arguments).bytes;
        b.max(own, other)
    }
}

impl Allocator<'_> {
    fn take(&mut self, b: &mut Builder, bytes: Int) -> Int {
        let base = b.add(self.arguments.get(ArgumentKind::Scratch), self.used);
        let aligned = b.div_ceil(bytes, ALIGNMENT) * ALIGNMENT;
        self.used = b.add(self.used, aligned);
        base
    }

    fn floats(&mut self, b: &mut Builder, count: u64) -> Int {
        self.take(b, Int::from(count) * ElementType::F32.bytes())
    }

    fn stage(&mut self, b: &mut Builder) -> View {
        let Plan { lanes, axes, .. } = self.plan.for_results();
        let (pitch, element) = (axes[lanes.side].tile.next_multiple_of(lanes.count), lanes.sum);
        let base = self.take(b, (pitch * axes[lanes.side.other()].tile * element.bytes()).into());
        View { is_padded: true, ..View::plain(base, element, [Int::ONE, pitch.into()]) }
    }

    fn tail(&mut self, b: &mut Builder, side: Side) -> Option<View> {
        let is_needed = self.plan.inputs[side].mode == PackingMode::PaddedEdges
            && self.plan.config.remainder_k == Remainder::Pad;
        is_needed.then(|| self.panels(b, side, [Int::ONE; 2]))
    }

    fn input(&mut self, b: &mut Builder, side: Side) -> Option<Input> {
        let (plan, packing) = (self.plan, self.plan.inputs[side].mode);
        let pads_edge =
            packing == PackingMode::PaddedEdges && plan.axes[side].remainder == Remainder::Pad;
        let tiles = match plan.packing_level(side) {
            Some(level) => [side.dim(), Dim::K].map(|dim| self.tiles(b, dim, level)),
            None if pads_edge || plan.keeps_one_panel(side) => {
                [Int::ONE, self.tiles(b, Dim::K, plan.loops.len())]
            }
            None if packing == PackingMode::Fused => {
                [side.dim(), Dim::K].map(|dim| self.tiles(b, dim, plan.loops.len()))
            }
            None => return None,
        };
        let view = self.panels(b, side, tiles);
        let Some(groups) = plan.groups.as_ref().filter(|_| side == Side::A && plan.rounds_a())
        else {
            return Some(view.into());
        };
        let take = |bytes| self.take_tiles(b, tiles, bytes, ElementType::U8);
        let [scales, sums] = rounded_rows(plan, groups, tiles, take);
        let has_zero_point = groups.common_zero_point(&plan.problem) != Some(0);
        Some(Input { view, scales: Some(scales), corrections: has_zero_point.then_some(sums) })
    }

    fn group(&mut self, b: &mut Builder) -> Option<View> {
        let (size, element) = (self.plan.config.tile_k, self.plan.problem.dtype);
        let base = self.plan.rounds_a().then(|| self.take(b, (size * element.bytes()).into()))?;
        Some(View { is_padded: true, ..View::plain(base, element, [Int::ZERO, Int::ONE]) })
    }

    fn column_sums(&mut self, b: &mut Builder) -> Option<View> {
        let bytes = self.plan.config.tile_n * self.plan.lanes.sum.bytes();
        self.plan.offsets_a().then(|| column_sums::view(self.take(b, bytes.into())))
    }

    fn fringe(&mut self, b: &mut Builder) -> Option<View> {
        let plan = self.plan.fringe.as_deref()?;
        let mut allocator = Allocator { plan, ..*self };
        let tiles = [Int::ONE, allocator.tiles(b, Dim::K, plan.loops.len())];
        let buffer = allocator.panels(b, plan.lanes.side, tiles);
        self.used = allocator.used;
        Some(buffer)
    }

    /// A buffer of so many packed tiles along the side's own dimension and along K.
    fn panels(&mut self, b: &mut Builder, side: Side, [own, k]: [Int; 2]) -> View {
        let (input, tile) = (&self.plan.inputs[side], self.plan.axes[side].tile);
        let element = self.plan.lanes.input(side);
        let base = self.take_tiles(b, [own, k], tile * self.plan.config.tile_k, element);
        let decoded = self
            .plan
            .groups
            .as_ref()
            .filter(|_| side == Side::B)
            .map(|groups| groups.words(self.plan.lanes.k_per_step(), input.panel, input.outer));
        View::packed(
            base,
            element,
            decoded.as_ref().unwrap_or(&input.encoding),
            side.logical_dims(),
            [own * (tile / input.panel), k],
        )
    }

    fn results(&mut self, b: &mut Builder) -> Option<View> {
        let (plan, element) = (self.plan, self.plan.lanes.sum);
        let encoding = plan.packed_c.as_ref()?;
        let tiles = [Dim::M, Dim::N].map(|dim| self.tiles(b, dim, plan.result_level()));
        let base = self.take_tiles(b, tiles, plan.config.tile_m * plan.config.tile_n, element);
        Some(View::packed(base, element, encoding, [0, 1], tiles))
    }

    fn take_tiles(
        &mut self,
        b: &mut Builder,
        tiles: [Int; 2],
        elements: u32,
        element: ElementType,
    ) -> Int {
        let bytes = b.mul(tiles[0], tiles[1]) * (elements * element.bytes());
        self.take(b, bytes)
    }

    /// The most tiles along a dimension that are in use at once, when `level` block loops are open.
    fn tiles(&self, b: &mut Builder, dim: Dim, level: usize) -> Int {
        let (plan, tile_k) = (self.plan, self.plan.config.tile_k);
        let (all, block) = match Side::of(dim) {
            Some(side) => {
                let count = b.div_ceil(self.arguments.size(side), plan.axes[side].tile);
                (b.div_ceil(count, plan.axes[side].parts), plan.axes[side].block)
            }
            None => {
                (b.div_ceil(self.arguments.k(), tile_k), plan.block_k.map(|block| block / tile_k))
            }
        };
        block
            .filter(|_| plan.loops[..level].contains(&dim))
            .map_or(all, |block| b.min(all, block.into()))
    }
}
