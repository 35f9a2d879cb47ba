//! The values of each knob that are worth trying for a problem and a target.
//!
//! Search spaces are built from these lists. They leave out what cannot matter at the problem's
//! sizes, such as a block that is larger than its dimension.

use super::{conv::tiled_sizes, parts::worthwhile_parts};
use crate::{
    Border, Config, Convolution, ElementType, Hoist, Knob, KnobKind, Packing, Problem, Remainder,
    Size, Target, Value,
    plan::{
        FIXED_KNOBS, HoistPlan, LaneLayout, PRODUCT_KNOBS, Side, can_split_sums, has_byte_products,
    },
    problem::Window,
};

/// The most values of K that one trip covers when K is unrolled fully.
const FULL_UNROLL_LIMIT: u64 = 64;

const PARTS: [u32; 12] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64];

/// The values worth trying, numbers in rising order. Not every combination is legal. There are none
/// for a knob that the problem leaves no choice in.
pub fn knob_values(problem: &Problem, target: &Target, knob: Knob) -> Vec<Value> {
    let lanes = LaneLayout::of(problem, &Config::default(), target.isa);
    match knob.kind() {
        _ if has_no_choice(problem, target, knob) => Vec::new(),
        KnobKind::Number => {
            let own = problem.windowed().and_then(|it| window_numbers(problem, it, target, knob));
            let mut numbers = own.unwrap_or_else(|| numbers(problem, target, &lanes, knob));
            numbers.sort_unstable();
            numbers.dedup();
            numbers.into_iter().map(Value::Number).collect()
        }
        KnobKind::Flag => vec![false.into(), true.into()],
        KnobKind::Name(names) => {
            let values = names.iter().map(|&name| Value::Name(name));
            let values = values.filter(|&value| {
                target.isa.capabilities().has_masks || value != Remainder::Mask.into()
            });
            values.filter(|&value| applies(problem, &lanes, knob, value)).collect()
        }
    }
}

/// Whether the problem leaves a knob one value. Grouped weights stay as narrow as they came, unless
/// the user sets `hoist`.
fn has_no_choice(problem: &Problem, target: &Target, knob: Knob) -> bool {
    match knob {
        Knob::ByteProducts => !has_byte_products(problem, target.isa),
        Knob::SplitSums => !can_split_sums(problem, target.isa),
        Knob::Nibbles => problem.b_dtype != ElementType::U4,
        Knob::GroupScales => problem.b_group.is_none(),
        Knob::Hoist => problem.b_group.is_some(),
        Knob::Border => !problem.conv.is_some_and(|it| it.windows().iter().any(Window::has_border)),
        Knob::Winograd => !problem.allows_winograd(),
        _ if problem.windowed().is_some() => PRODUCT_KNOBS.contains(&knob),
        _ => problem.b_group.is_some() && FIXED_KNOBS.contains(&knob),
    }
}

/// Whether a named value can be legal for this problem, and differ in effect from the others.
fn applies(problem: &Problem, lanes: &LaneLayout, knob: Knob, value: Value) -> bool {
    let can_balance = |size: Size| value != Remainder::Balance.into() || !size.is_dynamic();
    match knob {
        Knob::PackB if problem.const_b => {
            value == Packing::Whole.into()
                || (value == Packing::Panel.into() && problem.b_dtype != lanes.input(Side::B))
        }
        Knob::PackA if problem.windowed().is_some() => {
            [Packing::None, Packing::Block].map(Value::from).contains(&value)
        }
        Knob::RemainderM if problem.windowed().is_some() => {
            ![Remainder::Pad, Remainder::Scalarize].map(Value::from).contains(&value)
        }
        Knob::Border => value != Border::Mask.into() || problem.has_transposed_c(),
        Knob::RemainderM => can_balance(problem.m),
        Knob::RemainderN => can_balance(problem.n),
        Knob::RemainderK => can_balance(problem.k),
        Knob::Hoist => [Hoist::Layout, Hoist::Widen, Hoist::All].into_iter().any(|hoist| {
            value == HoistPlan::new(problem, lanes.input(Side::B), hoist).level().into()
        }),
        _ => true,
    }
}

