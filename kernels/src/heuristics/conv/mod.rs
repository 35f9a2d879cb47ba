//! The likely configs of a convolution: each tile of each algorithm and lane layout, with its
//! [`schedule`] and its estimated [`cost`].

mod cost;
mod schedule;

pub(super) use self::cost::cycles;
use self::schedule::scheduled;
use crate::{
    Border, Config, Convolution, Dim, Packing, Problem, Remainder, Swizzle, Target,
    plan::{LaneLayout, Plan, Side},
};

/// The steps in a trip of the microkernel. Each tile at the border repeats that code, and all of it
/// should stay in the cache of decoded instructions.
const TRIP_STEPS: u32 = 16;
/// A row of the kernel is unrolled up to so many taps.
const UNROLLED_TAPS: u32 = 32;
/// Fewer for a depthwise convolution, which keeps each tap's weights in a register.
const DEPTHWISE_UNROLLED_TAPS: u32 = 7;
/// Along the lanes of a tile.
const MOST_VECTORS: u32 = 7;

/// A legal config for each tile of each algorithm and lane layout, with its cycles.
pub(super) fn scored(problem: &Problem, conv: &Convolution, target: &Target) -> Vec<(f64, Config)> {
    let with = |border: Border| {
        let layouts = layouts(problem, conv, target, border);
        let configs = layouts.iter().flat_map(|layout| tiles(problem, conv, target, layout));
        let plans = configs.filter_map(|config| {
            Plan::new(problem, scheduled(conv, target, config), target.isa).ok()
        });
        Vec::from_iter(plans.map(|plan| (cycles(&plan, target), plan.config)))
    };
    // Each peeled tile has its own code for all taps, so a wide border can exceed the limit on code.
    let peeled = with(Border::Peel);
    if peeled.is_empty() { with(Border::Pad) } else { peeled }
}

/// A config without tiles for each way to fill the lanes, in place and from slices.
fn layouts(problem: &Problem, conv: &Convolution, target: &Target, border: Border) -> Vec<Config> {
    let lanes = LaneLayout::of(problem, &Config::default(), target.isa).count;
    let (channels, filters) = (conv.group_channels(), conv.group_filters());
    let depth = 1 << (TRIP_STEPS / conv.kernel[1]).clamp(1, 8).ilog2();
    let tile_k = channels.next_power_of_two().min(depth);
    let most_taps = if conv.is_depthwise() { DEPTHWISE_UNROLLED_TAPS } else { UNROLLED_TAPS };
    let unroll_k = conv.kernel[1].min(most_taps);
    let plain = Config { tile_k, unroll_k, ..Config::default() };
    let mut layouts = vec![plain.clone(), Config { vectorize: Dim::M, ..plain.clone() }];
    // Few filters leave lanes for several channels.
    let shared = (lanes / filters.next_power_of_two()).min(channels.next_power_of_two());
    if shared >= lanes {
        layouts.push(Config { vectorize: Dim::K, tile_k: tile_k.max(lanes), ..plain });
    } else if shared > 1 {
        layouts.push(Config { swizzle_b: Swizzle::KInterleave, tile_k: shared, ..plain });
    }

    let direct = layouts.into_iter().flat_map(|layout| {
        [Packing::None, Packing::Block].map(|pack_a| Config { pack_a, border, ..layout.clone() })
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
    if layout.winograd {
        return [conv.patches().iter().product(), conv.filters];
    }
    let is_one_group = conv.is_depthwise() && layout.vectorize == Dim::N;
    [conv.output()[1], if is_one_group { conv.filters } else { conv.group_filters() }]
}
