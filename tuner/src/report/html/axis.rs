//! An axis of a plot, with round ticks.

use std::ops::RangeInclusive;

/// About this many intervals lie between the ticks of an axis.
const INTERVALS: f64 = 6.0;

/// The room at each end of a logarithmic axis, as a share of its values' span.
const MARGIN: f64 = 0.05;

pub(super) struct Axis {
    pub title: &'static str,
    is_logarithmic: bool,
    pub ends: [f64; 2],
    ticks: Vec<f64>,
}

impl Axis {
    /// From the round number below the values to the one above.
    pub fn linear(title: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let ticks = round_numbers(extremes(values));
        Self { title, is_logarithmic: false, ends: [ticks[0], ticks[ticks.len() - 1]], ticks }
    }

    /// It ends just beyond the values, so that close ones stand apart.
    pub fn logarithmic(title: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values.into_iter().map(f64::log2));
        let margin = MARGIN * (high - low).max(1.0);
        let (low, high) = (low - margin, high + margin);
        let mut ticks = match ((high - low) / INTERVALS).round() {
            0.0 => round_numbers((low.exp2(), high.exp2())),
            step => multiples(step, (low, high)).into_iter().map(f64::exp2).collect(),
        };
        let ends = [low, high].map(f64::exp2);
        ticks.retain(|tick| (ends[0]..=ends[1]).contains(tick));
        Self { title, is_logarithmic: true, ends, ticks }
    }

    pub fn place(&self, value: f64, room: RangeInclusive<f64>) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.log2() } else { value };
        let [low, high] = self.ends.map(scaled);
        let share = (scaled(value) - low) / (high - low);
        ((room.start() + share * (room.end() - room.start())) * 10.0).round() / 10.0
    }

    /// The place and the label of each tick.
    pub fn ticks(&self, room: RangeInclusive<f64>) -> Vec<(f64, f64)> {
        let tick = |&it: &f64| (self.place(it, room.clone()), (it * 1e4).round() / 1e4);
        self.ticks.iter().map(tick).collect()
    }
}

/// In steps of 1, 2 or 5 times a power of ten.
fn round_numbers((low, high): (f64, f64)) -> Vec<f64> {
    let least = (high - low).max(0.05 * high).max(1e-9) / (INTERVALS - 1.0);
    let decade = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|it| it * decade).into_iter().find(|&it| it >= least);
    multiples(step.unwrap_or(10.0 * decade), (low, high))
}

/// At least two, which enclose the range.
fn multiples(step: f64, (low, high): (f64, f64)) -> Vec<f64> {
    let first = (low / step).floor() * step;
    let steps = (((high - first) / step).ceil() as u32).max(1);
    (0..=steps).map(|index| first + step * f64::from(index)).collect()
}

fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let pairs = values.into_iter().filter(|it| it.is_finite()).map(|value| (value, value));
    pairs.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round() {
        let labels = |axis: Axis| Vec::from_iter(axis.ticks(0.0..=1.0).iter().map(|tick| tick.1));
        assert_eq!(labels(Axis::linear("", [0.0, 730.0])), [0.0, 200.0, 400.0, 600.0, 800.0]);
        assert_eq!(labels(Axis::linear("", [1.0, 1.33])), [1.0, 1.1, 1.2, 1.3, 1.4]);
        assert_eq!(labels(Axis::logarithmic("", [0.4, 5.0])), [0.5, 1.0, 2.0, 4.0]);
        assert_eq!(labels(Axis::logarithmic("", [55.0, 100.0])), [60.0, 80.0, 100.0]);
    }
}
