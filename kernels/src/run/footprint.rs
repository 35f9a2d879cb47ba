//! The bytes of an operand that are worth backing with memory.
//!
//! With a huge leading dimension or batch stride, nearly all of an operand's span is gaps. Such an
//! operand is mapped lazily, and only its footprint is ever filled, copied or compared: each stored
//! row or batch member, with a margin on either side.

use std::ops::Range;

/// A page on either side of a row shows a vector that strays past the row's end.
const MARGIN: usize = 4096;

/// Equal pieces at two levels of strides. All counts are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Footprint {
    /// The number of pieces along each level, and their stride.
    levels: [(usize, usize); 2],
    piece: usize,
}

impl Footprint {
    /// One piece without gaps.
    pub fn dense(bytes: usize) -> Self {
        Self { levels: [(1, 0); 2], piece: bytes }
    }

    /// Of so many members and rows, each with its stride. Gaps are left out only where that halves
    /// the memory.
    pub fn of_rows(members: (usize, usize), rows: (usize, usize), row_bytes: usize) -> Self {
        if members.0 == 0 || rows.0 == 0 || row_bytes == 0 {
            return Self::dense(0);
        }
        let by_rows = Self { levels: [members, rows], piece: row_bytes };
        let member = Self { levels: [(1, 0), rows], ..by_rows }.span();
        let by_members = Self { levels: [members, (1, 0)], piece: member };
        if by_rows.bytes() < by_members.bytes() { by_rows } else { by_members }.simplified()
    }

    /// With so many more bytes after each piece.
    pub fn widened(self, bytes: usize) -> Self {
        Self { piece: self.piece + bytes, ..self }.simplified()
    }

    fn simplified(self) -> Self {
        if self.bytes() < self.span() / 2 { self } else { Self::dense(self.span()) }
    }

    pub fn pieces(&self) -> usize {
        self.levels.iter().map(|(count, _)| count).product()
    }

    pub fn piece_bytes(&self) -> usize {
        self.piece
    }

    pub fn is_dense(&self) -> bool {
        self.pieces() == 1
    }

    /// From the first byte to the last, gaps included.
    pub fn span(&self) -> usize {
        self.levels.iter().map(|(count, stride)| (count - 1) * stride).sum::<usize>() + self.piece
    }

    /// About the memory that it takes, in whole pages.
    pub fn bytes(&self) -> usize {
        self.pieces().saturating_mul(self.piece + 3 * MARGIN).min(self.span())
    }

    /// Each piece with its margins, within the span. They may overlap.
    pub fn runs(self) -> impl Iterator<Item = Range<usize>> {
        let from = |start, (count, stride)| (0..count).map(move |at: usize| start + at * stride);
        let starts = from(0, self.levels[0]).flat_map(move |start| from(start, self.levels[1]));
        let span = self.span();
        starts.map(move |at| at.saturating_sub(MARGIN)..span.min(at + self.piece + MARGIN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_wide_gaps_are_left_out() {
        let runs = |members, rows| Vec::from_iter(Footprint::of_rows(members, rows, 100).runs());
        assert_eq!(runs((2, 1000), (3, 200)).as_slice(), std::slice::from_ref(&(0..1500)));
        assert_eq!(runs((1, 0), (2, 1_000_000)), [0..4196, 995_904..1_000_100]);
        assert_eq!(runs((2, 1_000_000), (3, 200)), [0..4596, 995_904..1_000_500]);
    }
}
