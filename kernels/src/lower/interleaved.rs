//! Work that is interleaved with the microkernel's multiply-adds, a little in each trip of its
//! loop: prefetching a later micropanel, and packing the present one.
//!
//! The multiply-adds leave the load and store ports partly idle, so this work costs less here than
//! in a loop of its own. It happens only in whole trips.

use super::{
    copy::{Transfer, copy_tile},
    extent::Extent,
    k_block::{K, KBlock},
    pack::PanelPacker,
    view::{Stride, View},
};
use crate::{
    ir::{Builder, CACHE_LINE, Int},
    plan::{Plan, Side},
};

#[derive(Clone, Copy)]
pub(super) enum InterleavedWork {
    Prefetch(PrefetchSlice),
    Pack(FusedPack),
}

impl InterleavedWork {
    /// The views that the microkernel's loop must advance along K for this work.
    pub fn views(&self) -> Vec<View> {
        match self {
            Self::Prefetch(slice) => vec![slice.view],
            Self::Pack(fused_pack) => vec![fused_pack.from, fused_pack.to],
        }
    }

    /// Emits one trip's work. It takes its own views, as the loop has advanced them, from the front
    /// of `views`.
    pub fn emit(&self, b: &mut Builder, plan: &Plan, views: &mut &[View]) {
        let own;
        (own, *views) = views.split_at(self.views().len());
        match *self {
            Self::Prefetch(slice) => PrefetchSlice { view: own[0], ..slice }.prefetch(b),
            Self::Pack(FusedPack { width, .. }) => {
                let transfer = Transfer::new(own[0], own[1], plan.capabilities.vector_bytes);
                copy_tile(b, transfer, [width, Extent::exact(plan.trip_k())]);
            }
        }
    }
}

/// Packs a micropanel during the first microkernel call that reads it. Each trip copies what the
/// same trip then multiplies.
#[derive(Clone, Copy)]
pub(super) struct FusedPack {
    pub from: View,
    pub to: View,
    /// Its rows of A, or its columns of B.
    pub width: Extent,
}

impl FusedPack {
    /// Packs the end of K that fills no whole trip. This comes before the microkernel's loop.
    pub fn pack_tail(&self, b: &mut Builder, plan: &Plan, side: Side, k_block: KBlock) {
        b.when("last block of K", k_block.is_last, |b| {
            let (start, remainder) = k_block.remainder(b, plan.trip_k());
            let [from, to] = [self.from, self.to].map(|view| view.moved(b, K, start));
            PanelPacker::covering(b, plan, side, self.width.valid, remainder)
                .pack(b, from, to, None);
        });
    }
}

/// The part of a later micropanel that one tile prefetches. The tiles that read the present
/// micropanel divide the later one among them, which spreads the memory traffic evenly.
#[derive(Clone, Copy)]
pub(super) struct PrefetchSlice {
    /// Dimension 0 goes from row to row, and [`K`] from trip to trip.
    view: View,
    /// Each trip prefetches so many rows of `bytes` adjacent bytes.
    rows: u32,
    bytes: u32,
}

impl PrefetchSlice {
    /// The slice of `panel` for the tile at `position` among those that read the present
    /// micropanel.
    pub fn of(
        b: &mut Builder,
        plan: &Plan,
        side: Side,
        panel: View,
        position: Int,
        k_block: KBlock,
    ) -> Self {
        let (tile, trip, element) = (plan.axes[side].tile, plan.trip_k(), panel.element.bytes());
        let (readers, trips) =
            (plan.axes[side.other()].most_tiles_in_a_block(), k_block.steps(b, trip));
        let mut step = |dim: usize, count: u32| panel.dims[dim].offset(b, count.into());
        let slice = |[pitch, advance]: [Int; 2], rows, bytes| Self {
            view: View { dims: [Stride::plain(pitch), Stride::every(trip, advance)], ..panel },
            rows,
            bytes,
        };
        if panel.is_padded {
            // Packed micropanels are contiguous, so each tile takes a stretch of each.
            let width = plan.inputs[side].panel;
            let per_trip = step(K, trip).constant().filter(|_| plan.groups.is_some());
            let bytes = per_trip.map_or(width * trip * element, |it| it as u32).div_ceil(readers);
            let stretch = b.mul(position, trips) * trip;
            let pitch = panel.dims[0].offset(b, width.into());
            slice([pitch, bytes.into()], tile / width, bytes).moved(b, K, stretch)
        } else if panel.contiguous_len(K) > 1 {
            // The stored rows run along K, so each tile takes some of the rows.
            let (rows, bytes) = (tile.div_ceil(readers), trip * element);
            let whole = slice([step(0, 1), bytes.into()], rows, bytes);
            let first = b.rem(position, tile.div_ceil(rows)) * rows;
            whole.moved(b, 0, first)
        } else {
            // The stored rows run across K, so each tile takes a stretch of K. A row's first cache
            // line usually came with the panel before, so lines are counted from its last byte.
            let (rows, bytes) = (trip.div_ceil(readers), tile * element);
            let mut whole = slice([step(K, 1), step(K, rows)], rows, bytes);
            whole.view.base = whole.view.base + (bytes - 1) % CACHE_LINE;
            let position = b.rem(position, trip.div_ceil(rows));
            let stretch = b.mul(position, trips) * trip;
            whole.moved(b, K, stretch)
        }
    }

    fn moved(self, b: &mut Builder, dim: usize, distance: Int) -> Self {
        Self { view: self.view.moved(b, dim, distance), ..self }
    }

    fn prefetch(&self, b: &mut Builder) {
        for row in 0..self.rows {
            let start = self.view.offset(b, [row, 0]);
            self.view.prefetch(b, start, self.bytes);
        }
    }
}
