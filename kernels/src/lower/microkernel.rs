//! The microkernel's loop: an MR x NR tile of C gains the product of an MR x KC micropanel of A and
//! a KC x NR micropanel of B, as in BLIS.
//!
//! The sums stay in registers from the first step to the last. This module has the unrolled loop
//! along K, and its remainder. [`Accumulators`] emits each step.

use std::ops::Range;

use super::{
    accumulators::{Accumulators, ValidK},
    alignment::segments_past,
    extent::{Extent, for_pieces, with_remainder},
    input::Input,
    interleaved::{FusedPack, InterleavedWork},
    k_block::{K, KBlock},
    microtile::Microtile,
    pointer_loop::PointerLoop,
    view::View,
};
use crate::{
    Remainder,
    ir::{Builder, Int, Op, SEGMENT, Type, Vreg},
    plan::{AlignmentPlan, Plan, Side},
};

/// What one microkernel call reads of A or B.
#[derive(Clone, Copy)]
pub(super) struct Micropanel {
    pub input: Input,
    /// A zero-padded copy of the last tile along K, if that is needed and `input` has no padding.
    pub tail: Option<View>,
    /// How `input` gets its contents, if the first tile that reads it must pack it.
    pub fused_pack: Option<FusedPack>,
}

pub(super) struct Microkernel<'a> {
    plan: &'a Plan<'a>,
    accumulators: Accumulators<'a>,
}

impl<'a> Microkernel<'a> {
    pub fn new(plan: &'a Plan, microtile: &'a Microtile) -> Self {
        Self { plan, accumulators: Accumulators::new(plan, microtile) }
    }

    /// For a caller that has its own loops around [`Self::add_product`], and then calls
    /// [`Self::finish`].
    pub fn begin(b: &mut Builder, plan: &'a Plan, microtile: &'a Microtile) -> Self {
        let mut microkernel = Self::new(plan, microtile);
        microkernel.accumulators.begin(b, false, true);
        microkernel
    }

    /// Adds, in straight-line code, the product over `depth` values of K to these rows of C.
    pub fn add_product(
        &mut self,
        b: &mut Builder,
        inputs: [View; 2],
        depth: u32,
        rows: Range<u32>,
    ) {
        let whole = depth / self.plan.lanes.k_per_step() * self.plan.lanes.k_per_step();
        self.accumulators.restrict(rows);
        self.steps(b, inputs, whole);
        let inputs = moved(b, inputs, whole.into());
        self.peel(b, inputs, (depth - whole).into());
    }

