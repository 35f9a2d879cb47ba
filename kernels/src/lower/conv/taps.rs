//! The loops of a direct convolution's microkernel: over tiles of channels, the rows of the kernel,
//! and the taps of a row. Each tap adds a small product to the tile, with the steps of any product.
//!
//! Taps in the padding are skipped, unless a slice holds their zeros. Above and below the image,
//! the loop over rows has fewer trips. At the left and the right, a tile has a body of its own, in
//! which each tap serves a static range of pixels.

use super::{
    depthwise,
    image::{Image, Tap},
};
use crate::{
    ir::{Builder, Int, Vreg},
    lower::{
        extent::Chunk,
        k_block::{K, KBlock},
        microkernel::Microkernel,
        microtile::Microtile,
        view::View,
    },
    plan::{DirectPlan, Plan, Side},
};

/// The part of later weights that one tile prefetches, so many bytes with each tile of channels.
#[derive(Clone, Copy)]
pub(super) struct WeightsPrefetch {
    /// By panel, and by channel.
    pub view: View,
    pub bytes: u32,
}

pub(super) struct TapLoops<'a> {
    pub plan: &'a Plan<'a>,
    pub direct: &'a DirectPlan,
    pub microtile: &'a Microtile,
    pub image: &'a Image,
    /// From one tap of the weights to the next.
    pub tap_bytes: u32,
    /// How many rows of the kernel are not skipped as padding.
    pub rows: Int,
    /// Where the tile starts in its row, if it lies at the border.
    pub border: Option<u32>,
    pub prefetch: Option<WeightsPrefetch>,
}

impl TapLoops<'_> {
    /// Emits the loops, and returns the tile's sums. `inputs` are at the first tap not skipped.
    pub fn emit(&self, b: &mut Builder, inputs: [View; 2], k_block: KBlock) -> Vec<Vec<Vreg>> {
        let mut microkernel = Microkernel::begin(b, self.plan, self.microtile);
        let views = Vec::from_iter(inputs.into_iter().chain(self.prefetch.map(|it| it.view)));
        let (label, depth) = ("tiles of channels", self.plan.config.tile_k);
        k_block.walk_as(b, label, [depth; 2], &views, |b, views, channels| {
            self.prefetch.inspect(|it| self.prefetch_panels(b, views[2], 0, it.bytes));
            let down = self.image.row_bytes() * i64::from(self.image.windows[0].dilation);
            let steps = [down.into(), Int::from(self.tap_bytes) * self.direct.conv.kernel[1]];
            let channels = channels.fixed().unwrap_or(depth);
            repeat(b, "rows of the kernel", self.rows, [views[0], views[1]], steps, |b, inputs| {
                self.row(b, &mut microkernel, inputs, channels);
            });
        });
        microkernel.finish(b)
    }

    /// All taps of one row of the kernel.
    fn row(
        &self,
        b: &mut Builder,
        microkernel: &mut Microkernel,
        inputs: [View; 2],
        channels: u32,
    ) {
        let (width, unrolled) = (self.direct.conv.kernel[1], self.plan.config.unroll_k);
        let trips =
            if self.border.is_none() && width >= 2 * unrolled { width / unrolled } else { 0 };
        let steps = self.offsets(b, unrolled);
        repeat(b, "trips along the row", trips.into(), inputs, steps, |b, inputs| {
            self.trip(b, microkernel, inputs, Chunk::first(unrolled), channels);
        });
        let rest = Chunk { start: trips * unrolled, len: width - trips * unrolled };
        rest.split(unrolled).for_each(|taps| self.trip(b, microkernel, inputs, taps, channels));
    }

    /// Some taps of a row, in straight-line code.
    fn trip(
        &self,
        b: &mut Builder,
        microkernel: &mut Microkernel,
        inputs: [View; 2],
        taps: Chunk,
        channels: u32,
    ) {
        self.prefetch_ahead(b, inputs[Side::B], taps);
        let taps = Vec::from_iter(taps.indices().map(|tap| self.tap(b, inputs, tap)));
        if self.direct.is_depthwise {
            return depthwise::multiply(b, self.microtile, microkernel.accumulators(), &taps);
        }
        for Tap { inputs, pixels } in taps.into_iter().filter(|tap| !tap.pixels.is_empty()) {
            microkernel.add_product(b, inputs, channels, pixels);
        }
    }

    fn tap(&self, b: &mut Builder, inputs: [View; 2], tap: u32) -> Tap {
        let offsets = self.offsets(b, tap);
        let moved = |side: Side| inputs[side].plus_bytes(b, offsets[side]);
        let extent = self.microtile.extent(Side::A);
        let count = extent.fixed().unwrap_or(extent.size);
        let pixels = self.border.map_or(0..count, |start| {
            let inside = self.direct.conv.windows()[1].inside(tap);
            inside.start.saturating_sub(start)..inside.end.saturating_sub(start).min(count)
        });
        Tap { inputs: Side::BOTH.map(moved), pixels }
    }

    /// The bytes from the first tap of a row to this one, in the input and in the weights.
    fn offsets(&self, b: &mut Builder, tap: u32) -> [Int; 2] {
        let column = i64::from(tap) * i64::from(self.image.windows[1].dilation);
        [self.image.column_offset(b, column), Int::from(self.tap_bytes) * tap]
    }

    /// Prefetches these taps of a later tile of channels.
    fn prefetch_ahead(&self, b: &mut Builder, weights: View, taps: Chunk) {
        let config = &self.plan.config;
        if config.prefetch_b > 0 {
            let channels = config.prefetch_b.div_ceil(self.direct.conv.taps());
            let later = weights.moved(b, K, channels.next_multiple_of(config.tile_k).into());
            self.prefetch_panels(b, later, taps.start * self.tap_bytes, taps.len * self.tap_bytes);
        }
    }

    /// Prefetches the same bytes of each panel that the tile spans.
    fn prefetch_panels(&self, b: &mut Builder, weights: View, start: u32, bytes: u32) {
        let filters = Chunk::first(self.microtile.extent(Side::B).size);
        for panel in filters.split(self.plan.inputs[Side::B].panel) {
            let first = weights.offset(b, [panel.start, 0]) + start;
            weights.prefetch(b, first, bytes);
        }
    }
}

/// A loop that advances each of two views by so many bytes.
fn repeat(
    b: &mut Builder,
    label: &'static str,
    trips: Int,
    views: [View; 2],
    steps: [Int; 2],
    mut body: impl FnMut(&mut Builder, [View; 2]),
) {
    b.repeat(label, trips, &[0, 1].map(|at| (views[at].base, steps[at])), |b, bases| {
        body(b, [0, 1].map(|at| View { base: bases[at], ..views[at] }));
    });
}
