use std::{cell::Cell, collections::BTreeSet};

use rand::{SeedableRng, rngs::StdRng};

use super::*;

/// Pairs of digits that must add up to `sum`, then a switch, then a digit that needs the switch.
struct Pairs {
    axes: Vec<Axis>,
    sum: usize,
    tests: Cell<usize>,
}

impl Pairs {
    fn new(pairs: usize, sum: usize) -> Self {
        let mut axes = vec![Axis::Ordered((0..6).map(f64::from).collect()); 2 * pairs];
        axes.extend([Axis::Categorical(2), Axis::Categorical(6)]);
        Self { axes, sum, tests: Cell::new(0) }
    }
}

impl Space for Pairs {
    fn axes(&self) -> &[Axis] {
        &self.axes
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        self.tests.set(self.tests.get() + 1);
        let switch = self.axes.len() - 2;
        match (0..switch).step_by(2).find(|&at| point.get(at) + point.get(at + 1) != self.sum) {
            Some(at) => Err(Blame(vec![at, at + 1])),
            None if point.get(switch) == 0 => Ok(point.with(switch + 1, 0)),
            None => Ok(point.clone()),
        }
    }
}

fn rng() -> StdRng {
    StdRng::seed_from_u64(7)
}

fn is_canonical(space: &dyn Space, point: &Point) -> bool {
    space.canonical(point).as_ref() == Ok(point)
}

#[test]
fn a_small_space_is_enumerated_counted_and_sampled_completely() {
    let space: &dyn Space = &Pairs::new(2, 2);
    let all: Vec<Point> = points(space).collect();
    assert_eq!(all.len(), 3 * 3 * 7);
    assert!(all.iter().all(|point| is_canonical(space, point)));
    assert_eq!(size(space), SpaceSize::Exactly(63));
    let rng = &mut rng();
    let sampled: BTreeSet<Point> = (0..4000).map(|_| sample(space, rng).unwrap()).collect();
    assert_eq!(sampled, all.into_iter().collect());
}

#[test]
fn a_large_space_is_enumerated_lazily_and_estimated() {
    let space = Pairs::new(3, 5);
    assert_eq!(points(&space as &dyn Space).take(10).count(), 10);
    assert!(space.tests.get() < 10_000);
    let SpaceSize::About(estimate) = size(&space) else {
        panic!("the space is too large to count")
    };
    assert!((estimate / (6.0 * 6.0 * 6.0 * 7.0) - 1.0).abs() < 0.15, "{estimate}");
}

#[test]
fn repairs_find_one_legal_point_in_a_million_and_follow_the_seed() {
    let space = Pairs::new(8, 5);
    let point = sample(&space, &mut rng()).unwrap();
    assert!(is_canonical(&space, &point));
    assert_eq!(sample(&space, &mut rng()), Some(point));
}

#[test]
fn a_neighbour_changes_only_the_knobs_that_are_coupled() {
    let space = Pairs::new(14, 5);
    let start: Point = [2, 3].repeat(14).into_iter().chain([0, 0]).collect();
    let found = neighbours(&space, &start, &mut rng());
    assert_eq!(found.len(), 14 * 5 + 1);
    for point in &found {
        assert!(is_canonical(&space, point));
        assert!(point.indices().zip(start.indices()).filter(|(a, b)| a != b).count() <= 2);
    }
    let rng = &mut rng();
    let random: Vec<Point> = (0..100).filter_map(|_| neighbour(&space, &start, rng)).collect();
    assert!(random.len() > 80 && random.iter().all(|point| found.contains(point)));
}

#[test]
fn an_empty_space_is_found_out_quickly() {
    let huge = Pairs::new(14, 11);
    assert_eq!(sample(&huge, &mut rng()), None);
    assert!(huge.tests.get() < 20_000);
    assert_eq!(size(&Pairs::new(1, 11)), SpaceSize::Exactly(0));

    let mut no_values = Pairs::new(1, 5);
    no_values.axes[0] = Axis::Categorical(0);
    assert_eq!(sample(&no_values, &mut rng()), None);
    assert_eq!(size(&no_values), SpaceSize::Exactly(0));
}
