//! The roofline of a summary, and the curves of a search.

use super::plot::{Axis, Plot};
use crate::{
    report::cells::{Row, grouped},
    units,
};

/// Plots the winners under a compute roof for each element type, and under bandwidth roofs for the
/// highest and lowest rates at which their operands were read.
pub(super) fn roofline(summary: &[Row]) -> Option<Plot> {
    let all = |name: &'static str| summary.iter().filter_map(move |row| row.number(name));
    let peaks = peaks(summary);
    let peak = peaks.iter().map(|&(_, peak)| peak).reduce(f64::max)?;
    let roofs =
        Vec::from_iter(peaks.iter().map(|(dtype, it)| format!("{it:.0} GFLOP/s for {dtype}")));
    let mut bandwidths = Vec::from_iter(
        [f64::max, f64::min].into_iter().filter_map(|extreme| all("read_gbps").reduce(extreme)),
    );
    bandwidths.dedup();
    let ridges = bandwidths.iter().map(|bandwidth| peak / bandwidth / 2.0);
    let x = Axis::logarithmic("FLOP per byte of operands", all("flops_per_byte").chain(ridges));
    let y =
        Axis::logarithmic("GFLOP/s", all("gflops").chain(all("peak_gflops")).chain([peak / 4.0]));
    let ([left, right], [bottom, _]) = (x.ends(), y.ends());
    let slopes = Vec::from_iter(bandwidths.iter().map(|it| format!("{it:.0} GB/s")));
    let needs_fewer = all("needed_share").any(|share| share < 1.0);
    let above = " A convolution lies above the roof if it skips enough multiplications.";
    let caption = format!(
        "Roofline. The peak is {}. The slopes are the fastest and slowest \
         reading of these operands: {}. A hollow dot is limited by memory.{}",
        roofs.join(", "),
        if slopes.is_empty() { "not measured".to_owned() } else { slopes.join(" and ") },
        if needs_fewer { above } else { "" }
    );

    let mut plot = Plot::new(caption, x, y);
    for ((dtype, peak), hint) in peaks.into_iter().zip(roofs) {
        plot.line("roof", hint, &[(left, peak), (right, peak)]);
        plot.label(dtype, (right, peak));
    }
    for (bandwidth, hint) in bandwidths.into_iter().zip(slopes) {
        let (start, end) = (left.max(bottom / bandwidth), right.min(peak / bandwidth));
        plot.line("roof", hint, &[start, end].map(|x| (x, x * bandwidth)));
    }
    for row in summary {
        let Some(point) = row.number("flops_per_byte").zip(row.number("gflops")) else { continue };
        let share = row.number("limit_share").map_or("?".to_owned(), units::percent);
        let hint = format!("{}: {:.1} GFLOP/s, {share} of its limit", row.text("name"), point.1);
        plot.dot(if row.text("bound") == "memory" { "hollow" } else { "" }, hint, point);
    }
    Some(plot)
}

/// The peak GFLOP/s for each element type.
fn peaks<'a>(summary: &[Row<'a>]) -> Vec<(&'a str, f64)> {
    let types = grouped(summary, |row| element_type(row.text("problem")));
    let peak =
        |rows: Vec<Row>| rows.iter().filter_map(|it| it.number("peak_gflops")).reduce(f64::max);
    types.into_iter().filter_map(|(dtype, rows)| Some((dtype, peak(rows)?))).collect()
}

/// That is the second word of a product's text. A convolution's text names none.
fn element_type(problem: &str) -> &str {
    if problem.starts_with("conv ") { "f32" } else { problem.split(' ').nth(1).unwrap_or_default() }
}

/// The best so far against trials, and against time. An unraced winner has no speed-up to plot.
pub(super) fn progress(steps: &[Row], measure: &'static str) -> Vec<Plot> {
    let curve = |title, x_of: fn(Row) -> Option<f64>| {
        let points =
            Vec::from_iter(steps.iter().filter_map(|&it| x_of(it).zip(it.number("speedup"))));
        let &last = points.last()?;
        let x = Axis::linear(title, [0.0, last.0.max(1.0)]);
        let y = Axis::linear(measure, points.iter().map(|point| point.1));
        let mut plot = Plot::new(format!("The best so far, against {title}."), x, y);
        let stairs = points.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1)]);
        plot.line("curve", String::new(), &Vec::from_iter(stairs.chain([last])));
        plot.dot("", units::factor(last.1), last);
        Some(plot)
    };
    let by_trial = curve("trials", |step| Some(step.count("trial").into()));
    by_trial.into_iter().chain(curve("seconds", |step| step.number("tuning_seconds"))).collect()
}
