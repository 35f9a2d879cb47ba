//! Widens micropanels of a narrow, prepacked B into scratch.
//!
//! A conversion in the microkernel may take the place of a multiply-add, in every tile. Here it is
//! done once for all the tiles that read a micropanel, and the weights stay narrow in memory.
//!
//! Both sides have the same encoding and hold whole tiles, so a tile is copied as one flat row.
//! Grouped weights go through their [`Decoder`] instead.

use super::{
    copy::{Transfer, copy_tile},
    decode::Decoder,
    extent::Extent,
    input::Input,
    k_block::{K, KBlock},
    pointer_loop::PointerLoop,
    view::View,
};
use crate::{
    ir::{Builder, Int},
    plan::{Plan, Side},
};

/// Widens the micropanels that cover so many columns into a buffer, and returns what tiles read.
pub(super) fn widen_panels(
    b: &mut Builder,
    plan: &Plan,
    columns: Int,
    k_block: KBlock,
    from: Input,
    to: View,
) -> Input {
    if let Some(groups) = &plan.groups {
        let decoder = Decoder::new(b, plan, groups, &plan.inputs[Side::B].encoding);
        return decoder.decode_panels(b, columns, k_block, from, to);
    }
    let (width, depth) = (plan.inputs[Side::B].panel, plan.config.tile_k);
    let copy_tiles = |b: &mut Builder, views: &[View], along_k: Extent| {
        for k in (0..along_k.size).step_by(depth as usize) {
            let [from, to] = [views[0], views[1]].map(|view| {
                View::plain(view.moved(b, K, k.into()).base, view.element, [Int::ONE, Int::ZERO])
            });
            let transfer = Transfer::new(from, to, plan.capabilities.vector_bytes);
            copy_tile(b, transfer, [width * depth, 1].map(Extent::exact));
        }
    };
    let panels = PointerLoop::over_panels(b, columns, width);
    panels.emit(b, &[from.view, to], |b, views| {
        k_block.walk(b, [plan.trip_k(), depth], views, copy_tiles);
    });
    to.into()
}
