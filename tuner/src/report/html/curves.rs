//! The curves of a search.

use super::{axis::Axis, plot::Plot};
use crate::{report::cells::Row, units};

/// The best so far against trials, and against time. An unraced winner has no speed-up to plot.
pub(super) fn progress(steps: &[Row], measure: &'static str) -> Vec<Plot> {
    let curve = |title, x_of: fn(Row) -> Option<f64>| {
        let points =
            Vec::from_iter(steps.iter().filter_map(|&it| x_of(it).zip(it.number("speedup"))));
        let &last = points.last()?;
        let x = Axis::linear(title, [0.0, last.0.max(1.0)]);
        let y = Axis::linear(measure, points.iter().map(|point| point.1));
        let mut plot = Plot::new(
            format!("The best so far, against {title}. It ends at {}.", units::factor(last.1)),
            x,
            y,
        );
        let stairs = points.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1)]);
        plot.line("curve", &Vec::from_iter(stairs.chain([last])));
        plot.dot("", last);
        Some(plot)
    };
    let by_trial = curve("trials", |step| Some(step.count("trial").into()));
    by_trial.into_iter().chain(curve("seconds", |step| step.number("tuning_seconds"))).collect()
}
