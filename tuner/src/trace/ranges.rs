//! Turns traced calls into the rows of a workload: single shapes while they are few, and else ranges.
//!
//! Calls of one type and transposition start as one [`Hull`]. That is split as a regression tree is,
//! wherever a cut makes the kernels for the most work the most specific. Every call stays covered.
//! The rows depend on the calls alone, not on their times, so a second trace finds the same ones.

use itertools::Itertools;
use tilewright_kernels::Problem;
use tilewright_spaces::workload::Item;

use super::hull::Hull;

/// Up to this many problems of one type and transposition each get a row.
const MOST_SINGLE_ROWS: usize = 64;

/// Among more, a problem keeps its row if it has this share of all work, and this many times the
/// median problem's calls. The first steps of a factorisation have only the former.
const HOT_SHARE: f64 = 0.02;
const HOT_CALLS: f64 = 10.0;

/// The most ranges for one type and transposition.
const MOST_RANGES: usize = 8;

/// A cut must lower the generality by this much, as a mean over all work. Each row needs time to tune.
const LEAST_GAIN: f64 = 0.25;

/// A range whose largest sizes take this many times as long as any real call is cut, however little
/// work it has: tuning might not even fit in memory.
const MOST_OVERREACH: f64 = 8.0;

/// The rows, with the most work first.
pub fn rows<'a>(calls: impl IntoIterator<Item = (&'a Problem, &'a u64)>) -> Vec<Item> {
    let singles = calls.into_iter().map(|(problem, &calls)| (problem, Hull::of(problem, calls)));
    let singles = singles.sorted_by_cached_key(|(problem, _)| problem.to_string()).collect_vec();
    let total: f64 = singles.iter().map(|(_, hull)| hull.work).sum();
    let groups =
        singles.into_iter().into_group_map_by(|(it, _)| (it.dtype, it.trans_a, it.trans_b));
    let mut rows = Vec::new();
    for group in groups.into_values() {
        let (like, hulls) = (group[0].0, group.iter().map(|&(_, hull)| hull).collect());
        rows.extend(covering(hulls, total).into_iter().map(|hull| (hull, hull.problem(like))));
    }
    rows.sort_by(|a, b| {
        b.0.work.total_cmp(&a.0.work).then_with(|| a.1.to_string().cmp(&b.1.to_string()))
    });
    let item = |(hull, problem): (Hull, Problem)| {
        let mut item = Item::new("", problem.normalized().ok()?);
        item.weight = hull.calls;
        Some(item)
    };
    rows.into_iter().filter_map(item).collect()
}

fn covering(singles: Vec<Hull>, total: f64) -> Vec<Hull> {
    if singles.len() <= MOST_SINGLE_ROWS {
        return singles;
    }
    let calls = singles.iter().map(|it| it.calls).sorted_by(f64::total_cmp).collect_vec();
    let is_hot =
        |it: &Hull| it.work >= HOT_SHARE * total && it.calls >= HOT_CALLS * calls[calls.len() / 2];
    let (hot, others): (Vec<_>, Vec<_>) = singles.into_iter().partition(is_hot);
    let mut nodes = vec![Node::new(others, total)];
    while nodes.len() < MOST_RANGES {
        nodes.sort_by(|a, b| a.gain.total_cmp(&b.gain));
        let Some(mut best) = nodes.pop_if(|node| node.gain >= LEAST_GAIN) else { break };
        let upper = best.singles.split_off(best.cut);
        nodes.extend([best.singles, upper].map(|half| Node::new(half, total)));
    }
    let ranges = nodes.into_iter().filter_map(|node| node.singles.into_iter().reduce(Hull::joined));
    hot.into_iter().chain(ranges).collect()
}

/// Some problems, sorted along the coordinate of their best cut.
struct Node {
    singles: Vec<Hull>,
    /// How many lie below the cut.
    cut: usize,
    gain: f64,
}

impl Node {
    fn new(singles: Vec<Hull>, total: f64) -> Self {
        let along = |axis| Self::along(singles.clone(), axis, total);
        (1..6).map(along).fold(along(0), |best, it| if it.gain > best.gain { it } else { best })
    }

    fn along(mut singles: Vec<Hull>, axis: usize, total: f64) -> Self {
        singles.sort_by_key(|it| it.coordinates()[axis]);
        let below = running_costs(singles.iter(), total);
        let above = running_costs(singles.iter().rev(), total);
        let is_boundary =
            |&cut: &usize| singles[cut - 1].coordinates()[axis] < singles[cut].coordinates()[axis];
        let count = singles.len();
        let gain = |cut: usize| (cut, below[count - 1] - below[cut - 1] - above[count - cut - 1]);
        let best = (1..count).filter(is_boundary).map(gain).max_by(|a, b| a.1.total_cmp(&b.1));
        let (cut, gain) = best.unwrap_or_default();
        Self { singles, cut, gain }
    }
}

