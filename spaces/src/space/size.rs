//! Counts the canonical points of a small space, and estimates those of a large one by Monte Carlo.
//!
//! Each legal sample is weighted by one over the size of its equivalence class, so that a class
//! counts once. The seed is fixed, so the estimate is repeatable.

use std::{collections::HashSet, fmt};

use rand::{SeedableRng, rngs::StdRng};

use super::{Axis, Point, Space, combinations, enumerate::SCAN_LIMIT, moves, points};

/// Sampling stops once it has found this many legal combinations.
const HITS: usize = 500;
/// The most values of one knob that are tested for equivalence. Longer lists are subsampled.
const TESTED_VALUES: usize = 32;

/// How many distinct legal points a space has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SpaceSize {
    /// Counted.
    Exactly(usize),
    /// Estimated from random combinations.
    About(f64),
    /// No random combination was legal, but repairs found this many points.
    AtLeast(usize),
}

impl SpaceSize {
    /// The number, however it was found.
    pub fn count(self) -> f64 {
        match self {
            Self::Exactly(count) | Self::AtLeast(count) => count as f64,
            Self::About(count) => count,
        }
    }
}

impl fmt::Display for SpaceSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(count) => write!(f, "{count}"),
            Self::About(count) => write!(f, "about {count:.1e}"),
            Self::AtLeast(count) => write!(f, "at least {count}"),
        }
    }
}

/// Counts a space of up to 2^18 combinations, and estimates a larger one.
pub fn size(space: &dyn Space) -> SpaceSize {
    if space.listed().is_some() || combinations(space) <= SCAN_LIMIT as f64 {
        return SpaceSize::Exactly(points(space).count());
    }
    let rng = &mut StdRng::seed_from_u64(0);
    let (mut draws, mut hits, mut distinct) = (0, 0, 0.0);
    while draws < SCAN_LIMIT && hits < HITS {
        draws += 1;
        let combination = moves::combination(space, rng);
        if let Ok(canonical) = space.canonical(&combination) {
            hits += 1;
            distinct += 1.0 / class_size(space, &combination, &canonical);
        }
    }
    if hits == 0 {
        let found: HashSet<Point> = (0..HITS).map_while(|_| moves::sample(space, rng)).collect();
        return SpaceSize::AtLeast(found.len());
    }
    SpaceSize::About(combinations(space) * distinct / draws as f64)
}

/// Estimates the size of this combination's equivalence class, assuming that knobs are independent.
fn class_size(space: &dyn Space, combination: &Point, canonical: &Point) -> f64 {
    let same =
        |knob, index| space.canonical(&combination.with(knob, index)).as_ref() == Ok(canonical);
    let count = |(knob, axis): (usize, &Axis)| {
        // The combination's own value counts once, and each tested value `stride` times.
        let others = (0..axis.count()).filter(|&index| index != combination.get(knob));
        let stride = axis.count().div_ceil(TESTED_VALUES);
        1.0 + (stride * others.step_by(stride).filter(|&index| same(knob, index)).count()) as f64
    };
    space.axes().iter().enumerate().map(count).product()
}
