//! Promotion, against a simulated provider with known true times.

use super::*;
use crate::{
    provider::{
        Supervisor,
        simulated::{Simulated, config, x_of},
    },
    race::Alignment,
};

const SUPERVISOR: Supervisor = Supervisor { must_stop: &|| false, warn: &|_| () };

/// Screening, the duel, the confirmation and the figures.
const PROMOTION_SAMPLES: usize = 2 + 7 + 7 + 6;

fn entrant(x: usize) -> Entrant {
    Entrant { config: config(x), hash: 1 + x as u64 }
}

/// A contest that these configs have entered, in this order.
fn contest_of(provider: &Simulated, xs: impl IntoIterator<Item = usize>) -> Contest<'_> {
    let mut contest = Contest::new(provider, provider.runner(SUPERVISOR).unwrap());
    xs.into_iter().for_each(|x| drop(contest.enter(&entrant(x), &Scope::Whole)));
    contest
}

fn champion(contest: &Contest) -> Option<usize> {
    contest.winner().map(|champion| x_of(&champion.config))
}

fn withdrawn(contest: &Contest) -> Vec<usize> {
    contest.withdrawn.iter().map(|(entrant, _)| x_of(&entrant.config)).collect()
}

#[test]
fn a_faster_config_is_promoted_with_its_true_ratio() {
    let provider = Simulated::new(4, |x| [4.0, 8.0, 2.0, 1.0][x]);
    let contest = contest_of(&provider, 0..4);
    let winner = contest.winner().unwrap();
    assert_eq!((x_of(&winner.config), winner.timing.ratio), (3, 0.25));
    assert_eq!((winner.timing.seconds, winner.default_seconds), (1.0, Some(4.0)));
    assert_eq!(provider.samples.borrow()[1], 1, "a clear loser costs one sample");
}

#[test]
fn a_lead_must_outweigh_a_handicap_which_no_figure_includes() {
    let winner = |time: f64| {
        let mut provider = Simulated::new(2, move |x| [1.0, time][x]);
        provider.handicap = |x| [0.0, 0.1][x];
        let mut contest = contest_of(&provider, 0..2);
        contest.play_off(contest.least_playoff_seconds()).unwrap();
        contest.winner().map(|it| (x_of(&it.config), it.timing.seconds))
    };
    assert_eq!([winner(0.95), winner(0.85)], [Some((0, 1.0)), Some((1, 0.85))]);
}

#[test]
fn luck_in_any_one_stage_promotes_nobody() {
    // The screening has samples 0 and 1, the duel 2 to 8, and the confirmation 9 to 15.
    for lucky_samples in [2, 9, 16] {
        let time = move |x, sample| match x {
            0 => Some(1.0),
            _ => Some(if sample < lucky_samples { 0.5 } else { 1.1 }),
        };
        let provider = Simulated::scripted(2, time);
        assert_eq!(champion(&contest_of(&provider, 0..2)), Some(0), "{lucky_samples}");
        assert!(provider.samples.borrow()[1] > lucky_samples);
    }
}

#[test]
fn noise_seldom_promotes_a_slower_config_and_seldom_hides_a_faster_one() {
    let promotions = |time: f64| {
        let is_promoted = |&seed: &u64| {
            let mut provider = Simulated::new(2, move |x| [1.0, time][x]);
            (provider.noise, provider.seed) = (0.2, seed);
            champion(&contest_of(&provider, 0..2)) == Some(1)
        };
        (0..200).filter(is_promoted).count()
    };
    assert!(promotions(1.03) <= 1, "{}", promotions(1.03));
    assert!(promotions(0.85) >= 190, "{}", promotions(0.85));
}

#[test]
fn a_machine_that_slows_down_changes_neither_the_winner_nor_its_ratio() {
    let mut provider = Simulated::new(4, |x| [1.0, 0.9, 1.2, 0.8][x]);
    provider.drift = |time| if time < 20.0 { 1.0 } else { 2.0 };
    let winner = contest_of(&provider, 0..4).winner().unwrap().clone();
    assert_eq!((x_of(&winner.config), winner.timing.seconds), (3, 1.6));
    assert!((winner.timing.ratio - 0.8).abs() < 1e-9, "{}", winner.timing.ratio);
}

#[test]
fn a_playoff_finds_a_config_that_was_unlucky_at_first() {
    let time = |x, sample| Some(if x == 0 { 1.0 } else { [1.02, 0.9][usize::from(sample > 0)] });
    let provider = Simulated::scripted(2, time);
    let mut contest = contest_of(&provider, 0..2);
    assert_eq!(champion(&contest), Some(0));
    contest.play_off(contest.least_playoff_seconds()).unwrap();
    let winner = contest.winner().unwrap();
    assert_eq!((x_of(&winner.config), winner.interval), (1, Some((0.9, 0.9))));
}

#[test]
fn the_default_wins_after_all_if_later_heats_show_it_to_be_faster() {
    let time = |x, sample| {
        Some(if x == 0 { 1.0 } else { [0.5, 1.1][usize::from(sample >= PROMOTION_SAMPLES)] })
    };
    let provider = Simulated::scripted(2, time);
    let mut contest = contest_of(&provider, 0..2);
    assert_eq!(champion(&contest), Some(1));
    (0..8).for_each(|_| contest.refresh().unwrap());
    assert_eq!(champion(&contest), Some(0));
}

