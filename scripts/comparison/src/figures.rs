//! Each shape's medians over the runs, and their summary.

use std::collections::{BTreeMap, BTreeSet};

use crate::{run::Times, shape::Shape};

/// Ratios are taken within a run before their median, since the machine drifts between runs.
pub struct Row<'a> {
    pub shape: &'a Shape,
    /// In seconds.
    pub ours: f64,
    pub others: BTreeMap<String, f64>,
    pub inexact: BTreeSet<String>,
    /// Our speed over that of the best other library, if any is left.
    pub speed_up: Option<f64>,
    pub share_of_limit: f64,
}

impl<'a> Row<'a> {
    pub fn new(shape: &'a Shape, runs: &[&Times]) -> Self {
        let over_runs = |figure: &dyn Fn(&Times) -> Option<f64>| {
            median(runs.iter().filter_map(|run| figure(run)))
        };
        let best_other = |run: &Times| run.others.values().copied().reduce(f64::min);
        let others = runs.iter().flat_map(|run| run.others.keys()).filter_map(|library| {
            Some((library.clone(), over_runs(&|run| run.others.get(library).copied())?))
        });
        Self {
            shape,
            ours: over_runs(&|run| Some(run.ours)).expect("there is a run"),
            others: others.collect(),
            inexact: runs.iter().flat_map(|run| run.inexact.clone()).collect(),
            speed_up: over_runs(&|run| Some(best_other(run)? / run.ours)),
            share_of_limit: over_runs(&|run| Some(run.limit / run.ours)).expect("there is a run"),
        }
    }
}

/// Of one family of shapes, since each family has other rivals.
pub struct Summary {
    pub family: &'static str,
    /// How many shapes it counts.
    pub shapes: usize,
    pub geometric_mean: f64,
    pub worst: f64,
}

impl Summary {
    pub fn of_each_family(rows: &[Row]) -> Vec<Self> {
        let mut families = BTreeMap::<_, Vec<f64>>::new();
        for (family, ratio) in rows.iter().filter_map(|row| family(row.shape).zip(row.speed_up)) {
            families.entry(family).or_default().push(ratio);
        }
        families.into_iter().map(|(family, ratios)| Self::of(family, &ratios)).collect()
    }

    fn of(family: &'static str, ratios: &[f64]) -> Self {
        let (shapes, worst) = (ratios.len(), ratios.iter().copied().fold(f64::INFINITY, f64::min));
        let geometric_mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / shapes as f64).exp();
        Self { family, shapes, geometric_mean, worst }
    }
}

/// Few libraries compute integers of the full range exactly, so those ratios would flatter us.
fn family(shape: &Shape) -> Option<&'static str> {
    match shape.groups {
        Some(_) => Some("grouped weights"),
        None if shape.conv.is_some() => Some("convolutions"),
        None if shape.dtype.is_float() => Some("floats"),
        None => shape.has_7_bits.then_some("integers with 7-bit weights"),
    }
}

fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::Dtype;

    fn run(ours: f64, others: &[f64]) -> Times {
        let others = ["BLIS", "MKL"].map(String::from).into_iter().zip(others.iter().copied());
        Times { ours, limit: 1.0, others: others.collect(), inexact: BTreeSet::new() }
    }

    #[test]
    fn medians_of_odd_even_and_no_counts() {
        assert_eq!(median([9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([9.0, 1.0, 2.0, 4.0]), Some(3.0));
        assert_eq!(median([]), None);
    }

    #[test]
    fn ratios_are_taken_within_a_run() {
        let shape = Shape::example(Dtype::F32);
        let runs = [run(1.0, &[3.0, 9.0]), run(2.0, &[9.0, 2.0]), run(4.0, &[16.0, 20.0])];
        let row = Row::new(&shape, &runs.each_ref());
        assert_eq!((row.ours, row.others["BLIS"], row.others["MKL"]), (2.0, 9.0, 9.0));
        assert_eq!((row.speed_up, row.share_of_limit), (Some(3.0), 0.5));
    }

    #[test]
    fn full_range_integers_are_left_out_of_the_summary() {
        let shapes = [Dtype::U8, Dtype::F32, Dtype::F64].map(Shape::example);
        let rows = [(0, 0.1), (1, 0.5), (2, 8.0)]
            .map(|(at, other)| Row::new(&shapes[at], &[&run(1.0, &[other])]));
        let summary = &Summary::of_each_family(&rows)[0];
        assert_eq!(summary.worst, 0.5);
        assert!((summary.geometric_mean - 2.0).abs() < 1e-12);
        assert!(Summary::of_each_family(&rows[..1]).is_empty());
    }

    #[test]
    fn convolutions_are_not_counted_among_floats() {
        let shapes = [Shape::example(Dtype::F32), Shape::convolution_example("nhwc", "none")];
        let rows = shapes.each_ref().map(|shape| Row::new(shape, &[&run(1.0, &[2.0])]));
        let families = Summary::of_each_family(&rows).into_iter().map(|it| it.family);
        assert!(families.eq(["convolutions", "floats"]));
    }

    #[test]
    fn each_family_has_a_mean_of_its_own() {
        let mut shapes = Vec::from([Dtype::F32, Dtype::U8].map(Shape::example));
        shapes[1].has_7_bits = true;
        shapes.insert(1, Shape::grouped_example(serde_json::json!({})));
        let rows = [0, 1, 2].map(|at| Row::new(&shapes[at], &[&run(1.0, &[1.0 + at as f64])]));
        let summaries = Summary::of_each_family(&rows);
        assert_eq!(Vec::from_iter(summaries.iter().map(|it| it.worst)), [1.0, 2.0, 3.0]);
    }
}
