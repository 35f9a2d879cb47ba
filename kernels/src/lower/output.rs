//! What follows the microkernel for one tile: B's scales, `alpha`, earlier partial sums, `beta`, the
//! epilogue, and the store.
//!
//! Vector loads and stores need a matrix whose lanes are adjacent in memory, and whose end is
//! static or can be masked. Any other is *staged*: its tile is copied to or from a buffer in
//! scratch. That happens while no accumulator is live, so that the copy has every register.

use super::{
    arguments::Arguments,
    coefficient::Factor,
    copy::{Transfer, copy_tile},
    epilogue,
    k_block::KBlock,
    microtile::Microtile,
    result_tile::ResultTile,
    scratch::{C_SLOT, FIRST_EPILOGUE_SLOT, SCALES_SLOT},
    view::{Stride, View},
};
use crate::{
    ir::{BinaryOp, Builder, CACHE_LINE, Int, Vreg},
    operand::Dimension::{M, N},
    plan::Plan,
};

/// The operands of one batch member that are indexed by M and N.
pub(super) struct OutputOperands {
    c: View,
    /// B's scales, if the call applies them.
    scales: Option<View>,
    /// The epilogue's, in order.
    operands: Vec<View>,
    alpha: Factor,
    beta: Factor,
    /// A condition: positive if the call reads the old C.
    reads_old_c: Int,
}

impl OutputOperands {
    pub fn new(b: &mut Builder, plan: &Plan, arguments: &Arguments, member: Int) -> Self {
        let view = |b: &mut Builder, operand| arguments.view(b, operand, member, [M, N]);
        let (problem, [alpha, beta]) = (arguments.problem, arguments.factors());
        Self {
            alpha,
            beta,
            reads_old_c: beta.is_nonzero(b, plan.lanes.sum),
            c: view(b, problem.c()),
            scales: arguments.scales_in_call(b, plan),
            operands: problem.epilogue_operands().into_iter().map(|it| view(b, it)).collect(),
        }
    }

    /// For a product that is only stored.
    pub fn plain(c: View) -> Self {
        let [alpha, beta] = [1.0, 0.0].map(Factor::Constant);
        Self { c, scales: None, operands: Vec::new(), alpha, beta, reads_old_c: Int::ZERO }
    }

    /// The same operands, from this row and column on.
    pub fn moved(&self, b: &mut Builder, [row, column]: [Int; 2]) -> Self {
        let mut moved = |view: View| view.moved(b, 0, row).moved(b, 1, column);
        let (c, scales) = (moved(self.c), self.scales.map(&mut moved));
        Self { c, scales, operands: self.operands.iter().copied().map(moved).collect(), ..*self }
    }
}

/// Emits the output of one microtile. All its views are by lanes and rows, from the microtile's
/// start.
pub(super) struct Output<'a> {
    plan: &'a Plan<'a>,
    microtile: &'a Microtile,
    /// The buffers for C, for the scales, and for each operand of the epilogue.
    staging: &'a [View],
    c: View,
    packed_c: Option<View>,
    /// The operands where vector loads find them: in place, or staged.
    readable: OutputOperands,
}

impl<'a> Output<'a> {
    pub fn new(
        b: &mut Builder,
        plan: &'a Plan,
        staging: &'a [View],
        microtile: &'a Microtile,
        outputs: &OutputOperands,
        packed_c: Option<View>,
    ) -> Self {
        let mut localize = |view| microtile.localize(b, view);
        let (c, scales) = (localize(outputs.c), outputs.scales.map(&mut localize));
        let operands = outputs.operands.iter().copied().map(&mut localize).collect();
        let (packed_c, readable) =
            (packed_c.map(localize), OutputOperands { c, scales, operands, ..*outputs });
        Self { plan, microtile, staging, c, packed_c, readable }
    }

    /// Stages and prefetches what [`Self::finish`] will read. This comes before the microkernel.
    pub fn staged(mut self, b: &mut Builder, k_block: KBlock) -> Self {
        if self.plan.config.prefetch_c {
            self.prefetch(b);
        }
        let OutputOperands { c, scales, operands, .. } = &self.readable;
        let adds_c = self.adds_c(b, k_block);
        let operand = |(slot, &view)| self.stage(b, slot, view, k_block.is_last);
        self.readable = OutputOperands {
            operands: (FIRST_EPILOGUE_SLOT..).zip(operands).map(operand).collect(),
            scales: scales.map(|view| self.stage(b, SCALES_SLOT, view, Int::ONE)),
            c: self.stage(b, C_SLOT, *c, adds_c),
            ..self.readable
        };
        self
    }

