//! Stretches of a dimension, and how dynamic ones are cut into pieces of static length.
//!
//! Vector code needs static lengths. A dynamic length below 2^n becomes n optional pieces, which
//! takes less code than one body for each length.

use crate::ir::{Builder, Int};

/// A stretch with room for `size` elements, of which the first `valid` exist. The others are
/// padding, or masked.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub valid: Int,
    pub size: u32,
}

impl Extent {
    /// Without padding.
    pub fn exact(size: u32) -> Self {
        Self { valid: size.into(), size }
    }

    /// The number of valid elements, if that is static.
    pub fn fixed(self) -> Option<u32> {
        self.valid.constant().map(|valid| valid as u32)
    }

    pub fn is_exact(self) -> bool {
        self.fixed() == Some(self.size)
    }
}

/// A stretch whose start and length are static.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chunk {
    pub start: u32,
    pub len: u32,
}

impl Chunk {
    pub fn first(len: u32) -> Self {
        Self { start: 0, len }
    }

    pub fn indices(self) -> std::ops::Range<u32> {
        self.start..self.start + self.len
    }

    /// Cuts it into stretches of at most `step`.
    pub fn split(self, step: u32) -> impl Iterator<Item = Self> {
        let end = self.indices().end;
        self.indices()
            .step_by(step as usize)
            .map(move |start| Self { start, len: step.min(end - start) })
    }
}

/// Emits `body` for each power of two that `count` may have as a binary digit, largest first. It
/// gets the piece's start, which is a multiple of its length, and that length.
pub(super) fn for_pieces(
    b: &mut Builder,
    count: Int,
    mut body: impl FnMut(&mut Builder, Int, u32),
) {
    let most = b.bounds(count).max.max(1) as u32;
    for len in (0..=most.ilog2()).rev().map(|bit| 1u32 << bit) {
        let below = b.rem(count, 2 * len);
        b.when("the rest has this piece", below - (len - 1), |b| {
            let start = b.div(count, 2 * len) * (2 * len);
            body(b, start, len);
        });
    }
}

/// Emits `body` with `total % step`, under the condition that this is not 0.
pub(super) fn with_remainder(
    b: &mut Builder,
    total: Int,
    step: u32,
    mut body: impl FnMut(&mut Builder, Int),
) {
    let rest = b.rem(total, step);
    b.when("there is a rest", rest, |b| {
        let rest = b.assume(rest, 1..=i64::from(step) - 1);
        body(b, rest);
    });
}
