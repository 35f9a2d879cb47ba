//! Random points and neighbours.
//!
//! Where knobs are coupled, a random combination is seldom legal, and neither is a change to one
//! knob. Both are repaired by redrawing the knobs that the space blames.

use rand::{Rng, RngExt, seq::IndexedRandom};

use super::{Axis, Blame, Point, Space, combinations};

/// How many knobs one repair redraws before it gives up.
const REDRAWS: usize = 48;

/// How many combinations [`sample`] tries to repair.
const RESTARTS: usize = 256;

/// A random canonical point, or `None` if a few thousand tests find none.
/// Every legal point can come up, though repairs favour some.
pub fn sample(space: &dyn Space, rng: &mut impl Rng) -> Option<Point> {
    if let Some(listed) = space.listed() {
        return listed.choose(rng).cloned();
    } else if combinations(space) == 0.0 {
        return None;
    }
    (0..RESTARTS).find_map(|_| redraw_until_legal(space, combination(space, rng), None, rng))
}

/// A canonical point that differs from `point` in few knobs, and not in `kept`.
pub fn repair(
    space: &dyn Space,
    point: &Point,
    kept: Option<usize>,
    rng: &mut impl Rng,
) -> Option<Point> {
    let mut legal = redraw_until_legal(space, point.clone(), kept, rng)?;
    // Revert each redrawn knob whose original value is legal after all.
    for (knob, index) in point.indices().enumerate() {
        if legal.get(knob) != index {
            legal = space.canonical(&legal.with(knob, index)).unwrap_or(legal);
        }
    }
    Some(legal)
}

/// Changes one random knob of a canonical point, and others only if that makes it illegal.
/// `None` if this change has no effect or cannot be repaired; another call may have more luck.
pub fn neighbour(space: &dyn Space, point: &Point, rng: &mut impl Rng) -> Option<Point> {
    let knob = movable_knob(space, &Blame::default(), None, rng)?;
    let index = other_value(&space.axes()[knob], point.get(knob), rng);
    moved(space, point, knob, index, rng)
}

/// The distinct results of giving each knob of a canonical point each of its other values.
pub fn neighbours(space: &dyn Space, point: &Point, rng: &mut impl Rng) -> Vec<Point> {
    let mut found = Vec::new();
    for (knob, axis) in space.axes().iter().enumerate() {
        let others = (0..axis.count()).filter(|&index| index != point.get(knob));
        found.extend(others.filter_map(|index| moved(space, point, knob, index, rng)));
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// One value for each knob, uniformly, whether legal or not.
pub(super) fn combination(space: &dyn Space, rng: &mut impl Rng) -> Point {
    space.axes().iter().map(|axis| rng.random_range(0..axis.count())).collect()
}

fn moved(
    space: &dyn Space,
    point: &Point,
    knob: usize,
    index: usize,
    rng: &mut impl Rng,
) -> Option<Point> {
    repair(space, &point.with(knob, index), Some(knob), rng).filter(|moved| moved != point)
}

fn redraw_until_legal(
    space: &dyn Space,
    mut point: Point,
    kept: Option<usize>,
    rng: &mut impl Rng,
) -> Option<Point> {
    for _ in 0..REDRAWS {
        let blame = match space.canonical(&point) {
            Ok(legal) => return Some(legal),
            Err(blame) => blame,
        };
        let knob = movable_knob(space, &blame, kept, rng)?;
        point = point.with(knob, other_value(&space.axes()[knob], point.get(knob), rng));
    }
    None
}

/// A random knob with several values, other than `kept`: a blamed one, or any if none is blamed.
fn movable_knob(
    space: &dyn Space,
    Blame(blamed): &Blame,
    kept: Option<usize>,
    rng: &mut impl Rng,
) -> Option<usize> {
    let axes = space.axes();
    let mut knobs = if blamed.is_empty() { (0..axes.len()).collect() } else { blamed.clone() };
    knobs.retain(|&knob| Some(knob) != kept && axes[knob].count() > 1);
    knobs.choose(rng).copied()
}

/// Another index than `current`. Half the moves along an ordered axis go to an adjacent value.
fn other_value(axis: &Axis, current: usize, rng: &mut impl Rng) -> usize {
    let count = axis.count();
    if matches!(axis, Axis::Ordered(_)) && rng.random() {
        let up = current == 0 || (current + 1 < count && rng.random());
        return if up { current + 1 } else { current - 1 };
    }
    (current + rng.random_range(1..count)) % count
}