fn numbers(problem: &Problem, target: &Target, lanes: &LaneLayout, knob: Knob) -> Vec<u32> {
    let Problem { batch, m, n, k, .. } = *problem;
    let up_to = |most: u64, values: &[u32]| -> Vec<u32> {
        values.iter().copied().filter(|&value| u64::from(value) <= most).collect()
    };
    let below = |size: Size, values: &[u32]| up_to(size.largest().saturating_sub(1), values);
    let parts = |size: Size| up_to(size.largest().min(worthwhile_parts(problem).into()), &PARTS);
    let (is_grouped, most) = (problem.b_group.is_some(), target.isa.capabilities().registers - 2);
    match knob {
        Knob::TileK => {
            let bytes = Config { byte_products: true, ..Config::default() };
            let depths =
                [lanes, &LaneLayout::of(problem, &bytes, target.isa)].map(|it| it.mac.depth);
            let per_sum = [1, 2, 4, lanes.count, 2 * lanes.count];
            up_to(64, &depths.map(|depth| per_sum.map(|it| it * depth)).concat())
        }
        Knob::TileM if is_grouped => up_to(m.largest(), &Vec::from_iter(1..=most / 2)),
        Knob::TileN if is_grouped => {
            let widths = (1..=(most / 2).min(8)).map(|vectors| vectors * lanes.count);
            up_to(n.largest().next_multiple_of(lanes.count.into()), &Vec::from_iter(widths))
        }
        Knob::BlockK if is_grouped => below(k, &[0, 128, 256, 384, 512, 768, 1024, 2048, 4096]),
        Knob::UnrollK if is_grouped => vec![1, 2],
        Knob::PanelN if is_grouped => below(n, &[0, 1, 2, 4].map(|it| it * lanes.count)),
        Knob::PrefetchB if is_grouped => vec![0, 64, 128, 256, 512, 1024],
        Knob::TileM => tiles(target, lanes, m.largest(), n.fixed()),
        Knob::TileN => tiles(target, lanes, n.largest(), m.fixed()),
        Knob::BlockM => below(m, &[0, 24, 48, 96, 144, 192, 384, 768]),
        Knob::BlockN => below(n, &[0, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048, 4096]),
        Knob::BlockK => below(k, &[0, 8, 16, 32, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048]),
        Knob::UnrollK => {
            let whole = k.fixed().filter(|&k| k <= FULL_UNROLL_LIMIT).map(|k| k as u32);
            up_to(k.largest(), &[1, 2, 4, 8, 16]).into_iter().chain(whole).collect()
        }
        Knob::Accumulators => up_to(k.largest(), &[1, 2, 4]),
        Knob::PanelN => below(n, &[0, 2, lanes.count, 2 * lanes.count]),
        Knob::PrefetchA | Knob::PrefetchB if k.largest() < FULL_UNROLL_LIMIT => vec![0],
        Knob::PrefetchA | Knob::PrefetchB => vec![0, 8, 16, 32, 64, 128, 256],
        Knob::PrefetchNext => vec![0, 1, 2, 4],
        Knob::PartsBatch => parts(batch),
        Knob::PartsM => parts(m),
        Knob::PartsN => parts(n),
        Knob::VectorBits if target.isa.capabilities().vector_bytes > 32 => vec![0, 256],
        Knob::VectorBits => vec![0],
        _ => unreachable!("{knob} takes no number, or has no list of values yet"),
    }
}

/// For the knobs whose values differ from those for the product that a convolution amounts to.
fn window_numbers(
    problem: &Problem,
    conv: &Convolution,
    target: &Target,
    knob: Knob,
) -> Option<Vec<u32>> {
    let layout = Config { winograd: problem.allows_winograd(), ..Config::default() };
    let lanes = LaneLayout::of(problem, &layout, target.isa);
    let [pixels, filters] = tiled_sizes(conv, &layout).map(u64::from);
    let powers = |most: u32| (0..=most.ilog2()).map(|power| 1 << power);
    Some(match knob {
        Knob::TileM => tiles(target, &lanes, pixels, Some(conv.group_filters().into())),
        Knob::TileN => tiles(target, &lanes, filters, Some(pixels)),
        Knob::TileK => powers(conv.group_channels().next_power_of_two().min(32)).collect(),
        Knob::UnrollK => {
            let width = conv.kernel[1].min(FULL_UNROLL_LIMIT as u32);
            powers(if layout.winograd { 8 } else { width }).chain([width]).collect()
        }
        // Groups share no input, so even a block of one repeats no work.
        Knob::BlockN if conv.groups > 1 => {
            powers(conv.filters - 1).filter(|&it| it >= conv.group_filters()).chain([0]).collect()
        }
        _ => return None,
    })
}

/// Sizes for MR or NR. Either may end up as the rows, in any number that the registers hold, or
/// along the lanes, in whole and half vectors. `other` is the size of the other side, if static.
fn tiles(target: &Target, lanes: &LaneLayout, size: u64, other: Option<u64>) -> Vec<u32> {
    let most = target.isa.capabilities().registers - 2;
    // A tile of many vectors has registers for few rows, which pays only if the problem may have
    // few.
    let has_few_rows = other.is_none_or(|rows| rows <= 4);
    let vectors = if has_few_rows { most.min(16) } else { most / 3 + 1 };
    let rows = (1..=most).filter(|&rows| u64::from(rows) <= size);
    let widths = (1..=vectors).map(|vectors| vectors * lanes.count);
    let halves = [1, 3, 5].map(|halves| halves * lanes.count / 2);
    let fits = |&width: &u32| u64::from(width) < size + u64::from(lanes.count);
    rows.chain(widths.chain(halves).filter(fits)).collect()
}
