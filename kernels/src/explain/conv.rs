//! What `explain` says of a convolution, beside what it says of the product that its tiles compute.

use crate::{
    Border, Problem,
    plan::{ConvPlan, DirectPlan, Plan, Side, SlicePlan},
};

/// `None` for a product.
pub(super) fn algorithm(problem: &Problem, plan: &Plan) -> Option<Vec<String>> {
    let (conv, Problem { m, n, k, .. }) = (problem.conv?, &*plan.problem);
    let [height, width] = conv.output();
    let mut lines = match &plan.conv {
        None => vec![format!("pointwise: one product of {m} pixels, {n} filters and {k} channels")],
        Some(ConvPlan::Direct(direct)) => direct_lines(plan, direct),
        Some(ConvPlan::Winograd(_)) => vec![
            format!(
                "Winograd F(2x2, 3x3): 16 products of {m} patches, {n} filters and {k} channels"
            ),
            format!("{} patches are transformed at a time", block(plan, Side::A)),
            format!("{} filters are transformed back at a time", block(plan, Side::B)),
        ],
    };
    lines.insert(0, format!("the output has {height}x{width} pixels"));
    Some(lines)
}

fn block(plan: &Plan, side: Side) -> u64 {
    let axis = &plan.axes[side];
    axis.size.largest().min((axis.most_tiles_in_a_block() * axis.tile).into())
}

fn direct_lines(plan: &Plan, direct: &DirectPlan) -> Vec<String> {
    let Problem { m, n, k, .. } = &*plan.problem;
    let each = if direct.groups > 1 { "each row, group and tap" } else { "each row and tap" };
    let algorithm = match direct.is_depthwise {
        true => format!("depthwise: for {each}, {m} pixels by {n} channels, one in each lane"),
        false => {
            format!("direct: for {each}, a product of {m} pixels, {n} filters and {k} channels")
        }
    };
    let [down, across] = direct.conv.windows().map(|window| window.has_border());
    let tiles = plan.axes[Side::A].tile_count();
    let at_border = format!("{} of a row's {tiles} tiles", tiles - direct.interior.len() as u32);
    let border = [
        (!down && !across, "no window reaches into padding".to_owned()),
        (plan.config.border == Border::Pad, "the padding is written into the slice".into()),
        (
            plan.config.border != Border::Pad && down,
            "rows of the kernel in the padding are skipped".into(),
        ),
        (
            plan.config.border == Border::Peel && across,
            format!("{at_border} are peeled, and skip their taps in the padding"),
        ),
        (
            plan.config.border == Border::Mask,
            format!("{at_border} load their taps in the padding under masks"),
        ),
    ];
    [algorithm]
        .into_iter()
        .chain(border.into_iter().filter_map(|(holds, it)| holds.then_some(it)))
        .collect()
}

/// How the input is read, unless that is as a product's A is.
pub(super) fn input(plan: &Plan) -> Option<String> {
    let sliced = |slice: &SlicePlan| {
        let order = if slice.is_planar { "channel by channel" } else { "pixel by pixel" };
        format!(
            "copied in slices of {} rows and {} bytes, {order}",
            slice.rows,
            4 * slice.elements()
        )
    };
    plan.conv
        .as_ref()
        .map(|_| plan.slice().map_or("read in place, window by window".into(), sliced))
}
