//! Estimates the cycles of a convolution's plan, only well enough to rank the plans of one problem.
//!
//! The tiles are estimated as a product's are. To that come the copies, the transforms, and the
//! weights that do not stay in a cache.

use crate::{
    Config, Convolution, Packing, Problem, Target, TileOrder,
    heuristics::cost::{Cache, Tiles, overlap},
    plan::{AxisPlan, DirectPlan, POSITIONS, Plan, Side},
};

// The cycles for copying a vector to the slice: as it is, with shuffles, and element by element.
const COPY_CYCLES: f64 = 1.5;
const SHUFFLED_COPY_CYCLES: f64 = 3.5;
const SCALAR_COPY_CYCLES: f64 = 9.0;

/// The cycles for each trip of the loops over channels and over the rows of the kernel.
const TRIP_CYCLES: f64 = 2.0;
/// What its second load and its shuffle add to a vector that is read at a stride of 2.
const UNZIP_CYCLES: f64 = 0.7;
/// The cycles for transforming one vector of channels, or of filters, of one patch.
const TRANSFORM_CYCLES: f64 = 30.0;
/// What broadcasting from the planes of an NCHW input costs, as a share, since each value lies in
/// another cache line.
const PLANES_PENALTY: f64 = 0.05;
/// How much loads and arithmetic hinder each other, as in [`overlap`].
const FRICTION: f64 = 0.4;
/// What a byte from beyond the second level costs beside the multiply-adds that it overlaps with.
const FAR_BYTE_CYCLES: f64 = 0.04;

/// For one image.
pub(in crate::heuristics) fn cycles(plan: &Plan, target: &Target) -> f64 {
    match (plan.direct(), plan.winograd()) {
        (Some(direct), _) => direct_cycles(plan, direct, target),
        (_, Some(winograd)) => winograd_cycles(plan, &winograd.conv, target),
        _ => f64::INFINITY,
    }
}

fn direct_cycles(plan: &Plan, direct: &DirectPlan, target: &Target) -> f64 {
    let (conv, config) = (&direct.conv, &plan.config);
    let channels = conv.group_channels().next_multiple_of(plan.lanes.k_per_step());
    let depth = u64::from(channels) * u64::from(conv.taps());
    let row = Problem { k: depth.into(), ..(*plan.problem).clone() };
    let tiles: f64 = plan.axes.iter().map(|axis| f64::from(axis.tile_count())).product();
    let trips = tiles * f64::from(channels.div_ceil(config.tile_k) * conv.kernel[0]);
    let row = match direct.is_depthwise {
        true => depthwise_cycles(plan, conv, target),
        false => {
            overlap(tile_cycles(plan, &row, target), streaming(plan, &row, target), FRICTION / 2.0)
        }
    };
    let reads_planes = conv.is_planar()
        && direct.slice.is_none()
        && plan.lanes.side == Side::B
        && conv.kernel[1] < plan.lanes.count;
    let row = (row + TRIP_CYCLES * trips + unzipping(plan, conv))
        * (1.0 + PLANES_PENALTY * f64::from(reads_planes));
    let rows = f64::from(conv.output()[0]) * f64::from(direct.groups);
    let passes = match config.tile_order {
        TileOrder::Nm => blocks(&direct.outer[Side::A]),
        _ => f64::from(conv.output()[0]) * f64::from(plan.axes[Side::A].tile_count()),
    };
    with_fetching(rows * row + copying(plan, conv), target, weight_bytes(conv), passes)
}

/// For one row of the output. A trip loads the weights of its taps and the pixels under them, and
/// each of its sums waits for one multiply-add after another.
fn depthwise_cycles(plan: &Plan, conv: &Convolution, target: &Target) -> f64 {
    let (core, bytes, [_, across]) = (&target.core, plan.lanes.bytes(), conv.windows());
    let [down, along] = plan.axes.map(|axis| axis.tile_count());
    let (pixels, taps) = (across.output.div_ceil(down), f64::from(across.taps));
    let vectors = f64::from(conv.channels.div_ceil(plan.lanes.count)) / f64::from(along);
    let loads = taps + f64::from(across.reach(pixels).min(pixels * across.taps));
    let adding = vectors * f64::from(pixels) * taps / core.multiply_adds.rate(bytes);
    let busy = overlap(adding, vectors * loads / core.loads.rate(bytes), FRICTION);
    let trip = overlap(busy, taps * f64::from(core.latency), FRICTION);
    let outputs = tile_cycles(plan, &plan.problem, target);
    f64::from(down) * f64::from(along) * f64::from(conv.kernel[0]) * trip + outputs
}

