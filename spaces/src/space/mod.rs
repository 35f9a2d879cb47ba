//! Discrete search spaces: a list of values for each knob, and one test of legality.
//!
//! Several points may mean the same, as when one knob makes another irrelevant. One of them is
//! *canonical*, and enumeration, sampling and moves return only canonical points.
//!
//! Nothing here knows of matrices, and no space has to be held in memory. So a space may have 10^20
//! points, few of them legal.

mod enumerate;
mod moves;
mod size;
#[cfg(test)]
mod tests;

pub use self::{
    enumerate::{Points, points},
    moves::{neighbour, neighbours, repair, sample},
    size::{SpaceSize, size},
};

/// The choices that a search may make.
pub trait Space {
    /// The values of each knob.
    fn axes(&self) -> &[Axis];

    /// The representative of all points that are equivalent to `point`, if it is legal. This must
    /// be idempotent: a canonical point maps to itself.
    fn canonical(&self, point: &Point) -> Result<Point, Blame>;

    /// Every canonical point, if the space already holds them in a table. Sampling and enumeration
    /// then need not search for legal points.
    fn listed(&self) -> Option<&[Point]> {
        None
    }
}

/// The values of one knob.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Axis {
    /// Numbers, in an order in which adjacent ones are likely to behave alike.
    Ordered(Vec<f64>),
    /// This many unordered choices.
    Categorical(usize),
}

impl Axis {
    /// The number of values.
    pub fn count(&self) -> usize {
        match self {
            Self::Ordered(values) => values.len(),
            Self::Categorical(count) => *count,
        }
    }
}

/// The knobs that make a point illegal, as far as the space can tell; there may be none.
/// This only guides repairs: a poor blame costs time, and makes no legal point disappear.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blame(pub Vec<usize>);

/// For each knob, the index of its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point(Box<[u32]>);

impl Point {
    /// The index of the value of one knob.
    pub fn get(&self, knob: usize) -> usize {
        self.0[knob] as usize
    }

    /// The index of the value of each knob.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.iter().map(|&index| index as usize)
    }

    /// This point with another value for one knob.
    pub fn with(&self, knob: usize, index: usize) -> Self {
        let mut point = self.clone();
        point.0[knob] = index as u32;
        point
    }
}

impl FromIterator<usize> for Point {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        Self(indices.into_iter().map(|index| index as u32).collect())
    }
}

/// The number of combinations of values, legal or not.
fn combinations(space: &dyn Space) -> f64 {
    space.axes().iter().map(|axis| axis.count() as f64).product()
}
