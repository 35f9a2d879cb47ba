//! The inner loop: sums the products of two panels over a block of K, in registers.

use super::{
    accumulators::{Accumulators, ValidK},
    extent::{Extent, for_pieces, with_remainder},
    interleaved::{FusedPack, InterleavedWork},
    k_block::{K, KBlock},
    microtile::Microtile,
    view::{PointerLoop, View},
};
use crate::{
    Remainder,
    ir::{Address, Builder, CACHE_LINE, Int, Op, Type, Vreg},
    plan::{Plan, Side},
};

/// What a tile reads of A or B.
#[derive(Clone, Copy)]
pub(super) struct Micropanel {
    pub view: View,
    /// A padded copy of the last tile along K, if the view itself has no padding there.
    pub tail: Option<View>,
    /// How the view gets its contents, if that is left to the first tile that reads it.
    pub fused_pack: Option<FusedPack>,
}

pub(super) struct Microkernel<'a> {
    plan: &'a Plan<'a>,
    microtile: &'a Microtile,
    accumulators: Accumulators<'a>,
}

impl<'a> Microkernel<'a> {
    pub fn new(plan: &'a Plan, microtile: &'a Microtile) -> Self {
        Self { plan, microtile, accumulators: Accumulators::new(plan, microtile) }
    }

    /// The sums of each row, as vectors along the lanes.
    pub fn emit(
        mut self,
        b: &mut Builder,
        panels: [Micropanel; 2],
        interleaved: &[InterleavedWork],
        k_block: KBlock,
    ) -> Vec<Vec<Vreg>> {
        let (plan, trip) = (self.plan, self.plan.trip_k());
        let is_straight = plan.block_k.is_none()
            && plan.config.remainder_k != Remainder::Scalarize
            && plan.problem.k.fixed().is_some_and(|k| k < 2 * u64::from(trip));
        self.accumulators.begin(b, is_straight, panels[plan.lanes.side].view.is_padded);

        let views: Vec<View> = panels
            .iter()
            .map(|panel| panel.view)
            .chain(interleaved.iter().flat_map(InterleavedWork::views))
            .collect();
        k_block.walk(b, [trip, plan.unit_k()], &views, |b, views, extent| {
            let inputs = [views[0], views[1]];
            if extent.fixed() != Some(trip) {
                return self.tail(b, inputs, panels.map(|panel| panel.tail), extent);
            }
            let mut rest = &views[inputs.len()..];
            interleaved.iter().for_each(|work| work.emit(b, plan, &mut rest));
            self.trip(b, inputs);
        });
        self.accumulators.reduce(b)
    }

    fn trip(&mut self, b: &mut Builder, inputs: [View; 2]) {
        let mut lines = Vec::new();
        for k in (0..self.plan.trip_k()).step_by(self.plan.lanes.k_per_step() as usize) {
            Side::BOTH
                .into_iter()
                .for_each(|side| self.prefetch(b, side, inputs[side], k, &mut lines));
            self.accumulators.update(b, inputs, k, ValidK::Whole { end: self.plan.trip_k() });
        }
    }

    /// Prefetches what a later trip reads in this step's place, unless its line has been.
    fn prefetch(&self, b: &mut Builder, side: Side, input: View, k: u32, lines: &mut Vec<Address>) {
        let config = &self.plan.config;
        let distance = side.settings(config).prefetch.next_multiple_of(config.tile_k);
        if distance == 0 {
            return;
        }
        let extent =
            if side == self.plan.lanes.side { self.microtile.lanes } else { self.microtile.rows };
        for position in (0..extent.size).step_by(self.plan.axes[side].per_vector as usize) {
            let address = input.address(b, [position, k + distance]);
            let line = Address { offset: address.offset.div_euclid(CACHE_LINE as i32), ..address };
            if !lines.contains(&line) {
                lines.push(line);
                b.prefetch(address);
            }
        }
    }

    fn steps(&mut self, b: &mut Builder, inputs: [View; 2], end: u32) {
        for k in (0..end).step_by(self.plan.lanes.k_per_step() as usize) {
            self.accumulators.update(b, inputs, k, ValidK::Whole { end });
        }
    }

    /// Less than a trip: whole tiles, then a rest that `remainder_k` deals with.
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
        let (inputs, rest) = (moved(b, inputs, whole.into()), extent.valid - whole);
        match self.plan.config.remainder_k {
            _ if rest == Int::ZERO => {}
            Remainder::Pad => {
                self.steps(b, Side::BOTH.map(|side| padded[side].unwrap_or(inputs[side])), unit)
            }
            Remainder::Scalarize => self.scalarize(b, inputs, rest),
            _ => self.peel(b, inputs, rest),
        }
    }

    fn scalarize(&mut self, b: &mut Builder, inputs: [View; 2], count: Int) {
        let valid_k = if self.plan.lanes.k_per_step() == 1 {
            ValidK::Whole { end: 1 }
        } else {
            ValidK::First(1)
        };
        let label = "single values of K";
        // Within a packed tile, K may not have one stride.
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

    fn peel(&mut self, b: &mut Builder, inputs: [View; 2], rest: Int) {
        let (lanes, group) = (self.plan.lanes, self.plan.lanes.k_per_step());
        let steps = b.div(rest, group);
        for_pieces(b, steps, |b, start, count| {
            let inputs = moved(b, inputs, start * group);
            self.steps(b, inputs, count * group);
        });
        with_remainder(b, rest, group, |b, count| {
            let inputs = moved(b, inputs, steps * group);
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
