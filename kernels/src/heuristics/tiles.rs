//! Enumerates the register tiles of every lane layout, and keeps those whose arithmetic is fastest.

use super::cost::Tiles;
use crate::{
    Config, Dim, Packing, Problem, Remainder, Swizzle, Target,
    plan::{LaneLayout, SPLIT_DEPTH, Side, can_split_sums, fringe_width, has_byte_products},
    validate,
};

/// So many of the fastest tiles are kept, and beside them so many of each lane layout.
const BEST_OVERALL: usize = 8;
const BEST_OF_A_LAYOUT: usize = 2;

/// A K of at most so many steps is unrolled fully.
const STRAIGHT_STEPS: u64 = 8;

/// A legal config with a tile, and only the packing that it cannot do without.
pub(super) struct Tile {
    pub config: Config,
    /// A lower bound for any schedule around it.
    pub cycles: f64,
}

/// The tiles that are worth scheduling, the fastest first.
pub(super) fn shortlist(problem: &Problem, target: &Target) -> Vec<Tile> {
    let mut tiles: Vec<(usize, Tile)> = Vec::new();
    for layout in layouts(problem, target) {
        let mut all = Vec::from_iter(tiles_of(problem, target, &layout));
        all.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        let legal = all.into_iter().filter(|it| validate(problem, &it.config, target.isa).is_ok());
        tiles.extend(legal.take(BEST_OVERALL).enumerate());
    }
    tiles.sort_by(|a, b| a.1.cycles.total_cmp(&b.1.cycles));
    let is_kept = |rank: usize, own_rank: usize| rank < BEST_OVERALL || own_rank < BEST_OF_A_LAYOUT;
    let ranked = tiles.into_iter().enumerate();
    ranked.filter_map(|(rank, (own_rank, tile))| is_kept(rank, own_rank).then_some(tile)).collect()
}

/// A config for each lane layout, without and with a fringe.
fn layouts(problem: &Problem, target: &Target) -> Vec<Config> {
    let choices =
        [Dim::N, Dim::K, Dim::M].into_iter().flat_map(|dim| [1, 2, 4].map(|it| (dim, it)));
    let plain = multiplications(problem, target).flat_map(|base| {
        choices.clone().filter_map(move |(vectorize, per_sum)| {
            layout(problem, target, Config { vectorize, ..base.clone() }, per_sum)
        })
    });
    let with_fringe = |plain: Config| {
        let fringed = Config { dot_fringe: true, ..plain.clone() };
        let width = fringe_width(problem, &fringed, &LaneLayout::of(problem, &plain, target.isa));
        [plain].into_iter().chain((width > 0).then_some(fringed))
    };
    plain.flat_map(with_fringe).collect()
}

/// A config for each way to multiply that the problem allows.
fn multiplications(problem: &Problem, target: &Target) -> impl Iterator<Item = Config> + use<> {
    let bytes = Config { byte_products: true, ..Config::default() };
    let pack_c =
        problem.c_dtype().bytes() < 4 && problem.k.fixed().is_none_or(|k| k > SPLIT_DEPTH.into());
    let split = Config { split_sums: true, block_k: SPLIT_DEPTH, pack_c, ..bytes.clone() };
    let others = [
        (has_byte_products(problem, target.isa), bytes),
        (can_split_sums(problem, target.isa), split),
    ];
    others
        .into_iter()
        .filter_map(|(is_possible, it)| is_possible.then_some(it))
        .chain([Config::default()])
}

/// The knobs that give `per_sum` lanes to each element of C, if that is possible.
fn layout(problem: &Problem, target: &Target, mut config: Config, per_sum: u32) -> Option<Config> {
    let lanes = LaneLayout::of(problem, &config, target.isa);
    config.tile_k = lanes.k_per_step() * per_sum;
    match config.vectorize {
        Dim::K if per_sum > 1 => return None,
        Dim::M if config.tile_k > 1 => config.swizzle_a = Swizzle::KInterleave,
        Dim::N if config.tile_k > 1 => config.swizzle_b = Swizzle::KInterleave,
        _ => {}
    }
    let actual = LaneLayout::of(problem, &config, target.isa);
    [config.pack_a, config.pack_b] = Side::BOTH.map(|side| {
        if must_pack(problem, &config, &actual, side) { Packing::Block } else { Packing::None }
    });
    config.unroll_k = match problem.k.fixed().map(|k| k.div_ceil(actual.k_per_step().into())) {
        Some(steps @ 1..=STRAIGHT_STEPS) => steps as u32,
        _ => (4 / actual.per_sum).max(2),
    };
    (2 * per_sum <= lanes.count).then_some(config)
}

