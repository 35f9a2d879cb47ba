//! The loops that pack A or B into micropanels, whose elements lie in the order in which the
//! microkernel reads them.
//!
//! A last, partial micropanel and a last, partial tile along K are padded with zeros.

use super::{
    copy::{Transfer, copy_tile},
    extent::{Extent, with_remainder},
    k_block::{K, KBlock},
    partition::{IndexRange, Partition},
    pointer_loop::PointerLoop,
    view::View,
};
use crate::{
    ir::{Builder, Int},
    plan::{Plan, Side},
};

/// Packs consecutive micropanels of one operand, over one block of K.
pub(super) struct PanelPacker<'a> {
    pub plan: &'a Plan<'a>,
    side: Side,
    pub k_block: KBlock,
    /// The number of micropanels of full width.
    whole: Int,
    /// The size of the dimension. What the panels' width leaves of it is a last, partial panel.
    end: Int,
    /// A condition: positive if that partial panel is among those to pack.
    has_end: Int,
}

impl<'a> PanelPacker<'a> {
    /// The panels that cover `len` rows or columns.
    pub fn covering(
        b: &mut Builder,
        plan: &'a Plan,
        side: Side,
        len: Int,
        k_block: KBlock,
    ) -> Self {
        let whole = b.div(len, plan.inputs[side].panel);
        Self { plan, side, k_block, whole, end: len, has_end: Int::ONE }
    }

    /// The panels under a range of tiles.
    pub fn under(
        b: &mut Builder,
        plan: &'a Plan,
        partition: &Partition,
        range: IndexRange,
        k_block: KBlock,
    ) -> Self {
        let all = Self::covering(b, plan, partition.side, partition.size, k_block);
        let per_tile = partition.axis.tile / plan.inputs[partition.side].panel;
        let end = b.min(range.end * per_tile, all.whole);
        let has_end = b.sub(range.end * per_tile, all.whole);
        Self { whole: b.sub(end, range.first * per_tile), has_end, ..all }
    }

    /// Emits the loops. The inner one follows the source's rows, so that memory is read in order.
    pub fn pack(&self, b: &mut Builder, from: View, to: View, scales: Option<View>) {
        let steps = [self.plan.packing_k(self.side), self.plan.config.tile_k];
        let views: Vec<View> = [from, to].into_iter().chain(scales).collect();
        let copy = |b: &mut Builder, views: &[View], extents| {
            let (scales, vector_bytes) =
                (views.get(2).copied(), self.plan.capabilities.vector_bytes);
            copy_tile(b, Transfer { from: views[0], to: views[1], scales, vector_bytes }, extents);
        };
        if from.contiguous_len(K) > 1 {
            self.for_each(b, &views, |b, views, width| {
                self.k_block
                    .walk(b, steps, views, |b, views, depth| copy(b, views, [width, depth]));
            });
        } else {
            self.k_block.walk(b, steps, &views, |b, views, depth| {
                self.for_each(b, views, |b, views, width| copy(b, views, [width, depth]));
            });
        }
    }

    /// The loop over the panels, which advances `views`.
    pub fn for_each(
        &self,
        b: &mut Builder,
        views: &[View],
        mut body: impl FnMut(&mut Builder, &[View], Extent),
    ) {
        let size = self.plan.inputs[self.side].panel;
        let pointer_loop = PointerLoop { label: "panels", dim: 0, step: size, trips: self.whole };
        pointer_loop.emit(b, views, |b, views| body(b, views, Extent::exact(size)));
        b.when("last panel", self.has_end, |b| {
            with_remainder(b, self.end, size, |b, valid| {
                let views = pointer_loop.after(b, views);
                body(b, &views, Extent { valid, size });
            });
        });
    }
}
