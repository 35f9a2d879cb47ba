use std::collections::HashSet;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use tilewright_spaces::space::{Axis, Blame};

use super::*;

/// Knobs of six values, of which the first two must not add up to more than seven.
/// The cost is 1 where every knob is 2, and grows by a factor for each knob that is not.
struct Bowl(Vec<Axis>);

fn bowl(knobs: usize) -> Rc<Bowl> {
    Rc::new(Bowl(vec![Axis::Ordered((1..=6).map(f64::from).collect()); knobs]))
}

impl Space for Bowl {
    fn axes(&self) -> &[Axis] {
        &self.0
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        if point.get(0) + point.get(1) > 7 { Err(Blame(vec![0, 1])) } else { Ok(point.clone()) }
    }
}

fn cost(point: &Point) -> f64 {
    point.indices().map(|index| 1.0 + 0.2 * index.abs_diff(2) as f64).product()
}

/// The points that a strategy proposes, given costs with 3% of noise.
fn search(strategy: &mut dyn Strategy, trials: usize) -> Vec<Point> {
    let mut rng = StdRng::seed_from_u64(0);
    let trial = |_| {
        let point = strategy.propose()?;
        strategy.observe(point.clone(), Outcome::Cost(cost(&point) * rng.random_range(0.97..1.03)));
        Some(point)
    };
    (0..trials).map_while(trial).collect()
}

fn every_kind() -> impl Iterator<Item = StrategyKind> {
    <StrategyKind as VariantArray>::VARIANTS.iter().copied()
}

#[test]
fn every_strategy_proposes_each_legal_point_once_except_those_it_was_told_of() {
    for kind in every_kind() {
        let (space, known) = (bowl(2), Point::from_iter([1, 1]));
        let mut strategy = kind.start(space.clone(), 1);
        strategy.observe(known.clone(), Outcome::Failed);
        let proposed = search(&mut *strategy, 100);
        assert_eq!(proposed.len(), 36 - 6 - 1, "{kind}");
        assert_eq!(proposed.iter().collect::<HashSet<_>>().len(), proposed.len(), "{kind}");
        assert!(proposed.iter().all(|p| *p != known && space.canonical(p).is_ok()), "{kind}");
    }
}

#[test]
fn odd_outcomes_and_missing_ones_do_not_stop_a_strategy() {
    let odd = [f64::NAN, 0.0, -1.0, f64::INFINITY, 1e-300, 1e300].map(|c| Some(Outcome::Cost(c)));
    let constant = [None, Some(Outcome::Failed), Some(Outcome::Cost(1.0))].map(|o| vec![o]);
    for outcomes in constant.into_iter().chain([odd.to_vec()]) {
        for kind in every_kind() {
            let mut strategy = kind.start(bowl(2), 1);
            for outcome in outcomes.iter().cycle().take(30) {
                let point = strategy.propose().unwrap();
                outcome.inspect(|&outcome| strategy.observe(point, outcome));
            }
            assert_eq!(strategy.propose(), None, "{kind}");
        }
    }
}

#[test]
fn quick_proposals_use_up_a_space_without_repeats() {
    for kind in every_kind() {
        let mut strategy = kind.start(bowl(2), 1);
        let mut seen = HashSet::new();
        while let Some(point) = strategy.propose_quickly() {
            strategy.observe(point.clone(), Outcome::Cost(cost(&point)));
            assert!(seen.insert(point), "{kind}");
        }
        assert_eq!(
            seen.len(),
            tilewright_spaces::space::points(bowl(2) as Rc<dyn Space>).count(),
            "{kind}"
        );
    }
}

#[test]
fn the_seed_decides_the_proposals() {
    for kind in every_kind() {
        let run = |seed| search(&mut *kind.start(bowl(5), seed), 20);
        assert_eq!(run(1), run(1), "{kind}");
        assert_eq!(run(1) == run(2), kind == StrategyKind::Exhaustive, "{kind}");
    }
}

#[test]
fn guided_strategies_find_what_random_search_does_not() {
    let best = |kind: StrategyKind, trials| {
        search(&mut *kind.start(bowl(8), 1), trials).iter().map(cost).fold(f64::MAX, f64::min)
    };
    assert!(best(StrategyKind::Random, 300) > 1.5);
    assert!(best(StrategyKind::Annealing, 300) < 1.25);
    assert!(best(StrategyKind::Model, 70) < 1.25);
}

#[test]
fn guided_strategies_go_on_from_the_best_of_a_long_history() {
    let good: Point = [2, 2, 2, 2, 2, 2, 2, 3].into_iter().collect();
    for kind in [StrategyKind::Model, StrategyKind::Annealing] {
        let mut strategy = kind.start(bowl(8), 1);
        strategy.observe(good.clone(), Outcome::Cost(cost(&good)));
        for point in search(&mut *StrategyKind::Random.start(bowl(8), 2), 2000) {
            strategy.observe(point.clone(), Outcome::Cost(cost(&point)));
        }
        let next = strategy.propose().unwrap();
        let changes = next.indices().zip(good.indices()).filter(|(a, b)| a != b).count();
        assert_eq!(changes, 1, "{kind}");
    }
}