fn must_pack(problem: &Problem, config: &Config, lanes: &LaneLayout, side: Side) -> bool {
    let is_prepacked = side == Side::B && problem.const_b;
    let is_swizzled = side.settings(config).swizzle != Swizzle::None;
    !is_prepacked && (is_swizzled || !lanes.can_read_in_place(problem, side))
}

/// Each tile that the problem can fill and the registers might hold.
fn tiles_of<'a>(
    problem: &'a Problem,
    target: &'a Target,
    layout: &'a Config,
) -> impl Iterator<Item = Tile> + 'a {
    let lanes = LaneLayout::of(problem, layout, target.isa);
    let fringe = fringe_width(problem, layout, &lanes);
    let (registers, per_vector) =
        (target.isa.capabilities().registers, lanes.per_vector(lanes.side));
    let at_most_registers = |count: u64| count.min(registers.into()) as u32;
    let most_rows = at_most_registers(lanes.side.other().size(problem).largest());
    let width = lanes.side.size(problem).largest() - u64::from(fringe);
    let most_vectors = at_most_registers(width.div_ceil(per_vector.into()));
    let shapes = (1..=most_rows).flat_map(move |rows| {
        (1..=most_vectors.min((registers - 2) / rows)).map(move |vectors| (rows, vectors))
    });
    shapes.map(move |(rows, vectors)| {
        let mut tiles = [rows; 2];
        tiles[lanes.side] = vectors * per_vector;
        let mut config =
            Config { tile_m: tiles[Side::A], tile_n: tiles[Side::B], ..layout.clone() };
        add_accumulators(problem, target, &lanes, rows * vectors, &mut config);
        let estimate = |config: &Config| {
            let tiles = Tiles {
                problem,
                target,
                config,
                lanes,
                has_transposed_c: problem.has_transposed_c(),
                fringe,
                k_blocks: 1.0,
                prefetches: 0.0,
            };
            let is_packed = |side: &Side| side.settings(config).pack != Packing::None;
            let packing =
                Side::BOTH.into_iter().filter(is_packed).map(|it| tiles.packing_cycles(it));
            tiles.cycles() + packing.sum::<f64>()
        };
        let cycles = estimate(&config);
        let balanced =
            balanced(problem, &config).map(|it| Tile { cycles: estimate(&it), config: it });
        balanced.filter(|it| it.cycles < cycles).unwrap_or(Tile { config, cycles })
    })
}

/// Doubles the sets of accumulators until there is one for each multiply-add in flight.
fn add_accumulators(
    problem: &Problem,
    target: &Target,
    lanes: &LaneLayout,
    sums: u32,
    config: &mut Config,
) {
    let in_flight = f64::from(target.core.latency) * target.core.multiply_adds.rate(lanes.bytes());
    let steps = problem.k.largest() / u64::from(lanes.k_per_step());
    let helps = |&sets: &u32| {
        f64::from(sums * sets / 2) < in_flight
            && !config.split_sums
            && sums * sets + 4 <= target.isa.capabilities().registers
            && steps >= STRAIGHT_STEPS * u64::from(sets)
    };
    config.accumulators = [2, 4].into_iter().take_while(helps).last().unwrap_or(1);
    config.unroll_k = config.unroll_k.max(config.accumulators);
}

/// The config with near-equal tiles along each side that is static and not packed.
fn balanced(problem: &Problem, config: &Config) -> Option<Config> {
    let remainders = Side::BOTH.map(|side| {
        let settings = side.settings(config);
        let is_free = settings.pack == Packing::None && !(side == Side::B && problem.const_b);
        let has_rest =
            side.size(problem).fixed().is_some_and(|it| it % u64::from(settings.tile) > 0);
        if is_free && has_rest { Remainder::Balance } else { Remainder::Peel }
    });
    let [remainder_m, remainder_n] = remainders;
    (remainders != [Remainder::Peel; 2]).then(|| Config {
        remainder_m,
        remainder_n,
        ..config.clone()
    })
}
