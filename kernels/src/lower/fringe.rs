//! Runs a block's [fringe](crate::plan::Plan::fringe) as a macrokernel of its own.
//!
//! Its columns are packed before the block's main tiles, and multiplied after them. By then the
//! small stores of the packing have reached the cache, so the wide loads need not wait for them.

use super::{
    k_block::K,
    macrokernel::Macrokernel,
    pack::PanelPacker,
    partition::{IndexRange, Partition},
};
use crate::ir::{Builder, Int};

/// Emits a block, and its fringe if it is the last along the lanes.
pub(super) fn emit_with_fringe(b: &mut Builder, block: &Macrokernel) {
    let fringe = (block.plan.fringe.as_deref(), block.unpacked, block.scratch.fringe);
    let (Some(plan), Some(unpacked), Some(buffer)) = fringe else {
        return block.emit(b);
    };
    let (side, k_block) = (plan.lanes.side, block.k_block);
    let (main, axis) = (block.partitions[side], plan.axes[side]);
    let tiles = main.tile_count(b);
    let is_last = b.sub(block.ranges[side].end, tiles) + 1;
    b.when("last block along the lanes", is_last, |b| {
        b.comment(format!("pack the fringe of {}", side.name()));
        let from = unpacked.moved(b, 0, main.size).moved(b, K, k_block.start());
        PanelPacker::covering(b, plan, side, Int::from(main.axis.fringe), k_block)
            .pack(b, from, buffer, None);
    });
    block.emit(b);
    b.when("last block along the lanes", is_last, |b| {
        b.comment("the fringe, vectorised along K");
        let (mut partitions, mut ranges, mut inputs) =
            (*block.partitions, block.ranges, block.inputs);
        let first = b.div(main.size, axis.tile);
        partitions[side] = Partition { axis, size: main.size + main.axis.fringe, ..main };
        ranges[side] = IndexRange { first, end: first + 1 };
        inputs[side] = buffer.with_origin(b, 0, main.size).into();
        Macrokernel { plan, partitions: &partitions, ranges, inputs, ..*block }.emit(b);
    });
}
