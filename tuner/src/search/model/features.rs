//! Encodes the knobs of a point as the inputs of the Gaussian process.
//!
//! Each feature depends on one knob, and has a length scale of its own.

use tilewright_spaces::space::{Axis, Point};

/// One number for each value of a knob, between which [`distance`] measures.
pub(super) struct Feature {
    knob: usize,
    numbers: Vec<f32>,
    /// Scales the prior of the feature's weight: how much it is expected to matter.
    pub relevance: f64,
}

impl Feature {
    /// The features of all knobs that have a choice.
    pub fn all(axes: &[Axis]) -> Vec<Self> {
        let knobs = axes.iter().enumerate().filter(|(_, axis)| axis.count() > 1);
        knobs.flat_map(|(knob, axis)| Self::of_knob(knob, axis)).collect()
    }

    /// Every knob has a categorical feature, which tells only whether two values are equal. An
    /// ordered knob with more than two values also has their rank and, since hardware favours
    /// powers of two, whether a value is one.
    fn of_knob(knob: usize, axis: &Axis) -> Vec<Self> {
        let feature = |relevance, number: &dyn Fn(usize) -> f32| Self {
            knob,
            numbers: (0..axis.count()).map(number).collect(),
            relevance,
        };
        let identity = |index| index as f32;
        let values = match axis {
            Axis::Ordered(values) if values.len() > 2 => values,
            _ => return vec![feature(0.5, &identity)],
        };
        let rank = |index| index as f32 / (values.len() - 1) as f32;
        let is_power = |index: usize| f32::from(values[index].log2().fract() == 0.0);
        let mut features = vec![feature(0.2, &identity), feature(1.0, &rank)];
        if (1..values.len()).any(|index| is_power(index) != is_power(0)) {
            features.push(feature(0.3, &is_power));
        }
        features
    }

    pub fn of(&self, point: &Point) -> f32 {
        self.numbers[point.get(self.knob)]
    }
}

/// The squared difference, capped at 1. For a categorical feature that is the Hamming distance.
pub(super) fn distance(a: f32, b: f32) -> f32 {
    let square = (a - b) * (a - b);
    if square < 1.0 { square } else { 1.0 }
}