/// For the vectors that the tiles of one row read in place at a stride of 2.
fn unzipping(plan: &Plan, conv: &Convolution) -> f64 {
    let vectors = conv.output()[1].div_ceil(plan.lanes.count);
    let panels = conv.group_filters().div_ceil(plan.config.tile_n);
    let count: f64 =
        [vectors, panels, conv.group_channels(), conv.taps()].map(f64::from).iter().product();
    UNZIP_CYCLES * count * f64::from(plan.reads_every_other())
}

/// For the weights that the tiles of one row take from the second-level cache.
fn streaming(plan: &Plan, row: &Problem, target: &Target) -> f64 {
    let ([_, pixels, filters, depth], tile) = (row.largest_sizes().to_array(), plan.config.tile_m);
    let reused =
        if plan.config.tile_order == TileOrder::Nm { plan.config.tile_n.into() } else { filters };
    let is_near = 4 * reused * depth <= Cache::first(target).bytes / 2;
    let bytes = 4.0 * (filters as f64) * (depth as f64) * pixels.div_ceil(tile.into()) as f64;
    if is_near { 0.0 } else { bytes / f64::from(target.core.cache_bandwidths[0]) }
}

fn winograd_cycles(plan: &Plan, conv: &Convolution, target: &Target) -> f64 {
    let vectors = [conv.channels, conv.filters].map(|it| f64::from(it.div_ceil(plan.lanes.count)));
    let transforms = plan.problem.m.largest() as f64 * (vectors[0] + vectors[1]) * TRANSFORM_CYCLES;
    let weights = weight_bytes(conv) * f64::from(POSITIONS) / f64::from(conv.taps());
    let products = f64::from(POSITIONS) * tile_cycles(plan, &plan.problem, target);
    let busy = products + transforms + copying(plan, conv);
    with_fetching(busy, target, weights, blocks(&plan.axes[Side::A]))
}

/// For the tiles of `problem`. A slice has rows and no micropanels, so A always counts as unpacked.
fn tile_cycles(plan: &Plan, problem: &Problem, target: &Target) -> f64 {
    let config = &Config { pack_a: Packing::None, ..plan.config.clone() };
    Tiles { problem, config, ..Tiles::of(plan, target) }.cycles()
}

fn blocks(axis: &AxisPlan) -> f64 {
    axis.block.map_or(1, |block| axis.tile_count().div_ceil(block)).into()
}

/// For filling the slices of one image.
fn copying(plan: &Plan, conv: &Convolution) -> f64 {
    let Some(slice) = plan.slice() else { return 0.0 };
    let [down, across] = slice.sources;
    let each = match (conv.is_planar(), slice.is_planar, across.stride) {
        (false, false, _) | (true, true, 1) => COPY_CYCLES,
        (false, true, _) | (true, false, 1) | (true, true, 2) => SHUFFLED_COPY_CYCLES,
        _ => SCALAR_COPY_CYCLES,
    };
    let values = [down.output, across.output, across.taps, conv.channels].map(f64::from);
    each * values.iter().product::<f64>() / f64::from(plan.lanes.count)
}

/// The `busy` cycles, with the time to fetch weights of so many bytes from beyond the second level.
/// That happens in each pass if they do not fit there. For a small image it sets the pace.
fn with_fetching(busy: f64, target: &Target, bytes: f64, passes: f64) -> f64 {
    let is_far = bytes > Cache::second(target).bytes as f64;
    let fetched = bytes * if is_far { passes } else { f64::from(target.is_cold) };
    (busy + FAR_BYTE_CYCLES * fetched).max(fetched / f64::from(target.core.cache_bandwidths[1]))
}

pub(super) fn weight_bytes(conv: &Convolution) -> f64 {
    [4, conv.filters, conv.group_channels(), conv.taps()].map(f64::from).iter().product()
}
