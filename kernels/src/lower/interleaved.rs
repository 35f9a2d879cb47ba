//! Work that the inner loop does on the side, a little in each trip, while its multiply-adds keep
//! the other ports free: prefetching a later panel, and packing the present one.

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
    /// The views that the loop moves along K for it.
    pub fn views(&self) -> Vec<View> {
        match self {
            Self::Prefetch(slice) => vec![slice.view],
            Self::Pack(fused_pack) => vec![fused_pack.from, fused_pack.to],
        }
    }

    /// One trip's worth. It takes its moved views from the front of `views`.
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

/// A panel that the first tile to read it packs.
#[derive(Clone, Copy)]
pub(super) struct FusedPack {
    pub from: View,
    pub to: View,
    pub width: Extent,
}

impl FusedPack {
    /// Packs what whole trips leave of K. This comes before the inner loop.
    pub fn pack_tail(&self, b: &mut Builder, plan: &Plan, side: Side, k_block: KBlock) {
        let trip = plan.trip_k();
        b.when("last block of K", k_block.is_last, |b| {
            let (done, rest) = (k_block.steps(b, trip) * trip, b.rem(k_block.total, trip));
            let [from, to] = [self.from, self.to].map(|view| view.moved(b, K, done));
            PanelPacker::covering(b, plan, side, self.width.valid, KBlock::whole(rest))
                .pack(b, from, to, None);
        });
    }
}

/// What one tile prefetches of a later panel: in each trip, some runs of adjacent bytes. The
/// tiles that read the present panel divide the later one among them.
#[derive(Clone, Copy)]
pub(super) struct PrefetchSlice {
    /// From run to run, and from trip to trip.
    view: View,
    rows: u32,
    bytes: u32,
}

impl PrefetchSlice {
    /// For the tile at this place among those that read the present panel.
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
            // Each tile takes a stretch of each packed panel.
            let width = plan.inputs[side].panel;
            let bytes = (width * trip * element).div_ceil(readers);
            let stretch = b.mul(position, trips) * trip;
            let pitch = panel.dims[0].offset(b, width.into());
            slice([pitch, bytes.into()], tile / width, bytes).moved(b, K, stretch)
        } else if panel.contiguous_len(K) > 1 {
            // Each takes some of the rows, which run along K.
            let (rows, bytes) = (tile.div_ceil(readers), trip * element);
            let whole = slice([step(0, 1), bytes.into()], rows, bytes);
            let first = b.rem(position, tile.div_ceil(rows)) * rows;
            whole.moved(b, 0, first)
        } else {
            // Each takes a stretch of K. The line of a run's first byte came with the panel before,
            // unless the run starts it, so the lines are counted from the last byte.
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
            for offset in (0..self.bytes).step_by(CACHE_LINE as usize) {
                let address = b.address(self.view.base, start + offset);
                b.prefetch(address);
            }
        }
    }
}
