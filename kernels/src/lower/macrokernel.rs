//! The macrokernel: the two loops over the register tiles of one cache block.
//!
//! Each trip of either loop picks a micropanel, and packs or pads it if the plan does so panel by
//! panel. The body is one microkernel call, inlined. Every shape of tile has a body of its own, so
//! the microkernel's size is always static.

use super::{
    alignment::for_each_shifted_tile,
    column_sums,
    extent::Extent,
    groups::{GroupedMicrokernel, pack_or_round},
    input::Input,
    interleaved::{FusedPack, InterleavedWork, PrefetchSlice},
    k_block::{K, KBlock},
    microkernel::{Microkernel, Micropanel},
    microtile::Microtile,
    output::{Output, OutputOperands},
    pack::PanelPacker,
    partition::{IndexRange, Partition, Subtile, Tile},
    scratch::Scratch,
    view::View,
    widen::widen_panels,
};
use crate::{
    Remainder,
    ir::{Builder, Int},
    plan::{PackingMode, Plan, Side},
};

/// The block of the product that the open loops have selected.
#[derive(Clone, Copy)]
pub(super) struct Macrokernel<'a> {
    pub plan: &'a Plan<'a>,
    pub partitions: &'a [Partition; 2],
    pub scratch: &'a Scratch,
    /// The tiles of the block, along M and N.
    pub ranges: [IndexRange; 2],
    pub k_block: KBlock,
    /// A and B. Along K they start at this block, but along M and N at index 0 of the whole matrix.
    pub inputs: [Input; 2],
    /// For a fringe: the lane side as the call receives it, from the start of K.
    pub unpacked: Option<View>,
    /// The segments by which the tiles along N are shifted, if the plan peels N.
    pub head: Option<Int>,
    /// The buffer that takes the results in place of C, if C is packed.
    pub packed_c: Option<View>,
    pub outputs: &'a OutputOperands,
}

impl<'a> Macrokernel<'a> {
    pub fn emit(&self, b: &mut Builder) {
        let [outer, inner] = self.plan.tile_loops();
        self.for_each_panel(b, outer, |b, outer_subtile, outer_panel| {
            self.for_each_panel(b, inner, |b, inner_subtile, inner_panel| {
                let (mut subtiles, mut panels) = ([outer_subtile; 2], [outer_panel; 2]);
                (subtiles[inner], panels[inner]) = (inner_subtile, inner_panel);
                let interleaved = Vec::from_iter(self.next_panel_prefetch(b, subtiles));
                self.first_or_later_tile(b, subtiles, panels, &interleaved);
            });
        });
    }

    /// With fused packing, the first tile that reads a micropanel also packs it. This emits both
    /// that body and the one for later tiles, for each such operand.
    fn first_or_later_tile(
        &self,
        b: &mut Builder,
        subtiles: [Subtile; 2],
        mut panels: [Micropanel; 2],
        interleaved: &[InterleavedWork],
    ) {
        let unfilled = |side: Side| Some((side, panels[side].fused_pack.take()?));
        let Some((side, fused_pack)) = Side::BOTH.into_iter().find_map(unfilled) else {
            return self.tile(b, subtiles, panels, interleaved);
        };
        let earlier = self.tile_position(b, side.other(), subtiles[side.other()].tile);
        b.branch("whether the panel is packed", earlier, |b, is_packed| {
            let mut interleaved = interleaved.to_vec();
            if !is_packed {
                b.comment(format!("pack a panel of {} while reading it", side.name()));
                fused_pack.pack_tail(b, self.plan, side, self.k_block);
                interleaved.push(InterleavedWork::Pack(fused_pack));
            }
            self.first_or_later_tile(b, subtiles, panels, &interleaved);
        });
    }

    /// The microkernel, and what precedes and follows it for one tile of C.
    fn tile(
        &self,
        b: &mut Builder,
        subtiles: [Subtile; 2],
        panels: [Micropanel; 2],
        interleaved: &[InterleavedWork],
    ) {
        let plan = self.plan;
        let overlaps = !panels[plan.lanes.side].input.view.is_padded && self.packed_c.is_none();
        let microtile = Microtile::new(plan, subtiles, overlaps);
        b.comment(format!("tile {microtile}"));
        let output = self.output(b, &microtile).staged(b, self.k_block);
        let (inputs, k_block) = (panels.map(|panel| panel.input), self.k_block);
        let sums = match &plan.groups {
            Some(groups) => GroupedMicrokernel::new(b, plan, groups, &microtile).emit(
                b,
                inputs,
                interleaved,
                k_block,
            ),
            None => Microkernel::new(plan, &microtile).emit(b, panels, interleaved, k_block),
        };
        output.finish(b, sums, inputs[Side::B].corrections.filter(|_| plan.offsets_a()), k_block);
    }

    /// Copies the finished block from the packed C to C.
    pub fn unpack(&self, b: &mut Builder) {
        b.comment("unpack C");
        let [down, across] = self.partitions;
        down.for_each_tile_and_subtile(b, self.ranges[Side::A], &mut |b, rows| {
            across.for_each_tile_and_subtile(b, self.ranges[Side::B], &mut |b, columns| {
                self.output(b, &Microtile::new(self.plan, [rows, columns], false)).unpack(b);
            });
        });
    }

