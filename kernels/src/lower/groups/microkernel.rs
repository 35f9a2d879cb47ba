//! The microkernel's loop for grouped weights: over groups, their spans, and the chunks of those.
//!
//! A span's products go into partial sums of their own, which a fold scales and adds to the tile's
//! totals. Weights that are scaled already go straight into the totals. Either way the steps are
//! those of [`Accumulators`]. Both inputs hold whole groups, so K has no remainder.

use crate::{
    ElementType::{F32, I32},
    ir::{BinaryOp, Builder, MacShape, Op, Source, Type, Vreg},
    lower::{
        accumulators::Accumulators,
        decode::{Decoder, load_floats},
        extent::Chunk,
        input::Input,
        interleaved::InterleavedWork,
        k_block::{K, KBlock},
        microtile::Microtile,
        pointer_loop::PointerLoop,
        prefetch::Prefetcher,
        view::View,
    },
    plan::{GroupPlan, Plan, Side},
};

const FMA: MacShape = MacShape::float(F32);

pub(in crate::lower) struct GroupedMicrokernel<'a> {
    plan: &'a Plan<'a>,
    groups: &'a GroupPlan,
    microtile: &'a Microtile,
    /// The columns of each vector.
    vectors: Vec<Chunk>,
    /// If the tile decodes its own weights.
    decoder: Option<Decoder<'a>>,
}

impl<'a> GroupedMicrokernel<'a> {
    pub fn new(
        b: &mut Builder,
        plan: &'a Plan,
        groups: &'a GroupPlan,
        microtile: &'a Microtile,
    ) -> Self {
        let vectors = Chunk::first(microtile.lanes.size).split(plan.lanes.count).collect();
        let encoding = &plan.inputs[Side::B].encoding;
        let decoder = groups.decodes_in_tiles().then(|| Decoder::new(b, plan, groups, encoding));
        Self { plan, groups, microtile, vectors, decoder }
    }

    /// Emits the loop, and returns the totals: for each row of the tile, its vectors.
    pub fn emit(
        &self,
        b: &mut Builder,
        inputs: [Input; 2],
        interleaved: &[InterleavedWork],
        k_block: KBlock,
    ) -> Vec<Vec<Vreg>> {
        if !self.groups.folds() {
            let mut totals = Accumulators::new(self.plan, self.microtile);
            totals.begin(b, false, true);
            self.for_each_span(b, inputs, interleaved, k_block, |b, inputs| {
                self.multiply(b, &mut totals, inputs)
            });
            return totals.reduce(b);
        }
        let zero = |b: &mut Builder| b.vector(Type::holding(1, F32), Op::Zero);
        let row = |_| self.vectors.iter().map(|_| zero(b)).collect();
        let totals: Vec<Vec<Vreg>> = (0..self.microtile.result_rows()).map(row).collect();
        self.for_each_span(b, inputs, interleaved, k_block, |b, inputs| {
            let partial_sums = self.partial_sums(b, inputs);
            self.fold(b, &totals, &partial_sums, inputs);
        });
        totals
    }

    fn for_each_span(
        &self,
        b: &mut Builder,
        inputs: [Input; 2],
        interleaved: &[InterleavedWork],
        k_block: KBlock,
        mut body: impl FnMut(&mut Builder, [Input; 2]),
    ) {
        let (trip, GroupPlan { size, span, .. }) = (self.plan.trip_k(), *self.groups);
        let mut views = Input::views(&inputs);
        let own = views.len();
        views.extend(interleaved.iter().flat_map(InterleavedWork::views));
        k_block.walk(b, [trip, size], &views, |b, views, extent| {
            let (views, mut others) = views.split_at(own);
            if extent.fixed() == Some(trip) {
                interleaved.iter().for_each(|work| work.emit(b, self.plan, &mut others));
            }
            for start in (0..extent.size).step_by(size as usize) {
                let group = Vec::from_iter(views.iter().map(|view| view.moved(b, K, start.into())));
                PointerLoop::along_k("spans of the group", size, span).emit(
                    b,
                    &group,
                    |b, views| body(b, Input::with_views(inputs, views)),
                );
            }
        });
    }

