//! The likely configs of a convolution, and an estimate of their cycles.
//!
//! The tiles are estimated as a product's are. To that come the copies, the transforms, and the
//! weights that do not stay in the second-level cache. The blocks follow from the cache sizes.

use super::cost::{Cache, Tiles};
use crate::{
    Border, Config, Convolution, Dim, LoopOrder, Packing, Problem, Remainder, Swizzle, Target,
    TileOrder,
    plan::{DirectPlan, LaneLayout, POSITIONS, Plan, Side},
};

/// The steps in a trip of the microkernel, at most. A row of the kernel is unrolled if it fits.
const TRIP_STEPS: u32 = 48;
const MOST_VECTORS: u32 = 7;
/// The cycles for copying a vector to the slice: as it is, transposed, and element by element.
const COPY_CYCLES: [f64; 3] = [1.5, 3.5, 9.0];
/// The cycles for each trip of the loops over channels and over the rows of the kernel.
const TRIP_CYCLES: f64 = 2.0;
/// The cycles for transforming one vector of channels, or of filters, of one patch.
const TRANSFORM_CYCLES: f64 = 30.0;
/// The fewest patches in a block, so that reading the weights once more costs little beside them.
const LEAST_PATCHES: u64 = 48;
/// What a byte from beyond the second level costs beside the multiply-adds that it overlaps with.
const FAR_BYTE_CYCLES: f64 = 0.04;

/// A legal config for each tile of each algorithm and lane layout, with its cycles.
pub(super) fn scored(problem: &Problem, conv: &Convolution, target: &Target) -> Vec<(f64, Config)> {
    let layouts = layouts(problem, conv, target);
    let configs = layouts.iter().flat_map(|layout| tiles(problem, conv, target, layout));
    let plans = configs
        .filter_map(|config| Plan::new(problem, scheduled(conv, target, config), target.isa).ok());
    plans.map(|plan| (cycles(&plan, target), plan.config)).collect()
}

/// A config without tiles for each way to fill the lanes, in place and from slices.
fn layouts(problem: &Problem, conv: &Convolution, target: &Target) -> Vec<Config> {
    let lanes = LaneLayout::of(problem, &Config::default(), target.isa).count;
    let (channels, filters) = (conv.group_channels(), conv.group_filters());
    let depth = 1 << (TRIP_STEPS / conv.kernel[1]).clamp(1, 16).ilog2();
    let tile_k = channels.next_power_of_two().min(depth);
    let unroll_k = conv.kernel[1].min(if conv.is_depthwise() { 7 } else { TRIP_STEPS });
    let plain = Config { tile_k, unroll_k, ..Config::default() };
    let mut layouts = vec![plain.clone(), Config { vectorize: Dim::M, ..plain.clone() }];
    // Few filters leave lanes for several channels.
    let shared = (lanes / filters.next_power_of_two()).min(channels.next_power_of_two());
    if shared >= lanes {
        layouts.push(Config { vectorize: Dim::K, tile_k: tile_k.max(lanes), ..plain });
    } else if shared > 1 {
        layouts.push(Config { swizzle_b: Swizzle::KInterleave, tile_k: shared, ..plain });
    }
    let ways = [(Packing::None, Border::Peel), (Packing::Block, Border::Peel)];
    let direct = layouts.into_iter().flat_map(|layout| {
        ways.map(|(pack_a, border)| Config { pack_a, border, ..layout.clone() })
    });
    let winograd = Config { winograd: true, unroll_k: 4, ..Config::default() };
    direct.chain(problem.allows_winograd().then_some(winograd)).collect()
}

/// Each tile that the convolution can fill and the registers might hold.
fn tiles(problem: &Problem, conv: &Convolution, target: &Target, layout: &Config) -> Vec<Config> {
    let lanes = LaneLayout::of(problem, layout, target.isa);
    let (sizes, per_vector) = (tiled_sizes(conv, layout), lanes.per_vector(lanes.side));
    let most = target.isa.capabilities().registers - 2;
    let widths = 1..=sizes[lanes.side].div_ceil(per_vector).min(MOST_VECTORS);
    let shapes = widths.flat_map(|vectors| {
        // Fewer rows gain only by leaving no remainder.
        let rows = (most / vectors).min(sizes[lanes.side.other()]);
        (rows.div_ceil(2)..=rows).map(move |rows| (rows, vectors * per_vector))
    });
    let tile = |(rows, width): (u32, u32)| {
        let [tile_m, tile_n] = if lanes.side == Side::B { [rows, width] } else { [width, rows] };
        Config { tile_m, tile_n, remainder_m: Remainder::Balance, ..layout.clone() }
    };
    shapes.map(tile).collect()
}

/// The pixels or patches, and the filters, that tiles divide.
pub(super) fn tiled_sizes(conv: &Convolution, layout: &Config) -> [u32; 2] {
    let [height, width] = conv.output();
    match conv.is_depthwise() && layout.vectorize == Dim::N {
        _ if layout.winograd => [height.div_ceil(2) * width.div_ceil(2), conv.filters],
        true => [width, conv.filters],
        false => [width, conv.group_filters()],
    }
}

