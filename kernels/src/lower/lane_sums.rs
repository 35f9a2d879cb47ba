//! Adds up the lanes of a tile's accumulators that belong to one element of C.
//!
//! A dot product is summed within each segment first, where shuffles are cheap, and then over
//! halves. That order gives the same bits however its segments are rotated, which peeling to
//! alignment relies on.

use crate::{
    ir::{BinaryOp, Builder, Op, SEGMENT, Type, Vreg},
    plan::LaneLayout,
};

/// An accumulator, with the number of its lanes in use.
pub(super) type Sum = (Vreg, u32);

/// Turns each row's accumulators into its vectors of results.
pub(super) fn sum_lanes(
    b: &mut Builder,
    lanes: &LaneLayout,
    rows: Vec<Vec<Sum>>,
) -> Vec<Vec<Vreg>> {
    let ty = Type::holding(lanes.count, lanes.mac.sum);
    if !lanes.is_dot || ty.bytes == SEGMENT {
        return rows.into_iter().map(|sums| sum_pairs(b, lanes, sums)).collect();
    }
    let rows = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(|sum| sum.0))));
    let row_bytes = rows.first().map_or(SEGMENT, |row| row.len() as u32 * ty.element.bytes());
    if 2 * row_bytes <= SEGMENT {
        let groups = rows.chunks((SEGMENT / row_bytes) as usize);
        return groups.flat_map(|rows| sum_short_rows(b, ty, rows, row_bytes)).collect();
    }
    let vectors = |row: &Vec<Vreg>| {
        row.chunks(lanes.count as usize).map(|sums| sum_dots(b, ty, sums)).collect()
    };
    rows.iter().map(vectors).collect()
}

/// Rows that fit one segment together share their shuffles. Each is then moved to the first lanes.
fn sum_short_rows(b: &mut Builder, ty: Type, rows: &[Vec<Vreg>], row_bytes: u32) -> Vec<Vec<Vreg>> {
    let (all, ty) = (sum_dots(b, ty, &rows.concat()), Type { bytes: SEGMENT, ..ty });
    let mut doubled = |it, unit, high| b.vector(ty, Op::Zip { left: it, right: it, unit, high });
    let from_byte = |start: u32| match start {
        0 => all,
        8 => doubled(all, 8, true),
        _ => {
            let half = doubled(all, 4, start > 8);
            doubled(half, 8, true)
        }
    };
    (0..).step_by(row_bytes as usize).take(rows.len()).map(from_byte).map(|it| vec![it]).collect()
}

/// Sums pairs of adjacent lanes until one is left for each element.
fn sum_pairs(b: &mut Builder, lanes: &LaneLayout, mut sums: Vec<Sum>) -> Vec<Vreg> {
    for _ in 0..lanes.per_sum.ilog2() {
        let halve = |pair: &[Sum]| {
            let ((left, used), (right, _)) = (pair[0], pair[pair.len() - 1]);
            let sum = b.vector(Type::holding(used, lanes.mac.sum), Op::PairSum(left, right));
            (sum, pair.iter().map(|(_, used)| used / 2).sum())
        };
        sums = sums.chunks(2).map(halve).collect();
    }
    sums.into_iter().map(|(sum, _)| sum).collect()
}

/// One vector whose lanes are the totals of these vectors.
fn sum_dots(b: &mut Builder, ty: Type, sums: &[Vreg]) -> Vreg {
    let (count, per_segment) = (sums.len() as u32, SEGMENT / ty.element.bytes());
    if count > per_segment {
        let (low, high) = sums.split_at(sums.len().next_power_of_two() / 2);
        let (low, high) = (sum_dots(b, ty, low), sum_dots(b, ty, high));
        return b.vector(Type::holding(count, ty.element), Op::Concat(low, high));
    }
    let mut sum = sum_within_segments(b, ty, sums, per_segment);
    for halvings in 1..=(ty.bytes / SEGMENT).ilog2() {
        let half = Type { bytes: ty.bytes >> halvings, ..ty };
        let upper = b.vector(half, Op::UpperHalf(sum));
        sum = b.binary(half, BinaryOp::Add, sum, upper);
    }
    sum
}

/// Interleaves up to `width` vectors, a power of two, and adds the high half of each segment to the
/// low half at every level. With the lanes of a segment as `width`, its nth lane is the nth sum.
fn sum_within_segments(b: &mut Builder, ty: Type, sums: &[Vreg], width: u32) -> Vreg {
    if width == 1 {
        return sums[0];
    }
    let (half, unit) = (width / 2, width / 2 * ty.element.bytes());
    let mut halves = sums.chunks(half as usize).map(|sums| sum_within_segments(b, ty, sums, half));
    let (Some(left), right) = (halves.next(), halves.next()) else { return sums[0] };
    let right = right.unwrap_or(left);
    let [low, high] = [false, true].map(|high| b.vector(ty, Op::Zip { left, right, unit, high }));
    b.binary(ty, BinaryOp::Add, low, high)
}
