//! Ranks the best schedule of each likely tile by its estimated cycles. The first is the default.

use super::{
    conv, grouped,
    schedule::Scheduler,
    tiles::{Tile, shortlist},
};
use crate::{Config, Packing, Problem, Target};

/// A legal config that is likely to be fast. An invalid problem gets [`Config::default`].
pub fn default_config(problem: &Problem, target: &Target) -> Config {
    if problem.b_group.is_some() {
        return problem
            .check()
            .ok()
            .and_then(|()| grouped::default(problem, target))
            .unwrap_or_default();
    } else if problem.windowed().is_some() {
        return ranked(problem, target).into_iter().next().unwrap_or_default();
    }
    let (scheduler, mut best) = (Scheduler { problem, target }, (f64::INFINITY, Config::default()));
    for tile in problem.check().map(|()| shortlist(problem, target)).unwrap_or_default() {
        if tile.cycles >= best.0 {
            break;
        }
        best = scheduler.best(&tile.config).filter(|other| other.0 < best.0).unwrap_or(best);
    }
    best.1
}

/// Legal configs from which a search can start, the default one first. They alternate among the
/// lane layouts, since a local search rarely gets from one of those to another.
pub fn likely_configs(problem: &Problem, target: &Target, count: usize) -> Vec<Config> {
    let mut seen = Vec::new();
    let mut configs: Vec<(usize, Config)> = Vec::new();
    for (rank, config) in ranked(problem, target).into_iter().enumerate() {
        let family = (
            config.vectorize,
            config.tile_k,
            config.dot_fringe,
            [config.byte_products, config.split_sums, config.winograd],
            is_widened(problem, &config),
            problem.windowed().map(|_| config.pack_a),
        );
        let earlier = seen.iter().filter(|&&other| other == family).count();
        seen.push(family);
        configs.push((earlier * 2 + rank.isqrt(), config));
    }
    configs.sort_by_key(|&(order, _)| order);
    configs.into_iter().map(|(_, config)| config).take(count).collect()
}

fn is_widened(problem: &Problem, config: &Config) -> bool {
    problem.const_b && config.pack_b == Packing::Panel
}

/// A legal config for each likely tile, the fastest by the estimate first.
pub(super) fn ranked(problem: &Problem, target: &Target) -> Vec<Config> {
    let scheduler = Scheduler { problem, target };
    let schedule = |tile: Tile| scheduler.best(&tile.config);
    let mut scored = match problem.check().map(|()| problem.windowed()) {
        Err(_) => Vec::new(),
        Ok(Some(conv)) => conv::scored(problem, conv, target),
        Ok(None) if problem.b_group.is_some() => grouped::scored(problem, target),
        Ok(None) => shortlist(problem, target).into_iter().filter_map(schedule).collect(),
    };
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    scored.into_iter().map(|(_, config)| config).collect()
}
