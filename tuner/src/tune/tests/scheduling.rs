//! How a budget is shared, and how runs go on from earlier ones.

use super::*;

#[test]
fn a_run_keeps_its_budget_and_every_winner_has_its_race() {
    let problems = [1e-3, 1e-2, 0.3].map(|seconds| valley(10_000, seconds));
    let (standings, seconds) =
        Night::new().tune(&problems.each_ref().map(|it| (it, 1.0)), budget(600));
    assert!((540.0..=601.0).contains(&seconds), "{seconds}");
    for standing in &standings {
        assert!(standing.winner.as_ref().unwrap().interval.is_some() && standing.trials > 10);
    }
}

#[test]
fn a_share_of_the_time_grows_with_the_fourth_root_of_the_stake() {
    let flat = |seconds| {
        let mut provider = Simulated::new(10_000, move |_| seconds);
        provider.build_seconds = 1.0;
        provider
    };
    let problems = [(&flat(1e-4), 1.0), (&flat(1e-4), 16.0), (&flat(16e-4), 1.0)];
    let (standings, _) = Night::new().tune(&problems, budget(100));
    let [light, heavy, slow] = [0, 1, 2].map(|at| standings[at].trials as f64);
    assert!((1.8..=2.0).contains(&(heavy / light)), "{heavy} to {light}");
    assert!((heavy - slow).abs() <= 1.0, "{heavy} and {slow}");
}

#[test]
fn a_space_that_is_used_up_leaves_its_time_to_the_others() {
    let problems = [(&valley(10, 1e-3), 1000.0), (&valley(10_000, 1e-3), 1.0)];
    let (standings, _) = Night::new().tune(&problems, budget(100));
    assert_eq!((standings[0].trials, winner(&standings[0])), (10, 7));
    assert!(standings[1].trials > 75, "{}", standings[1].trials);
}

#[test]
fn every_problem_gets_its_default_before_any_gets_more() {
    let problems = [(); 5].map(|()| valley(100, 1e-3));
    let (standings, _) = Night::new().tune(&problems.each_ref().map(|it| (it, 1.0)), budget(3));
    let outcomes = standings.iter().map(|it| (it.trials, it.winner.is_some()));
    assert_eq!(Vec::from_iter(outcomes), [(1, true), (1, true), (1, true), (0, false), (0, false)]);
}

#[test]
fn the_default_strategy_finds_the_best_config_through_noise_and_drift() {
    let mut provider = valley(1000, 1e-2);
    (provider.noise, provider.drift) = (0.05, |time| if time % 20.0 < 10.0 { 1.0 } else { 2.0 });
    let night = Night { strategy: StrategyKind::Model, ..Night::new() };
    let (standings, _) = night.tune(&[(&provider, 1.0)], budget(70));
    assert!(winner(&standings[0]).abs_diff(700) <= 14, "{}", winner(&standings[0]));
    let ratio = standings[0].winner.as_ref().unwrap().timing.ratio;
    assert!((0.49..0.52).contains(&ratio), "{ratio}");
}

#[test]
fn a_second_run_tries_nothing_twice_and_keeps_the_best() {
    let (night, provider) = (Night::new(), valley(20, 1e-3));
    night.tune(&[(&provider, 1.0)], trials(12));
    let (standings, _) = night.tune(&[(&provider, 1.0)], trials(100));
    let mut tried = night.tried();
    tried.sort_unstable();
    assert_eq!((tried, standings[0].trials, winner(&standings[0])), ((0..20).collect(), 8, 14));
}

#[test]
fn an_interrupt_ends_the_run_at_once_with_the_best_so_far_stored() {
    let night = Night { interrupt_after: 15, ..Night::new() };
    let (standings, seconds) = night.tune(&[(&valley(100, 1e-3), 1.0)], budget(3600));
    let best = night.tried().into_iter().min_by_key(|x| x.abs_diff(70)).unwrap();
    let stored = night.database.winner(&night.database.keys().unwrap()[0].key).unwrap().unwrap();
    assert_eq!(
        (night.tried().len(), winner(&standings[0]), x_of(&stored.config)),
        (15, best, best)
    );
    assert!(seconds < 16.0 && stored.is_raced(), "{seconds}");
}

#[test]
fn a_small_lead_that_no_playoff_followed_gets_one_in_the_next_run() {
    let provider = Simulated::new(3, |x| [1.0, 0.99, 2.0][x]);
    let mut night = Night { interrupt_after: 3, ..Night::new() };
    assert_eq!(winner(&night.tune(&[(&provider, 1.0)], trials(3)).0[0]), 0);
    night.interrupt_after = u64::MAX;
    assert_eq!(winner(&night.tune(&[(&provider, 1.0)], trials(3)).0[0]), 1);
}

#[test]
fn a_wide_lead_wins_without_figures_if_the_run_ends_before_them() {
    // Choosing takes 16 rounds, and the figures 6 more.
    let provider = Simulated::new(2, |x| [1.0, 0.1][x]);
    let outcomes = [10, 20, 40].map(|seconds| {
        let winner = Night::new().tune(&[(&provider, 1.0)], budget(seconds)).0.remove(0).winner;
        winner.map(|winner| (x_of(&winner.config), winner.is_raced()))
    });
    assert_eq!(outcomes, [(0, true), (1, false), (1, true)].map(Some));
}

#[test]
fn a_stored_winner_that_fails_in_a_later_run_is_replaced() {
    let night = Night::new();
    night.tune(&[(&Simulated::new(3, |x| [3.0, 2.0, 1.0][x]), 1.0)], trials(3));
    let broken = Simulated::scripted(3, |x, _| [Some(3.0), Some(2.0), None][x]);
    let (standings, _) = night.tune(&[(&broken, 1.0)], trials(3));
    let stored = night.database.winner(&night.database.keys().unwrap()[0].key).unwrap().unwrap();
    assert_eq!((standings[0].failures, x_of(&stored.config)), (1, 1));
}

#[test]
fn short_runs_of_slow_problems_take_turns_and_each_makes_progress() {
    let (night, problems) = (Night::new(), [(); 3].map(|()| valley(100, 0.1)));
    let problems = problems.each_ref().map(|it| (it, 1.0));
    night.tune(&problems, trials(10));
    let mut totals = [0; 3];
    for _ in 0..3 {
        // Winners are dated by the real clock.
        std::thread::sleep(Duration::from_millis(2));
        let (standings, _) = night.tune(&problems, budget(12));
        assert!(standings.iter().all(|standing| standing.winner.is_some()));
        totals.iter_mut().zip(standings).for_each(|(total, it)| *total += it.trials);
    }
    assert!(totals.iter().all(|&total| total >= 2), "{totals:?}");
}
