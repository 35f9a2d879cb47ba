//! The entries for a constant B: its packed size, its packing, and its identity.

use xxhash_rust::xxh3::xxh3_64;

use super::{
    arguments::Arguments,
    copy::{Transfer, copy_tile},
    extent::Extent,
    k_block::KBlock,
    pack::PanelPacker,
    view::{PointerLoop, View},
};
use crate::{
    ElementType, Problem, Scale,
    entry::Role,
    ir::{Builder, Int},
    plan::{Plan, Side},
};

fn stores_scales(plan: &Plan) -> bool {
    plan.problem.b_scale == Scale::Const && plan.hoisting.scales_in_call()
}

/// The entry takes no pointer, so an address is an offset.
pub(super) fn packed_bytes(b: &mut Builder, plan: &Plan, arguments: &Arguments) -> Int {
    let end = arguments.packed_b(b, plan, arguments.packed_members()).base;
    let scales = if stores_scales(plan) { arguments.size(Side::B) } else { Int::ZERO };
    b.add(end, scales * ElementType::F32.bytes())
}

pub(super) fn pack(b: &mut Builder, plan: &Plan, arguments: &Arguments) {
    let n = arguments.size(Side::B);
    let scales = View::plain(arguments.get(Role::Scales), ElementType::F32, [Int::ONE, Int::ZERO]);
    b.for_range("batch members", Int::ZERO, arguments.packed_members(), |b, member| {
        let (from, to) = (arguments.input(b, Side::B, member), arguments.packed_b(b, plan, member));
        let panels = PanelPacker::covering(b, plan, Side::B, n, KBlock::whole(arguments.k()));
        panels.pack(b, from, to, plan.hoisting.hoists_scale().then_some(scales));
    });
    if stores_scales(plan) {
        let views = [scales, arguments.scales(b, plan).transposed()];
        PointerLoop { label: "scales", dim: 0, step: 1, trips: n }.emit(b, &views, |b, views| {
            let transfer = Transfer::new(views[0], views[1], plan.capabilities.vector_bytes);
            copy_tile(b, transfer, [Extent::exact(1); 2]);
        });
    }
}

/// A hash of all that decides the packed bytes, given the same B and scales.
pub(super) fn id(plan: &Plan) -> u64 {
    let Problem { batch, n, k, trans_b, ldb, stride_b, b_dtype, .. } = plan.problem;
    let input = &plan.inputs[Side::B];
    let source = (batch.fixed(), n.fixed(), k.fixed(), trans_b, ldb, stride_b, b_dtype);
    let result =
        (&input.encoding, input.element, stores_scales(plan), plan.hoisting.hoists_scale());
    xxh3_64(serde_json::json!([source, result]).to_string().as_bytes())
}