    fn partial_sums(&self, b: &mut Builder, inputs: [Input; 2]) -> Vec<Vec<Vreg>> {
        let decoder =
            self.decoder.as_ref().map(|it| it.for_group(b, inputs[Side::B], &self.vectors));
        let mut sums = Accumulators::new(self.plan, self.microtile).decoding(decoder);
        sums.begin(b, self.groups.span == self.groups.chunk, true);
        self.multiply(b, &mut sums, inputs);
        sums.reduce(b)
    }

    /// The steps of one span.
    fn multiply(&self, b: &mut Builder, sums: &mut Accumulators, inputs: [Input; 2]) {
        let GroupPlan { span, chunk, .. } = *self.groups;
        if let Some(scales) = inputs[Side::B].scales {
            Prefetcher::new(self.plan, self.microtile).step(b, Side::B, scales, 0);
        }
        let chunks = PointerLoop::along_k("chunks of the span", span, chunk);
        chunks.emit(b, &inputs.map(|input| input.view), |b, views| {
            sums.trip(b, [views[0], views[1]], chunk);
        });
    }

    /// Adds the scaled partial sums to the totals.
    fn fold(&self, b: &mut Builder, totals: &[Vec<Vreg>], sums: &[Vec<Vreg>], inputs: [Input; 2]) {
        let [rows, weights] = inputs;
        let Some(scales) = weights.scales else { return };
        for (index, &columns) in self.vectors.iter().enumerate() {
            let (ty, scales) = (Type::holding(columns.len, F32), load_floats(b, scales, columns));
            let zeros =
                rows.corrections.and(weights.corrections).map(|it| self.zeros(b, it, columns));
            for ((row, totals), sums) in (0..).zip(totals).zip(sums) {
                let sum = self.corrected(b, ty, sums[index], zeros, rows.corrections, row);
                let factor = rows.scales.map_or(scales, |of_rows| {
                    let of_row = self.broadcast(b, ty, of_rows, row);
                    b.vector(ty, Op::Binary(BinaryOp::Mul, scales, of_row))
                });
                b.multiply_add(totals[index], ty, FMA, sum, Source::Reg(factor));
            }
        }
    }

    /// The zero points of the levels as they were multiplied.
    fn zeros(&self, b: &mut Builder, zeros: View, columns: Chunk) -> Vreg {
        let (ty, zeros) = (Type::holding(columns.len, F32), load_floats(b, zeros, columns));
        match self.groups.offset {
            0 => zeros,
            offset => b.with_constant(ty, BinaryOp::Add, offset.into(), zeros),
        }
    }

    /// A partial sum as a float, less the zero point's share. That is exact: each term is an integer
    /// of at most 24 significant bits.
    fn corrected(
        &self,
        b: &mut Builder,
        ty: Type,
        sum: Vreg,
        zeros: Option<Vreg>,
        row_sums: Option<View>,
        row: u32,
    ) -> Vreg {
        if self.groups.input == F32 {
            return sum;
        }
        let sum = b.vector(ty, Op::Convert { from: I32, source: Source::Reg(sum) });
        let Some(row_sums) = row_sums else { return sum };
        let row_sum = self.broadcast(b, ty, row_sums, row);
        match zeros {
            Some(zeros) => b.multiply_add(sum, ty, FMA, zeros, row_sum),
            None => b.update(sum, ty, Op::Binary(BinaryOp::Add, sum, row_sum)),
        }
        sum
    }

    fn broadcast(&self, b: &mut Builder, ty: Type, view: View, row: u32) -> Source {
        let source = Source::Broadcast(view.address(b, [row, 0]));
        let folds = self.plan.capabilities.folds_broadcasts;
        if folds { source } else { Source::Reg(b.in_register(ty, source)) }
    }
}
