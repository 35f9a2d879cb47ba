//! Lazy enumeration.
//!
//! In lexicographic order, one illegal value of a slowly changing knob would stall the enumeration
//! for hours. So a mixed-radix counter is passed through a bijection that scrambles all the knobs
//! at every step.

use std::{collections::HashSet, ops::Deref};

use super::{Axis, Point, Space, combinations};

/// How many consecutive combinations may be illegal or duplicates before a space counts as
/// exhausted. A space with no more combinations than this is scanned in full.
pub(super) const SCAN_LIMIT: usize = 1 << 18;

/// Each canonical point once, in a fixed but scattered order.
///
/// This is complete for a listed space, and for one of up to 2^18 combinations. In a larger one it
/// ends when that many in a row were illegal or meant the same as an earlier one.
pub fn points<'a, S: Deref<Target = dyn Space + 'a>>(space: S) -> Points<S> {
    let counter = (combinations(&*space) > 0.0).then(|| vec![0; space.axes().len()]);
    Points { space, counter, seen: HashSet::new(), next_listed: 0 }
}

/// The iterator of [`points`].
pub struct Points<S> {
    space: S,
    /// One digit for each knob, the least significant first; `None` after the last combination.
    counter: Option<Vec<usize>>,
    seen: HashSet<Point>,
    next_listed: usize,
}

impl<'a, S: Deref<Target = dyn Space + 'a>> Iterator for Points<S> {
    type Item = Point;

    fn next(&mut self) -> Option<Point> {
        if let Some(listed) = self.space.listed() {
            self.next_listed += 1;
            return listed.get(self.next_listed - 1).cloned();
        }
        for _ in 0..SCAN_LIMIT {
            let counter = self.counter.take()?;
            let combination = scatter(&counter, self.space.axes());
            self.counter = successor(counter, self.space.axes());
            if let Ok(point) = self.space.canonical(&combination)
                && self.seen.insert(point.clone())
            {
                return Some(point);
            }
        }
        self.counter = None;
        None
    }
}

fn successor(mut counter: Vec<usize>, axes: &[Axis]) -> Option<Vec<usize>> {
    let knob = counter.iter().zip(axes).position(|(digit, axis)| digit + 1 < axis.count())?;
    counter[..knob].fill(0);
    counter[knob] += 1;
    Some(counter)
}

/// Shifts each digit by a hash of the less significant ones. That can be undone digit by digit, so
/// it is a bijection.
fn scatter(counter: &[usize], axes: &[Axis]) -> Point {
    /// 2^64 over the golden ratio, the usual multiplier of a multiplicative hash.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut hash = 0u64;
    let shifted = counter.iter().zip(axes).map(|(&digit, axis)| {
        let index = (digit + (hash >> 33) as usize) % axis.count();
        hash = (hash.rotate_left(29) ^ (digit as u64 + 1)).wrapping_mul(MULTIPLIER);
        index
    });
    shifted.collect()
}
