//! The loops over the tiles of one block.

use super::{
    extent::Extent,
    interleaved::{FusedPack, InterleavedWork, PrefetchSlice},
    k_block::{K, KBlock},
    microkernel::{Microkernel, Micropanel},
    microtile::Microtile,
    output::{Output, OutputOperands},
    pack::PanelPacker,
    partition::{IndexRange, Partition, Subtile, Tile},
    scratch::Scratch,
    view::View,
};
use crate::{
    Remainder,
    ir::{Builder, Int},
    plan::{PackingMode, Plan, Side},
};

/// What the open loops have narrowed the product down to.
#[derive(Clone, Copy)]
pub(super) struct Macrokernel<'a> {
    pub plan: &'a Plan<'a>,
    pub partitions: &'a [Partition; 2],
    pub scratch: &'a Scratch,
    pub ranges: [IndexRange; 2],
    pub k_block: KBlock,
    /// A and B from the block's start along K, but from row or column 0.
    pub inputs: [View; 2],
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

    /// Branches, for each panel that may still be empty, on whether this tile must pack it.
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

    fn tile(
        &self,
        b: &mut Builder,
        subtiles: [Subtile; 2],
        panels: [Micropanel; 2],
        interleaved: &[InterleavedWork],
    ) {
        let plan = self.plan;
        let overlaps = !panels[plan.lanes.side].view.is_padded && self.packed_c.is_none();
        let microtile = Microtile::new(plan, subtiles, overlaps);
        b.comment(format!("tile {microtile}"));
        let output = self.output(b, &microtile).staged(b, self.k_block);
        let sums = Microkernel::new(plan, &microtile).emit(b, panels, interleaved, self.k_block);
        output.finish(b, sums, self.k_block);
    }

    pub fn unpack(&self, b: &mut Builder) {
        b.comment("unpack C");
        let for_each_subtile =
            |b: &mut Builder, side: Side, body: &mut dyn FnMut(&mut Builder, Subtile)| {
                let partition = &self.partitions[side];
                partition.for_each_tile(b, self.ranges[side], |b, tile| {
                    partition.for_each_subtile(b, tile, &mut *body)
                });
            };
        for_each_subtile(b, Side::A, &mut |b, rows| {
            for_each_subtile(b, Side::B, &mut |b, columns| {
                self.output(b, &Microtile::new(self.plan, [rows, columns], false)).unpack(b);
            });
        });
    }

    fn output(&self, b: &mut Builder, microtile: &'a Microtile) -> Output<'a> {
        Output::new(b, self.plan, &self.scratch.staging, microtile, self.outputs, self.packed_c)
    }

    fn for_each_panel(
        &self,
        b: &mut Builder,
        side: Side,
        mut body: impl FnMut(&mut Builder, Subtile, Micropanel),
    ) {
        let partition = &self.partitions[side];
        partition.for_each_tile(b, self.ranges[side], |b, tile| {
            let panel = self.panel(b, side, tile);
            partition.for_each_subtile(b, tile, |b, subtile| {
                let mut moved = |view: View| view.moved(b, 0, subtile.offset);
                let panel =
                    Micropanel { view: moved(panel.view), tail: panel.tail.map(moved), ..panel };
                body(b, subtile, panel);
            });
        });
    }

    /// What a tile reads of an operand, after packing or padding whatever is done tile by tile.
    fn panel(&self, b: &mut Builder, side: Side, tile: Tile) -> Micropanel {
        let Self { plan, scratch, k_block, .. } = *self;
        let (view, name) = (self.inputs[side].moved(b, 0, tile.start), side.name());
        let plain = |view| Micropanel { view, tail: None, fused_pack: None };
        if let (PackingMode::Fused, Some(buffer)) = (plan.inputs[side].mode, scratch.inputs[side]) {
            let size = plan.axes[side].tile;
            let tile_position = if plan.keeps_one_panel(side) {
                Int::ZERO
            } else {
                self.tile_position(b, side, tile)
            };
            let (to, width) =
                (buffer.moved(b, 0, tile_position * size), Extent { size, ..tile.extent });
            return Micropanel {
                fused_pack: Some(FusedPack { from: view, to, width }),
                ..plain(to)
            };
        }
        let pads = plan.axes[side].remainder == Remainder::Pad && !tile.extent.is_exact();
        let comment = match plan.inputs[side].mode {
            PackingMode::Panel => Some(format!("pack a panel of {name}")),
            PackingMode::PaddedEdges if pads => Some(format!("pad the last slice of {name}")),
            _ => None,
        };
        if let (Some(comment), Some(buffer)) = (comment, scratch.inputs[side]) {
            b.comment(comment);
            PanelPacker::covering(b, plan, side, tile.extent.valid, k_block)
                .pack(b, view, buffer, None);
            return plain(buffer);
        }
        let Some(tail) = scratch.tails[side] else { return plain(view) };
        b.when("last block of K", k_block.is_last, |b| {
            b.comment(format!("pad the last slice of {name} along K"));
            let tile_k = plan.config.tile_k;
            let (done, rest) = (k_block.steps(b, tile_k) * tile_k, b.rem(k_block.total, tile_k));
            let from = view.moved(b, K, done);
            PanelPacker::covering(b, plan, side, tile.extent.valid, KBlock::whole(rest))
                .pack(b, from, tail, None);
        });
        Micropanel { tail: Some(tail), ..plain(view) }
    }

    /// The share of a later panel that a tile prefetches.
    fn next_panel_prefetch(
        &self,
        b: &mut Builder,
        subtiles: [Subtile; 2],
    ) -> Option<InterleavedWork> {
        let (plan, side) = (self.plan, self.plan.next_panel()?);
        let start = subtiles[side].tile.start + plan.axes[side].tile * plan.config.prefetch_next;
        let panel = self.inputs[side].moved(b, 0, start);
        let tile_position = self.tile_position(b, side.other(), subtiles[side.other()].tile);
        Some(InterleavedWork::Prefetch(PrefetchSlice::of(
            b,
            plan,
            side,
            panel,
            tile_position,
            self.k_block,
        )))
    }

    /// How many tiles of the block come before this one, along its side.
    fn tile_position(&self, b: &mut Builder, side: Side, tile: Tile) -> Int {
        b.sub(tile.index, self.ranges[side].first)
    }
}
