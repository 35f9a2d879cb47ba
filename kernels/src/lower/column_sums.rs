//! The sums of B's columns that correct the results of an offset A.
//!
//! Flipping the sign bit of A's bytes moves each by 128, so a tile's sums gain what a row of flipped
//! zeros would give. That row is computed here, with the microkernel's own multiply-add, once for
//! each micropanel of B. A packed constant B has no room for it: that holds its encoding alone.

use super::{extent::Chunk, k_block::KBlock, pointer_loop::PointerLoop, view::View};
use crate::{
    ElementType::I32,
    ir::{Builder, Int, Op, Source, Type},
    plan::{Plan, Side},
};

/// Four flipped zeros.
const FLIPPED_ZEROS: u32 = 0x8080_8080;

/// So many sums hide the latency of a multiply-add, and fit any register file.
const VECTORS_AT_ONCE: u32 = 8;

/// One `i32` for each column of whole panels, from `base` on.
pub(super) fn view(base: Int) -> View {
    View { is_padded: true, ..View::plain(base, I32, [Int::ONE, Int::ZERO]) }
}

/// Fills the second view from the packed panels in the first that cover so many columns.
pub(super) fn compute(
    b: &mut Builder,
    plan: &Plan,
    columns: Int,
    k_block: KBlock,
    views: [View; 2],
) {
    let width = plan.inputs[Side::B].panel;
    let panels = PointerLoop::over_panels(b, columns, width);
    panels.emit(b, &views, |b, views| {
        for columns in Chunk::first(width).split(VECTORS_AT_ONCE * plan.lanes.count) {
            sum_along_k(b, plan, columns, k_block, [views[0], views[1]]);
        }
    });
}

fn sum_along_k(
    b: &mut Builder,
    plan: &Plan,
    columns: Chunk,
    k_block: KBlock,
    [from, to]: [View; 2],
) {
    let (mac, ty) = (plan.lanes.mac, Type::holding(plan.lanes.count, I32));
    let row = b.pattern(ty.bytes, FLIPPED_ZEROS);
    let starts = columns.split(ty.lanes()).map(|vector| vector.start);
    let sums = Vec::from_iter(starts.map(|start| (start, b.vector(ty, Op::Zero))));
    k_block.walk(b, [mac.depth; 2], &[from], |b, views, _| {
        for &(start, sum) in &sums {
            let address = views[0].address(b, [start, 0]);
            let weights = b.in_register(ty.untyped(), Source::Memory(address));
            b.multiply_add(sum, ty, mac, row, Source::Reg(weights));
        }
    });
    for (start, sum) in sums {
        let address = to.address(b, [start, 0]);
        b.store_bytes(sum, address, ty.bytes);
    }
}
