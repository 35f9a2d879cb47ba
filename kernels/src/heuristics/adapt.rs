//! Carries a config that won for one problem over to a similar one.
//!
//! A query for a shape that was never tuned gets its answer from here. The result is always legal,
//! and by the cost model not much worse than the default.

use std::cell::LazyCell;

use super::{default_config, schedule::Scheduler};
use crate::{Config, Isa, Knob, Packing, Problem, Target, canonical};

/// The most that the estimate may rise, as a ratio.
const TOLERANCE: f64 = 1.03;

/// The config that won for `tuned`, changed until it is legal for `problem`; `None` if the default
/// config is likely to be faster. The result is canonical.
pub fn adapt_config(
    problem: &Problem,
    target: &Target,
    tuned: &Problem,
    winner: &Config,
) -> Option<Config> {
    let winner = canonical(tuned, winner, target.isa).ok()?;
    if problem == tuned {
        return Some(winner);
    }
    problem.check().ok()?;
    let default = default_config(problem, target);
    // Ranking tiles is much of a query's time, and this ranking is seldom needed.
    let old_default = LazyCell::new(|| default_config(tuned, target));
    let limit = cycles(problem, target, &default) * TOLERANCE;
    // The estimate may rate the winner below the default even where it measured faster. So the
    // adapted config may be as far behind as the winner was on its own problem.
    let old_ratio = || cycles(tuned, target, &winner) / cycles(tuned, target, &old_default);

    let carried = carry_over(winner.clone(), tuned, || &old_default, &default);
    let retiled = ((carried.vectorize, carried.tile_k) == (default.vectorize, default.tile_k))
        .then(|| with_tile_of(&default, &carried));
    let candidates = [carried].into_iter().chain(retiled);
    candidates.filter_map(|config| repaired(problem, target.isa, config, &default)).find(|config| {
        let estimate = cycles(problem, target, config);
        estimate <= limit || estimate <= limit * old_ratio()
    })
}

fn cycles(problem: &Problem, target: &Target, config: &Config) -> f64 {
    let scheduled = Scheduler { problem, target }.estimate(config.without_variants());
    scheduled.map_or(f64::INFINITY, |it| it.cycles)
}

/// The winner, without the choices that hold only for its own sizes.
fn carry_over<'a>(
    mut config: Config,
    tuned: &Problem,
    old: impl Fn() -> &'a Config,
    new: &Config,
) -> Config {
    let trip = u64::from(config.unroll_k) * u64::from(config.tile_k);
    if tuned.k.fixed().is_some_and(|k| trip >= k) && config.tile_k == new.tile_k {
        config.unroll_k = config.unroll_k.max(new.unroll_k);
    }
    // The winner may have left an operand unpacked only because that was small enough for a cache.
    for knob in [Knob::PackA, Knob::PackB] {
        let is_unpacked = |other: &Config| {
            other.vectorize == new.vectorize && knob.get(other) == Packing::None.into()
        };
        if is_unpacked(&config) && !is_unpacked(new) && is_unpacked(old()) {
            knob.copy(new, &mut config);
        }
    }
    config
}

fn with_tile_of(model: &Config, config: &Config) -> Config {
    let mut config = config.clone();
    for knob in [Knob::TileM, Knob::TileN, Knob::RemainderM, Knob::RemainderN, Knob::PanelN] {
        knob.copy(model, &mut config);
    }
    config
}

/// Gives one blamed knob after another its value in `default`, until the config is legal.
/// `vectorize` stays, since the other knobs were tuned for it.
fn repaired(problem: &Problem, isa: Isa, mut config: Config, default: &Config) -> Option<Config> {
    loop {
        let illegal = match canonical(problem, &config, isa) {
            Ok(config) => return Some(config),
            Err(illegal) => illegal,
        };
        let may_change =
            |knob: &&Knob| **knob != Knob::Vectorize && knob.get(&config) != knob.get(default);
        match illegal.knobs().iter().find(may_change) {
            Some(knob) => knob.copy(default, &mut config),
            None if config.variants.pop().is_some() => {}
            None => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dim, Remainder, Size, heuristics::likely_configs, validate};

    fn adapted(problem: &Problem, tuned: &Problem, winner: &Config) -> Option<Config> {
        adapt_config(problem, &Target::typical(Isa::Avx2), tuned, winner)
    }

    #[test]
    fn what_tuning_found_is_kept_and_what_is_illegal_goes() {
        let tuned = Problem::new(96, 96, 96);
        let default = default_config(&tuned, &Target::typical(Isa::Avx2));
        let winner = Config { prefetch_c: true, remainder_m: Remainder::Balance, ..default };
        let dynamic = Problem::new(Size::Dynamic { min: 1, max: 96 }, 96, 128);
        let config = adapted(&dynamic, &tuned, &winner).unwrap();
        assert!(config.prefetch_c && config.remainder_m != Remainder::Balance);
    }

    #[test]
    fn a_tile_that_suits_only_its_own_problem_is_not_carried_over() {
        let tuned = Problem::new(64, 1, 512);
        let dot = default_config(&tuned, &Target::typical(Isa::Avx2));
        assert_eq!(dot.vectorize, Dim::K);
        assert_eq!(adapted(&Problem::new(64, 64, 512), &tuned, &dot), None);
    }

    #[test]
    fn every_result_is_legal() {
        let problems = [(1, 64, 64), (7, 5, 3), (19, 17, 17), (64, 64, 64), (300, 200, 900)];
        let problems = problems.map(|(m, n, k)| Problem::new(m, n, k));
        for target in [Isa::Avx2, Isa::Avx512, Isa::Neon].map(Target::typical) {
            for (tuned, problem) in problems.iter().zip(&problems[1..]) {
                for winner in likely_configs(tuned, &target, 8) {
                    let config = adapt_config(problem, &target, tuned, &winner);
                    config.iter().for_each(|c| validate(problem, c, target.isa).unwrap());
                }
            }
        }
    }
}