#[test]
fn a_champion_that_fails_later_is_withdrawn_and_its_challenger_not_blamed() {
    let time = |x: usize, sample| {
        (x != 2 || sample < PROMOTION_SAMPLES).then_some([4.0, 2.0, 1.0, 3.0][x])
    };
    let provider = Simulated::scripted(4, time);
    let mut contest = contest_of(&provider, 0..3);
    assert_eq!(champion(&contest), Some(2));
    assert_eq!(contest.enter(&entrant(3), &Scope::Whole).unwrap().ratios, [0.75]);
    assert_eq!((champion(&contest), withdrawn(&contest)), (Some(1), vec![2]));
}

#[test]
fn no_speed_up_is_claimed_over_a_default_that_fails() {
    for passes in [0, 5, 12, 20] {
        let time = move |x: usize, sample| (x > 0 || sample < passes).then_some([4.0, 2.0, 1.0][x]);
        let provider = Simulated::scripted(3, time);
        let mut contest = contest_of(&provider, 0..3);
        contest.play_off(contest.least_playoff_seconds()).unwrap();
        let winner = contest.winner().unwrap();
        assert_eq!((x_of(&winner.config), winner.default_seconds), (2, None), "{passes}");
    }
}

#[test]
fn a_config_that_fails_in_a_playoff_never_wins() {
    for passes in PROMOTION_SAMPLES..2 * PROMOTION_SAMPLES {
        let time = move |x: usize, sample| (x < 2 || sample < passes).then_some([4.0, 2.0, 1.9][x]);
        let provider = Simulated::scripted(3, time);
        let mut contest = contest_of(&provider, 0..3);
        contest.play_off(4.0 * contest.least_playoff_seconds()).unwrap();
        assert_eq!((champion(&contest), withdrawn(&contest)), (Some(1), vec![2]), "{passes}");
    }
}

#[test]
fn only_the_best_few_builds_are_kept() {
    let provider = Simulated::new(50, |x| if x == 0 { 100.0 } else { x as f64 });
    let _contest = contest_of(&provider, 0..50);
    assert_eq!(*provider.kept.borrow(), Vec::from_iter((1..=17).chain([0])));
}

#[test]
fn the_luck_that_promoted_a_config_is_in_no_ratio() {
    // Each seems to halve the time until it has been confirmed, and then gains only 1%.
    let luck = |x, sample| if x > 0 && sample < 16 { 0.5 } else { 1.0 };
    let provider =
        Simulated::scripted(5, move |x, n| Some([1.0, 0.99, 0.98, 0.97, 4.0][x] * luck(x, n)));
    let mut contest = contest_of(&provider, 0..4);
    assert_eq!((champion(&contest), contest.winner().unwrap().timing.ratio), (Some(3), 0.97));
    let loser = contest.enter(&entrant(4), &Scope::Whole).unwrap();
    assert!((loser.ratios[0] - 2.0).abs() < 1e-9, "{loser:?}");
}

#[test]
fn a_config_that_is_fast_only_at_the_start_of_a_page_does_not_win() {
    let mut provider = Simulated::new(3, |x| [1.0, 0.8, 0.9][x]);
    provider.misalignment = Some(|x, alignment| match (x, alignment) {
        (1, Alignment::Malloc) => 1.5,
        (2, Alignment::Malloc) => 1.05,
        _ => 1.0,
    });
    let mut contest = contest_of(&provider, 0..3);
    contest.play_off(1000.0).unwrap();
    (0..4).for_each(|_| contest.refresh().unwrap());
    let winner = contest.winner().unwrap();
    assert_eq!((x_of(&winner.config), winner.timing.ratio), (2, 0.9));
    assert_eq!(winner.misaligned_ratio, Some(0.9 * 1.05));
}

#[test]
fn a_champion_that_turns_out_slow_when_misaligned_loses_to_the_default() {
    let mut provider = Simulated::new(2, |x| [1.0, 0.85][x]);
    let mut contest = contest_of(&provider, 0..2);
    assert_eq!(champion(&contest), Some(1));
    let (reference, champion_then) = (contest.reference.take(), contest.champion.take());
    drop(contest);
    provider.misalignment = Some(|x, at| if (x, at) == (1, Alignment::Malloc) { 1.4 } else { 1.0 });
    let mut contest = Contest { reference, champion: champion_then, ..contest_of(&provider, []) };
    contest.play_off(contest.least_playoff_seconds()).unwrap();
    assert_eq!(champion(&contest), Some(0));
}

#[test]
fn a_long_playoff_tells_apart_what_screening_cannot() {
    let finds_best = |seconds: f64| {
        let is_found = |&seed: &u64| {
            let mut provider = Simulated::new(12, |x| if x == 7 { 0.985 } else { 1.0 });
            (provider.noise, provider.seed) = (0.05, seed);
            let mut contest = contest_of(&provider, 0..12);
            contest.play_off(seconds).unwrap();
            champion(&contest) == Some(7)
        };
        (0..20).filter(is_found).count()
    };
    assert!(
        finds_best(0.0) <= 12 && finds_best(5000.0) >= 19,
        "{:?}",
        [0.0, 5000.0].map(finds_best)
    );
}
