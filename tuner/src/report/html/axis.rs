//! An axis of a plot, with round ticks that enclose its values.

use std::ops::RangeInclusive;

/// The most intervals between the ticks of an axis.
const INTERVALS: f64 = 6.0;

pub(super) struct Axis {
    pub title: &'static str,
    is_logarithmic: bool,
    /// The lowest tick. On a logarithmic axis, this and `step` are base-2 logarithms.
    low: f64,
    step: f64,
    steps: u32,
}

impl Axis {
    /// From the round number below the values to the one above.
    pub fn linear(title: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values);
        let least = (high - low).max(0.05 * high).max(1e-9) / (INTERVALS - 1.0);
        let decade = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|it| it * decade).into_iter().find(|&it| it >= least);
        Self::spanning(title, false, low, high, step.unwrap_or(10.0 * decade))
    }

    /// With ticks at powers of two.
    pub fn logarithmic(title: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values.into_iter().map(f64::log2));
        Self::spanning(title, true, low, high, ((high - low) / INTERVALS).ceil().max(1.0))
    }

    fn spanning(title: &'static str, is_logarithmic: bool, low: f64, high: f64, step: f64) -> Self {
        let low = (low / step).floor() * step;
        let steps = (((high - low) / step).ceil() as u32).max(1);
        Self { title, is_logarithmic, low, step, steps }
    }

    pub fn ends(&self) -> [f64; 2] {
        [0, self.steps].map(|tick| self.value_at(tick))
    }

    fn value_at(&self, tick: u32) -> f64 {
        let value = self.low + self.step * f64::from(tick);
        if self.is_logarithmic { value.exp2() } else { value }
    }

    pub fn place(&self, value: f64, room: RangeInclusive<f64>) -> f64 {
        let value = if self.is_logarithmic { value.log2() } else { value };
        let share = (value - self.low) / (self.step * f64::from(self.steps));
        ((room.start() + share * (room.end() - room.start())) * 10.0).round() / 10.0
    }

    /// The place and the label of each tick.
    pub fn ticks(&self, room: RangeInclusive<f64>) -> Vec<(f64, f64)> {
        let values = (0..=self.steps).map(|tick| self.value_at(tick));
        values.map(|it| (self.place(it, room.clone()), (it * 1e4).round() / 1e4)).collect()
    }
}

fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let pairs = values.into_iter().filter(|it| it.is_finite()).map(|value| (value, value));
    pairs.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_enclose_the_values() {
        let labels = |axis: Axis| Vec::from_iter(axis.ticks(0.0..=1.0).iter().map(|tick| tick.1));
        assert_eq!(labels(Axis::linear("", [0.0, 730.0])), [0.0, 200.0, 400.0, 600.0, 800.0]);
        assert_eq!(labels(Axis::linear("", [1.0, 1.33])), [1.0, 1.1, 1.2, 1.3, 1.4]);
        assert_eq!(labels(Axis::logarithmic("", [0.4, 3.0])), [0.25, 0.5, 1.0, 2.0, 4.0]);
        assert_eq!(labels(Axis::logarithmic("", [8.0])), [8.0, 16.0]);
    }
}
