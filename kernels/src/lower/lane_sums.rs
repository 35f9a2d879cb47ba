//! Adds up the lanes of a row's accumulators that belong to one element of C.
//!
//! A dot product is summed within each segment first, where shuffles are cheap, and then over
//! halves. That order gives the same bits however its segments are rotated, which peeling to
//! alignment relies on.

use crate::{
    ir::{BinaryOp, Builder, Op, SEGMENT, Source, Type, Vreg},
    plan::LaneLayout,
};

/// The row's vectors of results. Each accumulator comes with the number of its lanes in use.
pub(super) fn sum_lanes(b: &mut Builder, lanes: &LaneLayout, sums: Vec<(Vreg, u32)>) -> Vec<Vreg> {
    let ty = Type::holding(lanes.count, lanes.mac.sum);
    if !lanes.is_dot || ty.bytes == SEGMENT {
        return sum_pairs(b, lanes, sums);
    }
    let sums = Vec::from_iter(sums.into_iter().map(|(sum, _)| sum));
    sums.chunks(lanes.count as usize).map(|sums| sum_dots(b, ty, sums)).collect()
}

/// Sums pairs of adjacent lanes until one is left for each element.
fn sum_pairs(b: &mut Builder, lanes: &LaneLayout, mut sums: Vec<(Vreg, u32)>) -> Vec<Vreg> {
    for _ in 0..lanes.per_sum.ilog2() {
        let halve = |pair: &[(Vreg, u32)]| {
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
        sum = add(b, half, sum, upper);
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
    add(b, ty, low, high)
}

fn add(b: &mut Builder, ty: Type, left: Vreg, right: Vreg) -> Vreg {
    b.vector(ty, Op::Binary(BinaryOp::Add, left, Source::Reg(right)))
}
