//! Optima that a local search from the default config would miss.

use itertools::Itertools;

use super::*;
use crate::provider::simulated::SimulatedRange;

fn guided(seed: u64) -> Night {
    Night { strategy: StrategyKind::Model, seed, ..Night::new() }
}

/// The distance of some tiles from the point at which all have this value.
fn away(tiles: &[usize], value: usize) -> f64 {
    tiles.iter().map(|tile| tile.abs_diff(value) as f64).sum()
}

#[test]
fn a_structure_that_wins_only_with_its_own_tiles_is_found() {
    // The second structure is slower with the first one's best tiles, and hopeless with most.
    let provider = Simulated::grid(2, &[8; 4], |point| match point {
        [0, tiles @ ..] => 1.0 + away(tiles, 0) / 200.0,
        _ => 0.8 + away(&point[1..], 1) / 12.0 + 5.0 * f64::from(point.iter().any(|&it| it > 3)),
    });
    for seed in 0..3 {
        let (standings, _) = guided(seed).tune(&[(&provider, 1.0)], trials(120));
        assert!(standings[0].winner.as_ref().unwrap().timing.ratio < 0.99, "{seed}");
    }
}

/// With any one tile for both buckets, the default layout is the best. With a tile for each, the
/// last layout halves the time of the first bucket.
fn range_times(bucket: usize, layout: usize, tile: usize) -> f64 {
    let away = |best: usize| tile.abs_diff(best) as f64;
    match (layout, bucket) {
        (2, 0) => 0.001 * (0.5 + away(35) / 30.0),
        (2, _) => 0.01 * (1.05 + away(2) / 20.0),
        _ => [0.001, 0.01][bucket] * (1.0 + layout as f64 + away(4) / 100.0),
    }
}

#[test]
fn a_layout_is_judged_with_the_best_tile_for_each_bucket() {
    let time = Time::default();
    let job = SimulatedRange::job(range_times, &time);
    let winner = guided(0).tune_jobs(&[job], &time, budget(10)).remove(0).winner.unwrap();
    assert_eq!(winner.config, "[2,35,2]");
    let buckets = winner.buckets.iter().map(|it| (it.first, it.last, it.seconds, it.ratio));
    let expected = [(0, 1, 1, 35), (1, 2, 64, 2)].map(|(bucket, first, last, tile)| {
        let seconds = range_times(bucket, 2, tile);
        (first, last, seconds, seconds / range_times(bucket, 0, 0))
    });
    for (found, expected) in buckets.zip_eq(expected) {
        assert_eq!((found.0, found.1, found.2), (expected.0, expected.1, expected.2));
        assert!((found.3 - expected.3).abs() < 1e-9, "{found:?}");
    }
}

#[test]
fn every_layout_of_a_small_space_is_used_up() {
    let (time, night) =
        (Time::default(), Night { strategy: StrategyKind::Exhaustive, ..Night::new() });
    let job = SimulatedRange::job(range_times, &time);
    let standing = night.tune_jobs(&[job], &time, Limits::default()).remove(0);
    assert_eq!((standing.winner.unwrap().config.as_str(), standing.trials), ("[2,35,2]", 3 * 79));
}
