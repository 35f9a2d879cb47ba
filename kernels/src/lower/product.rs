//! The inner loop: sums the products of two panels over a block of K, in registers.

use super::{
    chore::{Chore, Filling},
    depth::{Depth, K},
    extent::{Extent, for_pieces, with_rest},
    step::{Accumulators, Reach},
    view::{Sweep, View},
    window::Window,
};
use crate::{
    Remainder,
    ir::{Address, Builder, Int, Op, Type, Vreg},
    plan::{Plan, Side},
};

pub(super) const CACHE_LINE: u32 = 64;

/// What a tile reads of A or B.
#[derive(Clone, Copy)]
pub(super) struct Panel {
    pub view: View,
    /// A padded copy of the last tile along K, if the view itself has no padding there.
    pub tail: Option<View>,
    /// How the view gets its contents, if that is left to the first tile that reads it.
    pub filling: Option<Filling>,
}

pub(super) struct Product<'a> {
    plan: &'a Plan<'a>,
    window: &'a Window,
    sums: Accumulators<'a>,
}

impl<'a> Product<'a> {
    pub fn new(plan: &'a Plan, window: &'a Window) -> Self {
        Self { plan, window, sums: Accumulators::new(plan, window) }
    }

    /// The sums of each row, as vectors along the lanes.
    pub fn run(
        mut self,
        b: &mut Builder,
        panels: [Panel; 2],
        chores: &[Chore],
        depth: Depth,
    ) -> Vec<Vec<Vreg>> {
        let (plan, trip) = (self.plan, self.plan.trip_k());
        let is_straight = plan.block_k.is_none()
            && plan.config.remainder_k != Remainder::Scalarize
            && plan.problem.k.fixed().is_some_and(|k| k < 2 * u64::from(trip));
        self.sums.begin(b, is_straight, panels[plan.lanes.side].view.is_padded);

        let views: Vec<View> = panels
            .iter()
            .map(|panel| panel.view)
            .chain(chores.iter().flat_map(Chore::views))
            .collect();
        depth.walk(b, [trip, plan.unit_k()], &views, |b, views, extent| {
            let inputs = [views[0], views[1]];
            if extent.fixed() != Some(trip) {
                return self.tail(b, inputs, panels.map(|panel| panel.tail), extent);
            }
            let mut rest = &views[inputs.len()..];
            chores.iter().for_each(|chore| chore.run(b, plan, &mut rest));
            self.trip(b, inputs);
        });
        self.sums.reduce(b)
    }

    fn trip(&mut self, b: &mut Builder, inputs: [View; 2]) {
        let mut lines = Vec::new();
        for k in (0..self.plan.trip_k()).step_by(self.plan.lanes.group() as usize) {
            Side::BOTH
                .into_iter()
                .for_each(|side| self.prefetch(b, side, inputs[side], k, &mut lines));
            self.sums.step(b, inputs, k, Reach::Whole { end: self.plan.trip_k() });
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
            if side == self.plan.lanes.side { self.window.lanes } else { self.window.rows };
        for position in (0..extent.size).step_by(self.plan.axes[side].granule as usize) {
            let address = input.address(b, [position, k + distance]);
            let line = Address { offset: address.offset.div_euclid(CACHE_LINE as i32), ..address };
            if !lines.contains(&line) {
                lines.push(line);
                b.prefetch(address);
            }
        }
    }

    fn steps(&mut self, b: &mut Builder, inputs: [View; 2], depth: u32) {
        for k in (0..depth).step_by(self.plan.lanes.group() as usize) {
            self.sums.step(b, inputs, k, Reach::Whole { end: depth });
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
            Remainder::Scalarize => self.singles(b, inputs, rest),
            _ => self.peel(b, inputs, rest),
        }
    }

    fn singles(&mut self, b: &mut Builder, inputs: [View; 2], count: Int) {
        let reach =
            if self.plan.lanes.group() == 1 { Reach::Whole { end: 1 } } else { Reach::First(1) };
        let label = "single values of K";
        // Within a packed tile, K may not have one stride.
        if inputs.iter().all(|view| !view.is_padded) {
            let sweep = Sweep { label, dim: K, step: 1, trips: count };
            return sweep
                .run(b, &inputs, |b, views| self.sums.step(b, [views[0], views[1]], 0, reach));
        }
        b.for_range(label, Int::ZERO, count, |b, k| {
            let inputs = moved(b, inputs, k);
            self.sums.step(b, inputs, 0, reach);
        });
    }

    fn peel(&mut self, b: &mut Builder, inputs: [View; 2], rest: Int) {
        let (lanes, group) = (self.plan.lanes, self.plan.lanes.group());
        let steps = b.div(rest, group);
        for_pieces(b, steps, |b, start, count| {
            let inputs = moved(b, inputs, start * group);
            self.steps(b, inputs, count * group);
        });
        with_rest(b, rest, group, |b, count| {
            let inputs = moved(b, inputs, steps * group);
            if self.plan.config.remainder_k == Remainder::Mask {
                let count = b.operand(count);
                let mask = b.vector(Type::holding(lanes.count, lanes.mac.sum), Op::Mask(count));
                return self.sums.step(b, inputs, 0, Reach::Masked(mask));
            }
            b.switch("values of K left", count, |b, count| {
                self.sums.step(b, inputs, 0, Reach::First(count))
            });
        });
    }
}

fn moved(b: &mut Builder, inputs: [View; 2], k: Int) -> [View; 2] {
    inputs.map(|view| view.moved(b, K, k))
}
