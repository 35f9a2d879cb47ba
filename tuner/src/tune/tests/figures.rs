//! Reported speed-ups against the true ones, on a machine that drifts and has bursts of other work.

use super::*;

const RUNS: u64 = 100;
const CONFIGS: usize = 150;

/// Many configs lie within the noise of the best, so the winner is always a lucky one.
fn true_time(x: usize) -> f64 {
    0.01 * if x == 0 { 1.0 } else { 0.7 + 0.25 * (x * 61 % CONFIGS) as f64 / CONFIGS as f64 }
}

fn unsteady(seed: u64) -> Simulated {
    let mut provider = Simulated::new(CONFIGS, true_time);
    (provider.noise, provider.bursts, provider.seed) = (0.1, 0.02, seed);
    provider.drift = |time| (1.0 + 0.1 * time.sin()) * if time % 3.1 < 1.3 { 2.0 } else { 1.0 };
    provider
}

/// The mean error of the winners' ratios and of all trials', and how many intervals hold the truth.
fn errors(interrupt_after: u64) -> (f64, f64, u64) {
    let (mut of_winners, mut of_trials, mut held) = (0.0, 0.0, 0);
    for seed in 0..RUNS {
        let night = Night { interrupt_after, seed, ..Night::new() };
        let (standings, _) = night.tune(&[(&unsteady(seed), 1.0)], budget(20));
        let truth = |config: &str| true_time(x_of(config)) / true_time(0);
        let winner = standings[0].winner.as_ref().unwrap();
        let (low, high) = winner.ratio_interval.unwrap();
        of_winners += (winner.timing.ratio / truth(&winner.config)).ln();
        held += u64::from((low..=high).contains(&truth(&winner.config)));

        let trials = night.database.trials(&night.database.keys().unwrap()[0].key).unwrap();
        let late = trials[trials.len() / 2..]
            .iter()
            .map(|it| it.timing.unwrap().ratio / truth(&it.config));
        of_trials += Sample::from_iter(late).median().ln();
    }
    (of_winners / RUNS as f64, of_trials / RUNS as f64, held)
}

#[test]
fn a_speed_up_is_unbiased_and_its_interval_holds_the_truth() {
    let (winners, trials, held) = errors(u64::MAX);
    assert!(winners.abs() < 0.01 && trials.abs() < 0.01, "{winners} and {trials}");
    assert!(20 * held >= 19 * RUNS, "{held}");
}

#[test]
fn so_is_that_of_a_run_that_was_interrupted() {
    let (winners, _, held) = errors(60);
    assert!(winners.abs() < 0.01, "{winners}");
    assert!(20 * held >= 19 * RUNS, "{held}");
}

#[test]
fn a_winner_among_equals_is_not_called_faster() {
    let ratio = |seed| {
        let mut provider = Simulated::new(20, |_| 0.01);
        (provider.noise, provider.seed) = (0.2, seed);
        let (standings, _) = Night { seed, ..Night::new() }.tune(&[(&provider, 1.0)], trials(20));
        let winner = standings[0].winner.as_ref().unwrap();
        (x_of(&winner.config) > 0).then_some(winner.timing.ratio)
    };
    let ratios = Vec::from_iter((0..RUNS).filter_map(ratio));
    let mean = Sample::from_iter(ratios.iter().copied()).mean();
    assert!(ratios.len() > 10 && (mean - 1.0).abs() < 0.01, "{ratios:?}");
}

#[test]
fn a_vague_speed_up_gets_more_rounds_than_a_clear_one() {
    let [clear, vague] = [0.001, 0.2].map(|noise| {
        let mut provider = Simulated::new(2, |x| [0.01, 0.005][x]);
        (provider.noise, provider.build_seconds) = (noise, 100.0);
        let (standings, _) = Night::new().tune(&[(&provider, 1.0)], budget(1000));
        standings[0].winner.as_ref().unwrap().timing.samples
    });
    assert!(vague > 2 * clear, "{clear} and {vague}");
}
