//! Work that the inner loop does on the side, a little in each trip, while its multiply-adds keep
//! the other ports free: prefetching a later panel, and packing the present one.

use super::{
    depth::{Depth, K},
    extent::Extent,
    pack::Panels,
    product::CACHE_LINE,
    transfer::Transfer,
    view::{Stride, View},
};
use crate::{
    ir::{Builder, Int},
    plan::{Plan, Side},
};

#[derive(Clone, Copy)]
pub(super) enum Chore {
    Prefetch(Share),
    Pack(Filling),
}

impl Chore {
    /// The views that the loop moves along K for it.
    pub fn views(&self) -> Vec<View> {
        match self {
            Self::Prefetch(share) => vec![share.view],
            Self::Pack(filling) => vec![filling.from, filling.to],
        }
    }

    /// One trip's worth. It takes its moved views from the front of `views`.
    pub fn run(&self, b: &mut Builder, plan: &Plan, views: &mut &[View]) {
        let own;
        (own, *views) = views.split_at(self.views().len());
        match *self {
            Self::Prefetch(share) => Share { view: own[0], ..share }.prefetch(b),
            Self::Pack(Filling { width, .. }) => {
                let vector_bytes = plan.traits.vector_bytes;
                Transfer { from: own[0], to: own[1], scales: None, vector_bytes }
                    .run(b, [width, Extent::exact(plan.trip_k())]);
            }
        }
    }
}

/// A panel that the first tile to read it packs.
#[derive(Clone, Copy)]
pub(super) struct Filling {
    pub from: View,
    pub to: View,
    pub width: Extent,
}

impl Filling {
    /// Packs what whole trips leave of K. This comes before the inner loop.
    pub fn pack_tail(&self, b: &mut Builder, plan: &Plan, side: Side, depth: Depth) {
        let trip = plan.trip_k();
        b.when("last block of K", depth.is_last, |b| {
            let (done, rest) = (depth.steps(b, trip) * trip, b.rem(depth.total, trip));
            let [from, to] = [self.from, self.to].map(|view| view.moved(b, K, done));
            Panels::covering(b, plan, side, self.width.valid, Depth::whole(rest))
                .pack(b, from, to, None);
        });
    }
}

/// What one tile prefetches of a later panel: in each trip, some runs of adjacent bytes. The
/// tiles that read the present panel divide the later one among them.
#[derive(Clone, Copy)]
pub(super) struct Share {
    /// From run to run, and from trip to trip.
    view: View,
    runs: u32,
    bytes: u32,
}

impl Share {
    /// For the tile at this place among those that read the present panel.
    pub fn of(
        b: &mut Builder,
        plan: &Plan,
        side: Side,
        panel: View,
        place: Int,
        depth: Depth,
    ) -> Self {
        let (tile, trip, element) = (plan.axes[side].tile, plan.trip_k(), panel.element.bytes());
        let (sharers, trips) =
            (plan.axes[side.other()].most_tiles_in_a_block(), depth.steps(b, trip));
        let mut step = |dim: usize, count: u32| panel.dims[dim].offset(b, count.into());
        let share = |[pitch, advance]: [Int; 2], runs, bytes| Self {
            view: View { dims: [Stride::plain(pitch), Stride::every(trip, advance)], ..panel },
            runs,
            bytes,
        };
        if panel.is_padded {
            // Each tile takes a stretch of each packed panel.
            let width = plan.feeds[side].panel;
            let bytes = (width * trip * element).div_ceil(sharers);
            let stretch = b.mul(place, trips) * trip;
            let pitch = panel.dims[0].offset(b, width.into());
            share([pitch, bytes.into()], tile / width, bytes).moved(b, K, stretch)
        } else if panel.run(K) > 1 {
            // Each takes some of the rows, which run along K.
            let (runs, bytes) = (tile.div_ceil(sharers), trip * element);
            let whole = share([step(0, 1), bytes.into()], runs, bytes);
            let first = b.rem(place, tile.div_ceil(runs)) * runs;
            whole.moved(b, 0, first)
        } else {
            // Each takes a stretch of K. The line of a run's first byte came with the panel before,
            // unless the run starts it, so the lines are counted from the last byte.
            let (runs, bytes) = (trip.div_ceil(sharers), tile * element);
            let mut whole = share([step(K, 1), step(K, runs)], runs, bytes);
            whole.view.base = whole.view.base + (bytes - 1) % CACHE_LINE;
            let place = b.rem(place, trip.div_ceil(runs));
            let stretch = b.mul(place, trips) * trip;
            whole.moved(b, K, stretch)
        }
    }

    fn moved(self, b: &mut Builder, dim: usize, distance: Int) -> Self {
        Self { view: self.view.moved(b, dim, distance), ..self }
    }

    fn prefetch(&self, b: &mut Builder) {
        for run in 0..self.runs {
            let start = self.view.offset(b, [run, 0]);
            for offset in (0..self.bytes).step_by(CACHE_LINE as usize) {
                let address = b.address(self.view.base, start + offset);
                b.prefetch(address);
            }
        }
    }
}
