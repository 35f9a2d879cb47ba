//! What happens to a tile's sums: scales, earlier sums, the epilogue, and the store.
//!
//! A matrix that vectors cannot reach as it lies is *staged*: its tile is copied to or from a
//! buffer while no accumulator is live, so that the copy has every register.

use super::{
    arguments::Arguments,
    depth::Depth,
    epilogue,
    nest::Nest,
    product::CACHE_LINE,
    transfer::Transfer,
    values::Values,
    view::{Stride, View},
    window::Window,
};
use crate::{
    ir::{BinaryOp, Builder, Int, Vreg},
    plan::Plan,
};

/// The matrices of one batch member that lie over M and N.
pub(super) struct Surroundings {
    c: View,
    scales: Option<View>,
    operands: Vec<View>,
}

impl Surroundings {
    pub fn new(b: &mut Builder, plan: &Plan, arguments: &Arguments, member: Int) -> Self {
        Self {
            c: arguments.result(b, member),
            scales: plan.chain.leaves_scale().then(|| arguments.scales(b, plan)),
            operands: arguments.step_operands(b, member),
        }
    }
}

/// All views are framed by the window.
pub(super) struct Output<'a> {
    plan: &'a Plan<'a>,
    window: &'a Window,
    stages: &'a [View],
    c: View,
    packed_c: Option<View>,
    /// The surroundings where vectors read them.
    readable: Surroundings,
}

impl<'a> Output<'a> {
    pub fn new(
        b: &mut Builder,
        nest: &'a Nest,
        window: &'a Window,
        surroundings: &Surroundings,
        packed_c: Option<View>,
    ) -> Self {
        let mut frame = |view| window.frame(b, view);
        let (c, scales) = (frame(surroundings.c), surroundings.scales.map(&mut frame));
        let operands = surroundings.operands.iter().copied().map(&mut frame).collect();
        let (packed_c, readable) = (packed_c.map(frame), Surroundings { c, scales, operands });
        Self { plan: nest.plan, window, stages: &nest.scratch.stages, c, packed_c, readable }
    }

    /// Readies what [`Self::finish`] reads. This comes before the inner loop.
    pub fn staged(mut self, b: &mut Builder, depth: Depth) -> Self {
        if self.plan.config.prefetch_c {
            self.prefetch(b);
        }
        let Surroundings { c, scales, operands } = &self.readable;
        let operand = |(slot, &view)| self.stage(b, slot, view, depth.is_last);
        self.readable = Surroundings {
            operands: (2..).zip(operands).map(operand).collect(),
            scales: scales.map(|view| self.stage(b, 1, view, Int::ONE)),
            c: self.stage(b, 0, *c, self.adds_c(depth)),
        };
        self
    }

    pub fn finish(&self, b: &mut Builder, sums: Vec<Vec<Vreg>>, depth: Depth) {
        let (lanes, Surroundings { c, scales, operands }) = (self.plan.lanes, &self.readable);
        let mut values = Values::new(b, self.window, lanes.count, lanes.mac.sum, sums);
        if let Some(scales) = *scales {
            values.combine(b, BinaryOp::Mul, scales);
        }
        if let Some(packed) = self.packed_c {
            b.when("there are earlier sums", depth.index, |b| {
                values.combine(b, BinaryOp::Add, packed)
            });
        }
        b.when("C holds something to add", self.adds_c(depth), |b| {
            values.combine(b, BinaryOp::Add, *c)
        });
        b.when("last block of K", depth.is_last, |b| {
            epilogue::apply(b, self.plan.problem, &mut values, operands)
        });
        match self.packed_c {
            Some(packed) => values.store(b, packed),
            None => self.store(b, &values),
        }
    }

    /// Moves a finished tile from the packed C to C.
    pub fn unpack(&self, b: &mut Builder) {
        if let Some(packed) = self.packed_c {
            let values = Values::load(b, self.window, self.plan.lanes.count, packed);
            self.store(b, &values);
        }
    }

    /// Positive if C holds partial sums, or old values that are due.
    fn adds_c(&self, depth: Depth) -> Int {
        match (self.plan.problem.accumulate, self.packed_c) {
            (true, None) => Int::ONE,
            (true, Some(_)) => depth.is_last,
            (false, None) => depth.index,
            (false, Some(_)) => Int::ZERO,
        }
    }

    fn store(&self, b: &mut Builder, values: &Values) {
        let Some(buffer) = self.buffer(0, self.c) else { return values.store(b, self.c) };
        values.store(b, buffer);
        self.copy(b, buffer, self.c);
    }

    fn stage(&self, b: &mut Builder, slot: usize, view: View, is_read: Int) -> View {
        let Some(buffer) = self.buffer(slot, view) else { return view };
        b.when("the tile is read", is_read, |b| self.copy(b, view, buffer));
        buffer
    }

    /// The buffer that stands in for a view, if it needs one.
    fn buffer(&self, slot: usize, view: View) -> Option<View> {
        let (window, is_uniform) = (self.window, view.dims[0].is_zero());
        let is_reachable = (is_uniform || view.run(0) > 1 || window.lanes.size == 1)
            && !window.has_dynamic_padding()
            && !(window.is_masked && view.element.bytes() < 4);
        let is_single = is_uniform && view.dims[1].is_zero();
        (!is_reachable && !is_single).then(|| {
            let stage = self.stages[slot];
            View {
                element: view.element,
                dims: [Stride::plain(view.element.bytes()), stage.dims[1]],
                ..stage
            }
        })
    }

    fn copy(&self, b: &mut Builder, from: View, to: View) {
        let transfer =
            Transfer { from, to, scales: None, vector_bytes: self.plan.traits.vector_bytes };
        transfer.run(b, [self.window.lanes, self.window.rows]);
    }

    /// Touches each line of the tile's place in C, the last included.
    fn prefetch(&self, b: &mut Builder) {
        let mut view = self.packed_c.unwrap_or(self.c);
        let mut sizes = [self.window.lanes.size, self.window.rows.size];
        if view.run(0) == 1 {
            (view, sizes) = (view.transposed(), [sizes[1], sizes[0]]);
        }
        let per_line = (CACHE_LINE / view.element.bytes()) as usize;
        for row in 0..sizes[1] {
            for column in (0..sizes[0] - 1).step_by(per_line).chain([sizes[0] - 1]) {
                let address = view.address(b, [column, row]);
                b.prefetch(address);
            }
        }
    }
}
