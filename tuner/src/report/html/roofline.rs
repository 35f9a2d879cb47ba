//! The winners in the roofline model (Williams, Waterman and Patterson, 2009).
//!
//! Each arithmetic has its own peak, and so its own plot. The bandwidth depends on which cache holds
//! a problem's operands, so each dot also has a mark at its own limit.

use askama::Template;
use itertools::Itertools;

use super::{
    axis::Axis,
    links::{Link, Links},
    plot::{Plot, Point},
};
use crate::{
    report::cells::{Row, grouped},
    units,
};

/// More numbers would not fit beside their dots.
const MOST_DOTS: usize = 20;

/// The plots of one set of conditions.
#[derive(Template)]
#[template(path = "roofline.html")]
pub(super) struct Rooflines<'a> {
    conditions: String,
    panels: Vec<Panel<'a>>,
}

/// The problems of one arithmetic.
struct Panel<'a> {
    plot: Plot,
    /// The name and the figures of each dot, in the order of their numbers.
    legend: Vec<(Link<'a>, String)>,
    left_out: usize,
}

/// A winner, counted by the operations that its limit counts.
struct Dot<'a> {
    row: Row<'a>,
    flops_per_byte: f64,
    gflops: f64,
    limit_share: f64,
    peak: f64,
}

impl<'a> Dot<'a> {
    fn of(row: Row<'a>) -> Option<Self> {
        let needed = row.number("needed_share").filter(|&share| share > 0.0)?;
        Some(Self {
            row,
            flops_per_byte: needed * row.number("flops_per_byte")?,
            gflops: needed * row.number("gflops")?,
            limit_share: row.number("limit_share")?,
            peak: row.number("peak_gflops")?,
        })
    }

    fn point(&self) -> Point {
        (self.flops_per_byte, self.gflops)
    }

    fn limit(&self) -> f64 {
        self.gflops / self.limit_share
    }

    fn figures(&self) -> String {
        let (share, bound) = (units::percent(self.limit_share), self.row.text("bound"));
        format!("{share} of its {bound} limit, {:.1} of {:.1} GFLOP/s", self.gflops, self.limit())
    }
}

impl<'a> Rooflines<'a> {
    /// For the first `most_rows` rows. `None` if none of them has a limit.
    pub fn new(rows: &[Row<'a>], most_rows: usize, links: &Links) -> Option<Self> {
        let groups = grouped(&rows[..most_rows.min(rows.len())], |row| row.text("arithmetic"));
        let panels =
            groups.iter().filter_map(|(arithmetic, rows)| Panel::new(arithmetic, rows, links));
        let panels = Some(panels.collect_vec()).filter(|panels| !panels.is_empty())?;
        Some(Self { conditions: rows[0].conditions(), panels })
    }
}

impl<'a> Panel<'a> {
    fn new(arithmetic: &str, rows: &[Row<'a>], links: &Links) -> Option<Self> {
        let mut dots = Vec::from_iter(rows.iter().copied().filter_map(Dot::of));
        let left_out = dots.len().saturating_sub(MOST_DOTS);
        dots.truncate(MOST_DOTS);
        let mut plot = roofs(arithmetic, &dots)?;
        for dot in &dots {
            plot.stem(dot.point(), dot.limit());
            plot.dot(if dot.row.text("bound") == "memory" { "hollow" } else { "" }, dot.point());
        }
        let mut legend = Vec::new();
        for dot @ Dot { row, .. } in &dots {
            let name = links.link(row.text("name"), &Some(row.subject()));
            let hint = format!("{}: {arithmetic}, {}", name.text, dot.figures());
            plot.number(dot.point(), hint, name.to.map(|subject| subject.to_string()));
            legend.push((name, dot.figures()));
        }
        Some(Self { plot, legend, left_out })
    }
}

/// A plot with room for the dots, under the highest peak and the extremes of their bandwidths.
fn roofs(arithmetic: &str, dots: &[Dot]) -> Option<Plot> {
    let peak = dots.iter().map(|dot| dot.peak).reduce(f64::max)?;
    let rates = dots.iter().filter_map(|dot| dot.row.number("read_gbps")).minmax().into_option();
    let rates = rates.into_iter().flat_map(|(slowest, fastest)| [fastest, slowest]);
    let rates = rates.dedup_by(|a, b| *a < 1.05 * *b).collect_vec();
    let y = dots.iter().map(|dot| dot.gflops).chain([peak * 0.6, peak * 1.05]);
    let y = Axis::logarithmic("GFLOP/s", y);
    let bottom = y.ends[0];
    // Some of each slope, and some of the flat roof after it, must be in view.
    let ridges = rates.iter().flat_map(|rate| [bottom.max(peak / 4.0) / rate, 2.0 * peak / rate]);
    let x = dots.iter().map(|dot| dot.flops_per_byte).chain(ridges);
    let x = Axis::logarithmic("FLOP per byte of operands", x);
    let [left, right] = x.ends;

    let mut plot = Plot::new(format!("Multiplying {arithmetic}"), x, y);
    let ridge = rates.first().map_or(left, |rate| peak / rate);
    plot.roof(
        format!("{arithmetic} peak, {peak:.0} GFLOP/s"),
        [(ridge, peak), (right, peak)],
        true,
    );
    for (index, rate) in rates.into_iter().enumerate() {
        let ends = [left.max(bottom / rate), peak / rate].map(|x| (x, x * rate));
        plot.roof(format!("{rate:.0} GB/s"), ends, index == 0);
    }
    Some(plot)
}
