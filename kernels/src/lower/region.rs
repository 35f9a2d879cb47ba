//! The loops over the tiles of one block.

use super::{
    depth::{Depth, K},
    nest::Nest,
    output::{Output, Surroundings},
    pack::Panels,
    product::{Panel, Product, Upcoming},
    tiling::{Range, Span, Tile},
    view::{Stride, View},
    window::Window,
};
use crate::{
    Remainder,
    ir::Builder,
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
        let plan = self.nest.plan;
        let [outer, inner] = plan.tile_loops();
        self.for_each_panel(b, outer, |b, outer_span, outer_panel| {
            self.for_each_panel(b, inner, |b, inner_span, inner_panel| {
                let (mut spans, mut panels) = ([outer_span; 2], [outer_panel; 2]);
                (spans[inner], panels[inner]) = (inner_span, inner_panel);
                let overlaps = !panels[plan.lanes.side].view.is_padded && self.packed_c.is_none();
                let window = Window::new(plan, spans, overlaps);
                b.note(format!("tile {window}"));
                let upcoming = self.upcoming(b, outer_span.tile, inner_span.tile);
                let output = self.output(b, &window).staged(b, self.depth);
                let sums = Product::new(plan, &window).run(b, panels, upcoming, self.depth);
                output.finish(b, sums, self.depth);
            });
        });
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
                let panel = Panel { view: moved(panel.view), tail: panel.tail.map(moved) };
                body(b, span, panel);
            });
        });
    }

    /// What a tile reads of an operand, after packing or padding whatever is done tile by tile.
    fn panel(&self, b: &mut Builder, side: Side, tile: Tile) -> Panel {
        let Self { nest: Nest { plan, scratch, .. }, depth, .. } = *self;
        let (view, name) = (self.inputs[side].moved(b, 0, tile.start), side.name());
        let pads = plan.axes[side].remainder == Remainder::Pad && !tile.extent.is_exact();
        let note = match plan.feeds[side].supply {
            Supply::Panel => Some(format!("pack a panel of {name}")),
            Supply::PaddedEdges if pads => Some(format!("pad the last slice of {name}")),
            _ => None,
        };
        if let (Some(note), Some(buffer)) = (note, scratch.inputs[side]) {
            b.note(note);
            Panels::covering(b, plan, side, tile.extent.valid, depth).pack(b, view, buffer, None);
            return Panel { view: buffer, tail: None };
        }
        let Some(tail) = scratch.tails[side] else { return Panel { view, tail: None } };
        b.when("last block of K", depth.is_last, |b| {
            b.note(format!("pad the last slice of {name} along K"));
            let tile_k = plan.config.tile_k;
            let (done, rest) = (depth.steps(b, tile_k) * tile_k, b.rem(depth.total, tile_k));
            let from = view.moved(b, K, done);
            Panels::covering(b, plan, side, tile.extent.valid, Depth::whole(rest))
                .pack(b, from, tail, None);
        });
        Panel { view, tail: Some(tail) }
    }

    /// The share of the next outer panel that a tile prefetches.
    fn upcoming(&self, b: &mut Builder, outer_tile: Tile, inner_tile: Tile) -> Option<Upcoming> {
        let (plan, side) = (self.nest.plan, self.nest.plan.next_panel()?);
        let (outer, inner, trip) = (&plan.axes[side], &plan.axes[side.other()], plan.trip_k());
        let per_part = (inner.size.largest() as u32).div_ceil(inner.tile * inner.parts);
        let sharers = inner.block.unwrap_or(per_part).min(per_part);
        let bytes = (outer.tile * trip * plan.feeds[side].element.bytes()).div_ceil(sharers);

        let next = self.inputs[side].moved(b, 0, outer_tile.start + outer.tile);
        let place = b.sub(inner_tile.index, self.ranges[side.other()].first);
        let trips = self.depth.steps(b, trip);
        let skipped = b.mul(place, trips) * bytes;
        let dims = [Stride::plain(1u32), Stride::every(trip, bytes.into())];
        Some(Upcoming { view: View { base: b.add(next.base, skipped), dims, ..next }, bytes })
    }
}
