//! The loops that pack panels of A or B.

use super::{
    depth::{Depth, K},
    extent::{Extent, with_rest},
    tiling::{Range, Tiling},
    transfer::Transfer,
    view::{Sweep, View},
};
use crate::{
    ir::{Builder, Int},
    plan::{Plan, Side},
};

/// Some panels of an operand, over one block of K.
pub(super) struct Panels<'a> {
    plan: &'a Plan<'a>,
    side: Side,
    depth: Depth,
    whole: Int,
    /// What the panel's width leaves of this is a last, partial panel, if `has_end` is positive.
    end: Int,
    has_end: Int,
}

impl<'a> Panels<'a> {
    /// The panels that cover `len` rows or columns.
    pub fn covering(b: &mut Builder, plan: &'a Plan, side: Side, len: Int, depth: Depth) -> Self {
        let whole = b.div(len, plan.feeds[side].panel);
        Self { plan, side, depth, whole, end: len, has_end: Int::ONE }
    }

    /// The panels under a range of tiles.
    pub fn under(
        b: &mut Builder,
        plan: &'a Plan,
        tiling: &Tiling,
        range: Range,
        depth: Depth,
    ) -> Self {
        let all = Self::covering(b, plan, tiling.side, tiling.size, depth);
        let per_tile = tiling.axis.tile / plan.feeds[tiling.side].panel;
        let end = b.min(range.end * per_tile, all.whole);
        let has_end = b.sub(range.end * per_tile, all.whole);
        Self { whole: b.sub(end, range.first * per_tile), has_end, ..all }
    }

    /// The loops follow the source's rows, so that it is read in order.
    pub fn pack(&self, b: &mut Builder, from: View, to: View, scales: Option<View>) {
        let steps = [self.plan.packing_k(self.side), self.plan.config.tile_k];
        let views: Vec<View> = [from, to].into_iter().chain(scales).collect();
        let copy = |b: &mut Builder, views: &[View], extents| {
            let (scales, vector_bytes) = (views.get(2).copied(), self.plan.traits.vector_bytes);
            Transfer { from: views[0], to: views[1], scales, vector_bytes }.run(b, extents);
        };
        if from.run(K) > 1 {
            self.for_each(b, &views, |b, views, width| {
                self.depth.walk(b, steps, views, |b, views, depth| copy(b, views, [width, depth]));
            });
        } else {
            self.depth.walk(b, steps, &views, |b, views, depth| {
                self.for_each(b, views, |b, views, width| copy(b, views, [width, depth]));
            });
        }
    }

    fn for_each(
        &self,
        b: &mut Builder,
        views: &[View],
        mut body: impl FnMut(&mut Builder, &[View], Extent),
    ) {
        let size = self.plan.feeds[self.side].panel;
        let sweep = Sweep { label: "panels", dim: 0, step: size, trips: self.whole };
        sweep.run(b, views, |b, views| body(b, views, Extent::exact(size)));
        b.when("last panel", self.has_end, |b| {
            with_rest(b, self.end, size, |b, valid| {
                let views = sweep.after(b, views);
                body(b, &views, Extent { valid, size });
            });
        });
    }
}
