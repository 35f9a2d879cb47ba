//! Ranks every shape of register tile by its estimated cycles. The first legal one is the default.

use super::blocking::TileModel;
use crate::{
    Config, Dim, Problem, Swizzle, Target, canonical,
    plan::{LaneLayout, Side},
};

/// A legal config that is likely to be fast. An invalid problem gets [`Config::default`].
pub fn default_config(problem: &Problem, target: &Target) -> Config {
    ranked(problem, target).next().unwrap_or_default()
}

/// Legal configs from which a search can start, the default one first. They alternate among the
/// lane layouts, since a local search rarely gets from one of those to another.
pub fn likely_configs(problem: &Problem, target: &Target, count: usize) -> Vec<Config> {
    let mut seen = Vec::new();
    let mut configs: Vec<(usize, Config)> = Vec::new();
    for (rank, config) in ranked(problem, target).enumerate() {
        let family = (config.vectorize, config.tile_k);
        let earlier = seen.iter().filter(|&&other| other == family).count();
        seen.push(family);
        configs.push((earlier * 8 + rank.isqrt(), config));
    }
    configs.sort_by_key(|&(order, _)| order);
    configs.into_iter().map(|(_, config)| config).take(count).collect()
}

/// A legal config for each lane layout and tile, the fastest by the estimate first.
pub(super) fn ranked<'a>(
    problem: &'a Problem,
    target: &'a Target,
) -> impl Iterator<Item = Config> + 'a {
    let families = [Dim::N, Dim::K, Dim::M]
        .into_iter()
        .flat_map(|dim| [1, 2, 4].map(|per_sum| (dim, per_sum)));
    let families = families.filter(|_| problem.check().is_ok());
    let bases = families
        .filter_map(|(vectorize, per_sum)| base_config(problem, target, vectorize, per_sum));
    let mut scored: Vec<(f64, Config)> =
        bases.flat_map(|base| tiled(problem, target, base)).collect();
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    scored.into_iter().filter_map(|(_, config)| canonical(problem, &config, target.isa).ok())
}

/// The knobs that give `per_sum` lanes to each element of C, if that is possible.
fn base_config(problem: &Problem, target: &Target, vectorize: Dim, per_sum: u32) -> Option<Config> {
    let mut config = Config { vectorize, ..Config::default() };
    let lanes = LaneLayout::of(problem, &config, target.isa);
    config.tile_k = lanes.k_per_step() * per_sum;
    match vectorize {
        Dim::K => return (per_sum == 1).then_some(config),
        _ if config.tile_k == 1 => {}
        Dim::M => config.swizzle_a = Swizzle::KInterleave,
        Dim::N => config.swizzle_b = Swizzle::KInterleave,
    }
    (2 * per_sum <= lanes.count).then_some(config)
}

/// A config for each tile that the problem can fill and the registers might hold, with its
/// estimated cycles.
fn tiled(problem: &Problem, target: &Target, base: Config) -> impl Iterator<Item = (f64, Config)> {
    let (lanes, registers) =
        (LaneLayout::of(problem, &base, target.isa), target.isa.capabilities().registers);
    let most = |side: Side| {
        side.size(problem).largest().div_ceil(lanes.per_vector(side).into()).min(registers.into())
            as u32
    };
    let (most_rows, most_vectors) = (most(lanes.side.other()), most(lanes.side));
    let shapes = (1..=most_rows).flat_map(move |rows| {
        (1..=most_vectors.min(registers / rows)).map(move |vectors| (rows, vectors))
    });
    shapes.map(move |(rows, vectors)| {
        let mut tiles = [rows; 2];
        tiles[lanes.side] = vectors * lanes.per_vector(lanes.side);
        let config = Config { tile_m: tiles[Side::A], tile_n: tiles[Side::B], ..base.clone() };
        let model = TileModel::new(problem, target, lanes, config);
        (model.cycles(), model.config)
    })
}