    pub fn accumulators(&mut self) -> &mut Accumulators<'a> {
        &mut self.accumulators
    }

    /// For each row of the tile, its vectors of sums.
    pub fn finish(self, b: &mut Builder) -> Vec<Vec<Vreg>> {
        self.accumulators.reduce(b)
    }

    /// Emits the loop, and returns the sums: for each row of the tile, its vectors.
    pub fn emit(
        mut self,
        b: &mut Builder,
        panels: [Micropanel; 2],
        interleaved: &[InterleavedWork],
        k_block: KBlock,
    ) -> Vec<Vec<Vreg>> {
        let plan = self.plan;
        // At most one trip and a static remainder make straight-line code.
        let is_straight = plan.block_k.is_none()
            && plan.config.remainder_k != Remainder::Scalarize
            && plan.problem.k.fixed().is_some_and(|k| k < 2 * u64::from(plan.trip_k()));
        let is_padded = panels[plan.lanes.side].input.view.is_padded;
        if let AlignmentPlan::PeelK(side) = plan.alignment {
            self.accumulators.begin(b, false, is_padded);
            self.walk_aligned(b, side, panels, interleaved, k_block);
        } else {
            self.accumulators.begin(b, is_straight, is_padded);
            self.walk(b, panels, interleaved, k_block);
        }
        self.accumulators.reduce(b)
    }

    /// The steps of a dot product, shifted so that one side's loads are aligned. The first step
    /// fills the last lanes and the last step the first, so each lane sums what another would have.
    fn walk_aligned(
        &mut self,
        b: &mut Builder,
        side: Side,
        panels: [Micropanel; 2],
        interleaved: &[InterleavedWork],
        k_block: KBlock,
    ) {
        let (lanes, inputs) = (self.plan.lanes, panels.map(|panel| panel.input.view));
        let (past, segments) = (segments_past(b, self.plan, inputs[side]), lanes.bytes() / SEGMENT);
        b.switch("segments past alignment", past, |b, first| {
            let head = ValidK::Segments { first, count: segments - first };
            self.accumulators.update(b, inputs, 0, head);
        });
        let inputs = moved(b, inputs, (past * -1 + segments) * (lanes.count / segments));
        let steps = k_block.steps(b, lanes.count);
        let whole = b.max(steps - 1, Int::ZERO) * lanes.count;
        let panels =
            Side::BOTH.map(|side| Micropanel { input: inputs[side].into(), ..panels[side] });
        self.walk(b, panels, interleaved, KBlock::whole(whole));
        let inputs = moved(b, inputs, whole);
        b.switch("segments past alignment", past, |b, count| {
            if count > 0 {
                self.accumulators.update(b, inputs, 0, ValidK::Segments { first: 0, count });
            }
        });
    }

    /// The loop over trips, and what they leave.
    fn walk(
        &mut self,
        b: &mut Builder,
        panels: [Micropanel; 2],
        interleaved: &[InterleavedWork],
        k_block: KBlock,
    ) {
        let (plan, trip) = (self.plan, self.plan.trip_k());
        let views: Vec<View> = panels
            .iter()
            .map(|panel| panel.input.view)
            .chain(interleaved.iter().flat_map(InterleavedWork::views))
            .collect();
        k_block.walk(b, [trip, plan.unit_k()], &views, |b, views, extent| {
            let inputs = [views[0], views[1]];
            if extent.fixed() != Some(trip) {
                return self.tail(b, inputs, panels.map(|panel| panel.tail), extent);
            }
            let mut own_views = &views[inputs.len()..];
            interleaved.iter().for_each(|work| work.emit(b, plan, &mut own_views));
            self.accumulators.trip(b, inputs, trip);
        });
    }

    /// Straight-line steps over the first `end` values of K.
    fn steps(&mut self, b: &mut Builder, inputs: [View; 2], end: u32) {
        for k in (0..end).step_by(self.plan.lanes.k_per_step() as usize) {
            self.accumulators.update(b, inputs, k, ValidK::Whole { end });
        }
    }

    /// Less than a trip: whole tiles, and then a remainder as `remainder_k` says.
    fn tail(
        &mut self,
        b: &mut Builder,
        inputs: [View; 2],
        padded: [Option<View>; 2],
        extent: Extent,
    ) {
        let unit = self.plan.unit_k();
        let whole = extent.fixed().map_or(0, |valid| valid / unit * unit);
        self.steps(b, inputs, whole);
        let (inputs, remainder) = (moved(b, inputs, whole.into()), extent.valid - whole);
        match self.plan.config.remainder_k {
            _ if remainder == Int::ZERO => {}
            Remainder::Pad => {
                self.steps(b, Side::BOTH.map(|side| padded[side].unwrap_or(inputs[side])), unit)
            }
            Remainder::Scalarize => self.scalarize(b, inputs, remainder),
            _ => self.peel(b, inputs, remainder),
        }
    }

    /// A loop over the remainder, one value of K at a time.
    fn scalarize(&mut self, b: &mut Builder, inputs: [View; 2], count: Int) {
        let valid_k = if self.plan.lanes.k_per_step() == 1 {
            ValidK::Whole { end: 1 }
        } else {
            ValidK::First(1)
        };
        let label = "single values of K";
        // Pointers can advance only by a fixed stride, which a swizzled tile does not have along K.
        if inputs.iter().all(|view| !view.is_padded) {
            let pointer_loop = PointerLoop { label, dim: K, step: 1, trips: count };
            return pointer_loop.emit(b, &inputs, |b, views| {
                self.accumulators.update(b, [views[0], views[1]], 0, valid_k)
            });
        }
        b.for_range(label, Int::ZERO, count, |b, k| {
            let inputs = moved(b, inputs, k);
            self.accumulators.update(b, inputs, 0, valid_k);
        });
    }

    /// The remainder in straight-line code: whole steps, and then one partial or masked step.
    fn peel(&mut self, b: &mut Builder, inputs: [View; 2], remainder: Int) {
        let (lanes, step_depth) = (self.plan.lanes, self.plan.lanes.k_per_step());
        let steps = b.div(remainder, step_depth);
        for_pieces(b, steps, |b, start, count| {
            let inputs = moved(b, inputs, start * step_depth);
            self.steps(b, inputs, count * step_depth);
        });
        with_remainder(b, remainder, step_depth, |b, count| {
            let inputs = moved(b, inputs, steps * step_depth);
            if self.plan.config.remainder_k == Remainder::Mask {
                let count = b.scalar(count);
                let mask = b.vector(Type::holding(lanes.count, lanes.mac.sum), Op::Mask(count));
                return self.accumulators.update(b, inputs, 0, ValidK::Masked(mask));
            }
            b.switch("values of K left", count, |b, count| {
                self.accumulators.update(b, inputs, 0, ValidK::First(count))
            });
        });
    }
}

fn moved(b: &mut Builder, inputs: [View; 2], k: Int) -> [View; 2] {
    inputs.map(|view| view.moved(b, K, k))
}
