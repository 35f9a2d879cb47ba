//! The canonical form of a config, in which each knob without effect has one fixed value.
//!
//! A search then sees that two configs are the same kernel, and measures it once. The canonical
//! config gives the same code as the original, and is its own canonical form.

use super::{AxisPlan, PackingMode, Plan, Side};
use crate::{Config, Dim, Isa, Knob, LoopOrder, OuterOrder, Packing, Remainder};

impl Plan<'_> {
    pub(super) fn canonical_config(&self, isa: Isa) -> Config {
        let (neutral, mut config) = (Config::default(), self.config.clone());
        for (knob, _) in self.ineffective_knobs(isa).filter(|&(_, is_ineffective)| is_ineffective) {
            knob.copy(&neutral, &mut config);
        }
        [config.pack_a, config.pack_b] = Side::BOTH.map(|side| self.canonical_packing(side));
        if let Some(size) = self.problem.b_group {
            // Prefetches reach ahead by whole groups.
            config.prefetch_a = config.prefetch_a.next_multiple_of(size);
            config.prefetch_b = config.prefetch_b.next_multiple_of(size);
        }
        [config.parts_m, config.parts_n] = self.axes.map(|axis| axis.parts);
        config.parts_batch = self.parts_batch;
        config.hoist = self.hoisting.level();
        config.loop_order = self.canonical_loop_order();
        config
    }

    pub(super) fn canonical_loop_order(&self) -> LoopOrder {
        let gives_same_loops = |order: &LoopOrder| {
            order.dims().iter().filter(|dim| self.loops.contains(dim)).eq(&self.loops)
        };
        LoopOrder::ALL.into_iter().find(gives_same_loops).unwrap_or(self.config.loop_order)
    }

    /// The knobs that can be without effect, each with whether it is in this plan.
    fn ineffective_knobs(&self, isa: Isa) -> impl Iterator<Item = (Knob, bool)> {
        let has_no_trip = self.problem.k.fixed().is_some_and(|k| k < self.trip_k().into());
        let of_sides = Side::BOTH.map(|side| {
            let (knobs, axis, input) = (side.knobs(), &self.axes[side], &self.inputs[side]);
            [
                (knobs.block, axis.block.is_none()),
                (knobs.outer, !input.is_encoded() || input.outer == OuterOrder::KInner),
                (knobs.prefetch, has_no_trip),
                (knobs.cyclic, !axis.is_cyclic()),
            ]
        });
        let has_mode = |mode| self.inputs.iter().any(|input| input.mode == mode);
        let works_by_tile = [PackingMode::Fused, PackingMode::Panel, PackingMode::PaddedEdges]
            .into_iter()
            .any(has_mode)
            || self.inputs[Side::B].widens_panels
            || self.packed_c.is_some();
        of_sides.into_iter().flatten().chain([
            (Knob::TileOrder, self.axes.iter().any(AxisPlan::is_one_tile) && !works_by_tile),
            (Knob::VectorBits, self.lanes.bytes() == isa.capabilities().vector_bytes),
            (Knob::DotFringe, self.axes[self.lanes.side].fringe == 0),
            (Knob::BlockK, self.block_k.is_none()),
            (Knob::FusePad, !has_mode(PackingMode::PaddedEdges)),
            (Knob::PanelN, self.inputs[Side::B].panel == self.config.tile_n),
            (Knob::PrefetchNext, self.next_panel().is_none() || has_no_trip),
            (Knob::SwizzleC, self.packed_c.as_ref().is_none_or(|c| c.swizzle.is_none())),
        ])
    }

    fn canonical_packing(&self, side: Side) -> Packing {
        let pads = [self.axes[side].remainder, self.config.remainder_k].contains(&Remainder::Pad);
        match self.inputs[side].mode {
            PackingMode::Block if self.level_below(&[side.dim(), Dim::K]) == 0 => Packing::Whole,
            // Padding up front is packing.
            PackingMode::Whole if pads => Packing::Whole,
            _ => side.settings(&self.config).pack,
        }
    }
}