    /// Completes the sums of one block of K, and stores them. The epilogue runs only in the last
    /// block. `column_sums` is what an offset A has added.
    pub fn finish(
        &self,
        b: &mut Builder,
        sums: Vec<Vec<Vreg>>,
        column_sums: Option<View>,
        k_block: KBlock,
    ) {
        let (lanes, OutputOperands { scales, operands, alpha, .. }) =
            (self.plan.lanes, &self.readable);
        let mut values = ResultTile::new(b, self.microtile, lanes.count, lanes.sum, sums);
        if let Some(column_sums) = column_sums {
            values.combine(b, BinaryOp::Sub, column_sums);
        }
        if let Some(scales) = *scales {
            values.combine(b, BinaryOp::Mul, scales);
        }
        values.scale(b, *alpha);
        if let Some(packed) = self.packed_c {
            b.when("there are earlier sums", k_block.index, |b| {
                values.combine(b, BinaryOp::Add, packed)
            });
        }
        let adds_c = self.adds_c(b, k_block);
        b.when("C holds something to add", adds_c, |b| self.add_c(b, &values, k_block));
        b.when("last block of K", k_block.is_last, |b| {
            epilogue::apply(b, &self.plan.problem, &mut values, operands)
        });
        match self.packed_c {
            Some(packed) => values.store(b, packed),
            None => self.store(b, &values),
        }
    }

    /// Moves a finished tile from the packed C to C.
    pub fn unpack(&self, b: &mut Builder) {
        if let Some(packed) = self.packed_c {
            let finished = View { element: self.plan.packed_c_element(), ..packed };
            let values = ResultTile::load(b, self.microtile, self.plan.lanes.count, finished);
            self.store(b, &values);
        }
    }

    /// A condition: positive if this block of K must add what C holds, be it partial sums or the
    /// old values.
    fn adds_c(&self, b: &mut Builder, k_block: KBlock) -> Int {
        let reads_old_c = self.readable.reads_old_c;
        match (reads_old_c.constant(), self.packed_c) {
            (Some(1), None) => Int::ONE,
            (Some(1), Some(_)) => k_block.is_last,
            (Some(_), None) => k_block.index,
            (Some(_), Some(_)) => Int::ZERO,
            (None, None) => b.max(reads_old_c, k_block.index),
            (None, Some(_)) => b.min(reads_old_c, k_block.is_last),
        }
    }

    /// `beta` applies to the old values, and not to partial sums.
    fn add_c(&self, b: &mut Builder, values: &ResultTile, k_block: KBlock) {
        let OutputOperands { c, beta, .. } = self.readable;
        // With a `beta` of 0, C is read only for partial sums.
        let is_unscaled = beta.is_one() || matches!(beta, Factor::Constant(0.0));
        let holds_sums = if self.packed_c.is_some() { Int::ZERO } else { k_block.index };
        let is_plain = if is_unscaled { Int::ONE } else { holds_sums };
        b.branch("C holds earlier sums", is_plain, |b, is_plain| {
            values.add_scaled(b, if is_plain { Factor::Constant(1.0) } else { beta }, c)
        });
    }

    fn store(&self, b: &mut Builder, values: &ResultTile) {
        let Some(buffer) = self.buffer(C_SLOT, self.c) else { return values.store(b, self.c) };
        values.store(b, buffer);
        self.copy(b, buffer, self.c);
    }

    /// Copies a view to its staging buffer if it needs one, and returns whichever is to be read.
    fn stage(&self, b: &mut Builder, slot: usize, view: View, is_read: Int) -> View {
        let Some(buffer) = self.buffer(slot, view) else { return view };
        b.when("the tile is read", is_read, |b| self.copy(b, view, buffer));
        buffer
    }

    /// The staging buffer for a view, unless vectors can access it in place.
    fn buffer(&self, slot: usize, view: View) -> Option<View> {
        let (microtile, is_uniform) = (self.microtile, view.dims[0].is_zero());
        let is_reachable = (is_uniform || view.contiguous_len(0) > 1 || microtile.lanes.size == 1)
            && !microtile.has_dynamic_padding()
            && !(microtile.is_masked && view.element.bytes() < 4);
        let is_single = is_uniform && view.dims[1].is_zero();
        (!is_reachable && !is_single).then(|| {
            let stage = self.staging[slot];
            View {
                element: view.element,
                dims: [Stride::plain(view.element.bytes()), stage.dims[1]],
                ..stage
            }
        })
    }

    fn copy(&self, b: &mut Builder, from: View, to: View) {
        let transfer = Transfer::new(from, to, self.plan.capabilities.vector_bytes);
        copy_tile(b, transfer, [self.microtile.lanes, self.microtile.rows]);
    }

    /// Prefetches every cache line of the tile's place in C.
    fn prefetch(&self, b: &mut Builder) {
        let mut view = self.packed_c.unwrap_or(self.c);
        let mut sizes = [self.microtile.lanes.size, self.microtile.rows.size];
        if view.contiguous_len(0) == 1 {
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