/// The config with the loops that suit its tile.
fn scheduled(conv: &Convolution, target: &Target, config: Config) -> Config {
    let room = Cache::second(target).bytes / 2;
    let fitting = |bytes: u64, each: u64| (bytes / (4 * each)).clamp(1, 1 << 20) as u32;
    let channels = u64::from(conv.channels);
    if config.winograd {
        let patches = fitting(room, u64::from(POSITIONS) * channels).max(LEAST_PATCHES as u32);
        let block_n = fitting(room / 2, u64::from(POSITIONS * patches));
        let (tile_order, prefetch_next) = (TileOrder::Nm, 1);
        return Config { block_m: patches, block_n, tile_order, prefetch_next, ..config };
    }
    let pixel = channels * u64::from(conv.stride[0] * conv.stride[1]).min(conv.taps().into());
    let config = Config { block_m: fitting(room / 2, pixel), ..config };
    if weight_bytes(conv) <= room as f64 && !target.is_cold {
        return config;
    }
    Config { loop_order: LoopOrder::Mkn, tile_order: TileOrder::Nm, prefetch_next: 1, ..config }
}

fn weight_bytes(conv: &Convolution) -> f64 {
    [4, conv.filters, conv.group_channels(), conv.taps()].map(f64::from).iter().product()
}

/// For one image.
pub(super) fn cycles(plan: &Plan, target: &Target) -> f64 {
    match (plan.direct(), plan.winograd()) {
        (Some(direct), _) => direct_cycles(plan, direct, target),
        (_, Some(winograd)) => winograd_cycles(plan, &winograd.conv, target),
        _ => f64::INFINITY,
    }
}

fn direct_cycles(plan: &Plan, direct: &DirectPlan, target: &Target) -> f64 {
    let (conv, config) = (&direct.conv, &plan.config);
    let channels = conv.group_channels().next_multiple_of(plan.lanes.k_per_step());
    let row = Problem { k: u64::from(channels * conv.taps()).into(), ..(*plan.problem).clone() };
    let tiles: u32 =
        plan.axes.map(|it| (it.size.largest() as u32).div_ceil(it.tile)).iter().product();
    let trips = f64::from(tiles) * f64::from(channels.div_ceil(config.tile_k) * conv.kernel[0]);
    let row = tile_cycles(plan, &row, target) + TRIP_CYCLES * trips;
    let rows = f64::from(conv.output()[0]) * f64::from(direct.groups);
    let passes = match config.tile_order {
        TileOrder::Nm => blocks(&direct.outer[Side::A]),
        _ => f64::from(conv.output()[0]) * f64::from(conv.output()[1].div_ceil(config.tile_m)),
    };
    rows * row + copying(plan, conv) + fetching(target, weight_bytes(conv), passes)
}

fn winograd_cycles(plan: &Plan, conv: &Convolution, target: &Target) -> f64 {
    let vectors = [conv.channels, conv.filters].map(|it| f64::from(it.div_ceil(plan.lanes.count)));
    let transforms = plan.problem.m.largest() as f64 * (vectors[0] + vectors[1]) * TRANSFORM_CYCLES;
    let weights = weight_bytes(conv) * f64::from(POSITIONS) / f64::from(conv.taps());
    f64::from(POSITIONS) * tile_cycles(plan, &plan.problem, target)
        + transforms
        + copying(plan, conv)
        + fetching(target, weights, blocks(&plan.axes[Side::A]))
}

fn tile_cycles(plan: &Plan, problem: &Problem, target: &Target) -> f64 {
    let Plan { config, lanes, has_transposed_c, .. } = plan;
    let config = &Config { pack_a: Packing::None, ..config.clone() };
    let (lanes, has_transposed_c) = (*lanes, *has_transposed_c);
    Tiles {
        problem,
        target,
        config,
        lanes,
        has_transposed_c,
        fringe: 0,
        k_blocks: 1.0,
        prefetches: 0.0,
    }
    .cycles()
}

fn blocks(axis: &crate::plan::AxisPlan) -> f64 {
    let tiles = axis.size.largest().div_ceil(axis.tile.into());
    axis.block.map_or(1, |block| tiles.div_ceil(block.into())) as f64
}

fn copying(plan: &Plan, conv: &Convolution) -> f64 {
    let Some(slice) = plan.slice() else { return 0.0 };
    let [down, across] = slice.sources;
    let each = match (conv.is_planar(), slice.is_planar, across.stride) {
        (false, false, _) | (true, true, 1) => COPY_CYCLES[0],
        (false, true, _) | (true, false, 1) | (true, true, 2) => COPY_CYCLES[1],
        _ => COPY_CYCLES[2],
    };
    let values = [down.output, across.output, across.taps, conv.channels].map(f64::from);
    each * values.iter().product::<f64>() / f64::from(plan.lanes.count)
}

/// For so many passes over weights of this size.
fn fetching(target: &Target, bytes: f64, passes: f64) -> f64 {
    let is_far = bytes > Cache::second(target).bytes as f64;
    FAR_BYTE_CYCLES * bytes * if is_far { passes } else { f64::from(target.is_cold) }
}
