//! The entries that pack a constant B ahead of the calls: `pack_b`, its size, and its identifier.
//!
//! The packed buffer holds each member of B in the plan's encoding, and then any constant scales
//! that were not applied. Callers may rely on that and pack B themselves, as IREE does. It has no
//! pointers, so it may be copied or mapped.

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    arguments::Arguments,
    conv::weights::Weights,
    copy::{Transfer, copy_tile},
    extent::Extent,
    groups::{PackedWeights, pack_weights},
    input::Input,
    k_block::KBlock,
    pack::PanelPacker,
    pointer_loop::PointerLoop,
    view::View,
};
use crate::{
    Problem,
    ir::{Builder, Int},
    operand::{
        Dimension::{K, N},
        Operand,
    },
    plan::{Plan, Side},
};

/// Constant scales that `pack_b` does not apply, and so stores after the packed B.
fn stored_scales(plan: &Plan) -> Option<Operand> {
    plan.problem.b_scales().filter(|scales| scales.is_constant && plan.hoisting.scales_in_call())
}

/// This entry takes no pointer, so the buffer starts at 0 and its end is its size.
pub(super) fn packed_bytes(b: &mut Builder, plan: &Plan, arguments: &Arguments) -> Int {
    if let Some(groups) = &plan.groups {
        return PackedWeights::new(b, plan, groups, arguments).bytes(b);
    } else if plan.conv.is_some() {
        return Weights::new(plan, arguments).bytes();
    }
    let end = arguments.packed_b_end(b, plan);
    let bytes = |scales: Operand| arguments.size(Side::B) * scales.element.bytes();
    b.add(end, stored_scales(plan).map_or(Int::ZERO, bytes))
}

/// One member of the packed B, as a call reads it.
pub(super) fn packed_input(
    b: &mut Builder,
    plan: &Plan,
    arguments: &Arguments,
    member: Int,
) -> Input {
    if let Some(groups) = &plan.groups {
        return PackedWeights::new(b, plan, groups, arguments).member(b, member);
    }
    arguments.packed_b(b, plan, member).into()
}

pub(super) fn pack(b: &mut Builder, plan: &Plan, arguments: &Arguments) {
    if let Some(conv) = arguments.problem.windowed() {
        return Weights::new(plan, arguments).pack(b, conv, arguments);
    }
    let n = arguments.size(Side::B);
    let scales = plan.problem.b_scales().filter(|scales| scales.is_constant);
    let scales = scales.map(|scales| arguments.view(b, scales, Int::ZERO, [N, K]));
    b.for_range("batch members", Int::ZERO, arguments.packed_members(), |b, member| {
        if let Some(groups) = &plan.groups {
            let to = packed_input(b, plan, arguments, member);
            return pack_weights(b, plan, groups, arguments, member, to);
        }
        let (from, to) = (arguments.input(b, Side::B, member), arguments.packed_b(b, plan, member));
        let panels = PanelPacker::covering(b, plan, Side::B, n, KBlock::whole(arguments.k()));
        panels.pack(b, from, to, scales.filter(|_| plan.hoisting.hoists_scale()));
    });
    if let Some(from) = scales.filter(|_| stored_scales(plan).is_some()) {
        let views = [from, View { base: arguments.packed_b_end(b, plan), ..from }];
        PointerLoop { label: "scales", dim: 0, step: 1, trips: n }.emit(b, &views, |b, views| {
            let transfer = Transfer::new(views[0], views[1], plan.capabilities.vector_bytes);
            copy_tile(b, transfer, [Extent::exact(1); 2]);
        });
    }
}

/// A hash of all that decides the packed bytes, given the same B and scales. Users store it beside
/// packed weights, so its inputs must keep their JSON.
pub(super) fn id(problem: &Problem, plan: &Plan) -> u64 {
    let Problem { batch, n, k, trans_b, ldb, stride_b, b_dtype, .. } = problem;
    let input = &plan.inputs[Side::B];
    let source = (batch.fixed(), n.fixed(), k.fixed(), trans_b, ldb, stride_b, b_dtype);
    let result = (
        &input.encoding,
        input.element,
        stored_scales(plan).is_some(),
        plan.hoisting.hoists_scale(),
    );
    let mut inputs = vec![json!(source), json!(result)];
    if plan.groups.is_some() {
        let Problem { b_group, b_zero, scale_dtype, .. } = problem;
        let placement = plan.config.group_scales.to_string();
        inputs.push(json!((b_group, b_zero, scale_dtype, placement)));
    }
    if let Some(conv) = &problem.conv {
        inputs.push(json!((
            conv.groups,
            conv.kernel,
            plan.weights_encoding(),
            plan.config.winograd
        )));
    }
    xxh3_64(json!(inputs).to_string().as_bytes())
}
