//! Gives one value to every knob that makes no difference, so that equal kernels have equal configs.

use super::{Axis, Plan, Side, Supply};
use crate::{Config, Dim, Knob, LoopOrder, OuterOrder, Packing, Remainder};

impl Plan<'_> {
    pub(super) fn canonical_config(&self) -> Config {
        let (neutral, mut config) = (Config::default(), self.config.clone());
        for (knob, _) in self.idle_knobs().filter(|&(_, is_idle)| is_idle) {
            knob.copy(&neutral, &mut config);
        }
        [config.pack_a, config.pack_b] = Side::BOTH.map(|side| self.canonical_packing(side));
        [config.parts_m, config.parts_n] = self.axes.map(|axis| axis.parts);
        config.parts_batch = self.parts_batch;
        config.hoist = self.chain.level();
        let gives_same_loops = |order: &LoopOrder| {
            order.dims().iter().filter(|dim| self.loops.contains(dim)).eq(&self.loops)
        };
        config.loop_order =
            LoopOrder::ALL.into_iter().find(gives_same_loops).unwrap_or(config.loop_order);
        config
    }

    /// Knobs that can be without effect, each with whether it is.
    fn idle_knobs(&self) -> impl Iterator<Item = (Knob, bool)> {
        let has_no_trip = self.problem.k.fixed().is_some_and(|k| k < self.trip_k().into());
        let of_sides = Side::BOTH.map(|side| {
            let (knobs, axis, feed) = (side.knobs(), &self.axes[side], &self.feeds[side]);
            [
                (knobs.block, axis.block.is_none()),
                (knobs.outer, !feed.is_encoded() || feed.outer == OuterOrder::KInner),
                (knobs.prefetch, has_no_trip),
            ]
        });
        let supplies = |supply| self.feeds.iter().any(|feed| feed.supply == supply);
        let works_by_tile =
            [Supply::Fused, Supply::Panel, Supply::PaddedEdges].into_iter().any(supplies)
                || self.packed_c.is_some();
        of_sides.into_iter().flatten().chain([
            (Knob::TileOrder, self.axes.iter().any(Axis::is_one_tile) && !works_by_tile),
            (Knob::BlockK, self.block_k.is_none()),
            (Knob::FusePad, !supplies(Supply::PaddedEdges)),
            (Knob::PanelN, self.feeds[Side::B].panel == self.config.tile_n),
            (Knob::PrefetchNext, self.next_panel().is_none() || has_no_trip),
            (Knob::SwizzleC, self.packed_c.as_ref().is_none_or(|c| c.swizzle.is_none())),
        ])
    }

    fn canonical_packing(&self, side: Side) -> Packing {
        let pads = [self.axes[side].remainder, self.config.remainder_k].contains(&Remainder::Pad);
        match self.feeds[side].supply {
            Supply::Block if self.level_below(&[side.dim(), Dim::K]) == 0 => Packing::Whole,
            // Padding up front is packing.
            Supply::Whole if pads => Packing::Whole,
            _ => side.settings(&self.config).pack,
        }
    }
}