    fn output(&self, b: &mut Builder, microtile: &'a Microtile) -> Output<'a> {
        Output::new(b, self.plan, &self.scratch.staging, microtile, self.outputs, self.packed_c)
    }

    /// The loop over one side's tiles, and over the subtiles that a remainder is cut into.
    fn for_each_panel(
        &self,
        b: &mut Builder,
        side: Side,
        mut body: impl FnMut(&mut Builder, Subtile, Micropanel),
    ) {
        let partition = &self.partitions[side];
        let with_panel = |b: &mut Builder, tile: Tile| {
            let mut panel = self.panel(b, side, tile);
            if let Some(sums) = self.scratch.column_sums.filter(|_| side == Side::B) {
                b.comment("sum the columns of B");
                let views = [panel.input.view, sums];
                column_sums::compute(b, self.plan, tile.extent.valid, self.k_block, views);
                panel.input.corrections = Some(sums);
            }
            partition.for_each_subtile(b, tile, |b, subtile| {
                let mut moved = |view: View| view.moved(b, 0, subtile.offset);
                let input = panel.input.map(&mut moved);
                let panel = Micropanel { input, tail: panel.tail.map(moved), ..panel };
                body(b, subtile, panel);
            });
        };
        let range = self.ranges[side];
        match self.head.filter(|_| side == Side::B) {
            Some(head) => for_each_shifted_tile(b, self.plan, partition, (range, head), with_panel),
            None => partition.for_each_tile(b, range, with_panel),
        }
    }

    /// The micropanel that a tile reads, after any packing or padding that is done panel by panel.
    fn panel(&self, b: &mut Builder, side: Side, tile: Tile) -> Micropanel {
        let Self { plan, scratch, k_block, .. } = *self;
        let input = self.inputs[side].map(|view| tile.select(b, view, 0));
        let (view, name) = (input.view, side.name());
        let plain = |input| Micropanel { input, tail: None, fused_pack: None };
        if let (PackingMode::Fused, Some(buffer)) = (plan.inputs[side].mode, scratch.inputs[side]) {
            let fused_pack = self.fused_pack(b, side, tile, view, buffer.view);
            return Micropanel { fused_pack: Some(fused_pack), ..plain(fused_pack.to.into()) };
        }
        if let Some(buffer) = scratch.inputs[side].filter(|_| plan.inputs[side].widens_panels) {
            b.comment(format!("widen a panel of {name}"));
            return plain(widen_panels(b, plan, tile.extent.valid, k_block, input, buffer.view));
        }
        let pads = plan.axes[side].remainder == Remainder::Pad && !tile.extent.is_exact();
        let comment = match plan.inputs[side].mode {
            PackingMode::Panel => Some(format!("pack a panel of {name}")),
            PackingMode::PaddedEdges if pads => Some(format!("pad the last slice of {name}")),
            _ => None,
        };
        if let (Some(comment), Some(buffer)) = (comment, scratch.inputs[side]) {
            b.comment(comment);
            let panels = PanelPacker::covering(b, plan, side, tile.extent.valid, k_block);
            pack_or_round(b, &panels, view, buffer, scratch.group);
            return plain(buffer);
        }
        if let Some(tail) = scratch.tails[side] {
            self.pad_end_of_k(b, side, tile, view, tail);
        }
        Micropanel { tail: scratch.tails[side], ..plain(input) }
    }

    /// Finds the micropanel's place in the buffer, which holds either one or a block's worth.
    fn fused_pack(
        &self,
        b: &mut Builder,
        side: Side,
        tile: Tile,
        from: View,
        buffer: View,
    ) -> FusedPack {
        let size = self.plan.axes[side].tile;
        let is_alone = self.plan.keeps_one_panel(side);
        let position = if is_alone { Int::ZERO } else { self.tile_position(b, side, tile) };
        let to = buffer.moved(b, 0, position * size);
        FusedPack { from, to, width: Extent { size, ..tile.extent } }
    }

    /// Copies the last, partial tile along K of an unpacked micropanel, and pads it with zeros.
    fn pad_end_of_k(&self, b: &mut Builder, side: Side, tile: Tile, panel: View, to: View) {
        let Self { plan, k_block, .. } = *self;
        b.when("last block of K", k_block.is_last, |b| {
            b.comment(format!("pad the last slice of {} along K", side.name()));
            let (start, remainder) = k_block.remainder(b, plan.config.tile_k);
            let from = panel.moved(b, K, start);
            PanelPacker::covering(b, plan, side, tile.extent.valid, remainder)
                .pack(b, from, to, None);
        });
    }

    /// This tile's slice of the prefetch of a later micropanel.
    fn next_panel_prefetch(
        &self,
        b: &mut Builder,
        subtiles: [Subtile; 2],
    ) -> Option<InterleavedWork> {
        let (plan, side) = (self.plan, self.plan.next_panel()?);
        let tile = subtiles[side].tile;
        let step = if tile.pitch > 1 { tile.strip } else { plan.axes[side].tile };
        let later = Tile { start: tile.start + step * plan.config.prefetch_next, ..tile };
        let panel = later.select(b, self.inputs[side].view, 0);
        let position = self.tile_position(b, side.other(), subtiles[side.other()].tile);
        let slice = PrefetchSlice::of(b, plan, side, panel, position, self.k_block);
        Some(InterleavedWork::Prefetch(slice))
    }

    /// How many tiles of the block come before this one, along its side.
    fn tile_position(&self, b: &mut Builder, side: Side, tile: Tile) -> Int {
        b.sub(tile.index, self.ranges[side].first)
    }
}
