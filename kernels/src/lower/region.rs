//! The loops over the tiles of one block.

use super::{
    chore::{Chore, Filling, Share},
    depth::{Depth, K},
    extent::Extent,
    nest::Nest,
    output::{Output, Surroundings},
    pack::Panels,
    product::{Panel, Product},
    tiling::{Range, Span, Tile},
    view::View,
    window::Window,
};
use crate::{
    Remainder,
    ir::{Builder, Int},
    plan::{Side, Supply},
};

/// What the open loops have narrowed the product down to.
#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    pub nest: &'a Nest<'a>,
    pub ranges: [Range; 2],
    pub depth: Depth,
    /// A and B from the block's start along K, but from row or column 0.
    pub inputs: [View; 2],
    pub packed_c: Option<View>,
    pub surroundings: &'a Surroundings,
}

impl<'a> Region<'a> {
    pub fn compute(&self, b: &mut Builder) {
        let [outer, inner] = self.nest.plan.tile_loops();
        self.for_each_panel(b, outer, |b, outer_span, outer_panel| {
            self.for_each_panel(b, inner, |b, inner_span, inner_panel| {
                let (mut spans, mut panels) = ([outer_span; 2], [outer_panel; 2]);
                (spans[inner], panels[inner]) = (inner_span, inner_panel);
                let chores = Vec::from_iter(self.upcoming(b, spans));
                self.first_or_later_tile(b, spans, panels, &chores);
            });
        });
    }

    /// Branches, for each panel that may still be empty, on whether this tile must pack it.
    fn first_or_later_tile(
        &self,
        b: &mut Builder,
        spans: [Span; 2],
        mut panels: [Panel; 2],
        chores: &[Chore],
    ) {
        let unfilled = |side: Side| Some((side, panels[side].filling.take()?));
        let Some((side, filling)) = Side::BOTH.into_iter().find_map(unfilled) else {
            return self.tile(b, spans, panels, chores);
        };
        let earlier = self.place(b, side.other(), spans[side.other()].tile);
        b.branch("whether the panel is packed", earlier, |b, is_packed| {
            let mut chores = chores.to_vec();
            if !is_packed {
                b.note(format!("pack a panel of {} while reading it", side.name()));
                filling.pack_tail(b, self.nest.plan, side, self.depth);
                chores.push(Chore::Pack(filling));
            }
            self.first_or_later_tile(b, spans, panels, &chores);
        });
    }

    fn tile(&self, b: &mut Builder, spans: [Span; 2], panels: [Panel; 2], chores: &[Chore]) {
        let plan = self.nest.plan;
        let overlaps = !panels[plan.lanes.side].view.is_padded && self.packed_c.is_none();
        let window = Window::new(plan, spans, overlaps);
        b.note(format!("tile {window}"));
        let output = self.output(b, &window).staged(b, self.depth);
        let sums = Product::new(plan, &window).run(b, panels, chores, self.depth);
        output.finish(b, sums, self.depth);
    }

    pub fn unpack(&self, b: &mut Builder) {
        b.note("unpack C");
        let for_each_span =
            |b: &mut Builder, side: Side, body: &mut dyn FnMut(&mut Builder, Span)| {
                let tiling = &self.nest.tilings[side];
                tiling.for_each_tile(b, self.ranges[side], |b, tile| {
                    tiling.for_each_span(b, tile, &mut *body)
                });
            };
        for_each_span(b, Side::A, &mut |b, rows| {
            for_each_span(b, Side::B, &mut |b, columns| {
                self.output(b, &Window::new(self.nest.plan, [rows, columns], false)).unpack(b);
            });
        });
    }

    fn output(&self, b: &mut Builder, window: &'a Window) -> Output<'a> {
        Output::new(b, self.nest, window, self.surroundings, self.packed_c)
    }

    fn for_each_panel(
        &self,
        b: &mut Builder,
        side: Side,
        mut body: impl FnMut(&mut Builder, Span, Panel),
    ) {
        let tiling = &self.nest.tilings[side];
        tiling.for_each_tile(b, self.ranges[side], |b, tile| {
            let panel = self.panel(b, side, tile);
            tiling.for_each_span(b, tile, |b, span| {
                let mut moved = |view: View| view.moved(b, 0, span.offset);
                let panel = Panel { view: moved(panel.view), tail: panel.tail.map(moved), ..panel };
                body(b, span, panel);
            });
        });
    }

    /// What a tile reads of an operand, after packing or padding whatever is done tile by tile.
    fn panel(&self, b: &mut Builder, side: Side, tile: Tile) -> Panel {
        let Self { nest: Nest { plan, scratch, .. }, depth, .. } = *self;
        let (view, name) = (self.inputs[side].moved(b, 0, tile.start), side.name());
        let plain = |view| Panel { view, tail: None, filling: None };
        if let (Supply::Fused, Some(buffer)) = (plan.feeds[side].supply, scratch.inputs[side]) {
            let size = plan.axes[side].tile;
            let place =
                if plan.keeps_one_panel(side) { Int::ZERO } else { self.place(b, side, tile) };
            let (to, width) = (buffer.moved(b, 0, place * size), Extent { size, ..tile.extent });
            return Panel { filling: Some(Filling { from: view, to, width }), ..plain(to) };
        }
        let pads = plan.axes[side].remainder == Remainder::Pad && !tile.extent.is_exact();
        let note = match plan.feeds[side].supply {
            Supply::Panel => Some(format!("pack a panel of {name}")),
            Supply::PaddedEdges if pads => Some(format!("pad the last slice of {name}")),
            _ => None,
        };
        if let (Some(note), Some(buffer)) = (note, scratch.inputs[side]) {
            b.note(note);
            Panels::covering(b, plan, side, tile.extent.valid, depth).pack(b, view, buffer, None);
            return plain(buffer);
        }
        let Some(tail) = scratch.tails[side] else { return plain(view) };
        b.when("last block of K", depth.is_last, |b| {
            b.note(format!("pad the last slice of {name} along K"));
            let tile_k = plan.config.tile_k;
            let (done, rest) = (depth.steps(b, tile_k) * tile_k, b.rem(depth.total, tile_k));
            let from = view.moved(b, K, done);
            Panels::covering(b, plan, side, tile.extent.valid, Depth::whole(rest))
                .pack(b, from, tail, None);
        });
        Panel { tail: Some(tail), ..plain(view) }
    }

    /// The share of a later panel that a tile prefetches.
    fn upcoming(&self, b: &mut Builder, spans: [Span; 2]) -> Option<Chore> {
        let (plan, side) = (self.nest.plan, self.nest.plan.next_panel()?);
        let start = spans[side].tile.start + plan.axes[side].tile * plan.config.prefetch_next;
        let panel = self.inputs[side].moved(b, 0, start);
        let place = self.place(b, side.other(), spans[side.other()].tile);
        Some(Chore::Prefetch(Share::of(b, plan, side, panel, place, self.depth)))
    }

    /// How many tiles of the block come before this one, along its side.
    fn place(&self, b: &mut Builder, side: Side, tile: Tile) -> Int {
        b.sub(tile.index, self.ranges[side].first)
    }
}