/// The cost of one range for the first problem, for the first two, and so on.
fn running_costs<'a>(singles: impl Iterator<Item = &'a Hull>, total: f64) -> Vec<f64> {
    let cost = |so_far: &mut Option<Hull>, &single: &Hull| {
        let hull = so_far.insert(so_far.map_or(single, |hull| hull.joined(single)));
        Some(
            hull.work / total * hull.generality()
                + (hull.overreach() / MOST_OVERREACH - 1.0).max(0.0),
        )
    };
    singles.scan(None, cost).collect()
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    use tilewright_kernels::{Coefficient, Size};

    use super::*;

    fn calls(texts: impl IntoIterator<Item = (String, u64)>) -> IndexMap<Problem, u64> {
        texts.into_iter().map(|(text, calls)| (text.parse().unwrap(), calls)).collect()
    }

    fn texts(rows: &[Item]) -> Vec<String> {
        rows.iter().map(|row| format!("{} x{}", row.problem, row.weight)).collect()
    }

    fn covers(row: &Problem, call: &Problem) -> bool {
        let sizes = call.largest_sizes().to_array();
        let has_size = |(own, size): (Size, u64)| match own {
            Size::Static(own) => own == size,
            Size::Dynamic { min, max } => (min..=max).contains(&size),
        };
        let has_ld = |(own, other): (
            tilewright_kernels::internal::Operand,
            tilewright_kernels::internal::Operand,
        )| {
            let [rows, columns] = other.axes.map(|it| Some(sizes[it.unwrap()]));
            rows == Some(1)
                || own.ld.fixed(columns).is_none_or(|ld| Some(ld) == other.ld.fixed(columns))
        };
        let has_coefficient = |(own, other)| own == Coefficient::Dynamic || own == other;
        (row.dtype, row.trans_a, row.trans_b) == (call.dtype, call.trans_a, call.trans_b)
            && row.dimensions().into_iter().zip(sizes).all(has_size)
            && row.matrices().into_iter().zip(call.matrices()).all(has_ld)
            && row.coefficients().into_iter().zip(call.coefficients()).all(has_coefficient)
    }

    #[test]
    fn a_few_shapes_keep_their_rows_with_the_most_work_first() {
        let few = calls([("2x2x2".into(), 5), ("64x64x64 f64 lda=70 alpha=-1 beta=1".into(), 2)]);
        assert_eq!(
            texts(&rows(&few)),
            ["64x64x64 f64 lda=70 accumulate alpha=-1 x2", "2x2x2 f32 x5"]
        );
    }

    #[test]
    fn a_factorisation_becomes_a_few_ranges_that_keep_its_constants() {
        let update =
            |size| (format!("{size}x{size}x32 lda=4000 ldb=4000 ldc=4000 alpha=-1 beta=1"), 1);
        let rows = rows(&calls((2..3000).map(update).chain([("500x500x500".into(), 300)])));
        assert!((2..=5).contains(&rows.len()), "{:?}", texts(&rows));
        assert!(texts(&rows).contains(&"500x500x500 f32 x300".to_owned()));
        for range in texts(&rows).iter().filter(|text| text.contains("..")) {
            assert!(
                range.contains("x32 f32 lda=4000 ldb=4000 ldc=4000 accumulate alpha=-1"),
                "{range}"
            );
        }
    }

    #[test]
    fn no_range_is_far_larger_than_its_calls() {
        let skinny = (1..50).flat_map(|k| [format!("90000x2x{k}"), format!("2x90000x{k}")]);
        let rows =
            rows(&calls(skinny.map(|it| (it, 1)).chain([("999x999x999 trans_a".into(), 999)])));
        assert!(
            rows.iter().all(|row| row.problem.operand_bytes()[2] < 1 << 23),
            "{:?}",
            texts(&rows)
        );
    }

    #[test]
    fn every_call_is_covered_and_counted_in_any_order() {
        for seed in 0..20 {
            let rng = &mut StdRng::seed_from_u64(seed);
            let mut random = |_| {
                let [m, n, k] = [(); 3].map(|()| rng.random_range(1..40));
                let words =
                    ["trans_a", "lda=50", "ldb=44", "ldc=60", "ldc=61", "alpha=-1", "beta=?"];
                let words = words.into_iter().filter(|_| rng.random_bool(seed as f64 / 19.0));
                (format!("{m}x{n}x{k} {}", words.collect_vec().join(" ")), rng.random_range(1..9))
            };
            let calls = calls((0..400).map(&mut random));
            let found = rows(&calls);
            assert!(found.len() <= 2 * MOST_SINGLE_ROWS && found == rows(calls.iter().rev()));
            assert_eq!(
                found.iter().map(|it| it.weight as u64).sum::<u64>(),
                calls.values().sum::<u64>()
            );
            assert!(calls.keys().all(|call| found.iter().any(|row| covers(&row.problem, call))));
        }
    }
}
