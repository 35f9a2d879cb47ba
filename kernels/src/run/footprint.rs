//! Where an operand's bytes lie, and which of its gaps are worth leaving without memory.
//!
//! With a huge leading dimension or batch stride, nearly all of an operand's span is gaps. Such an
//! operand is mapped lazily, and only the pages of its *pieces* are ever filled, copied or
//! compared. A piece is a stored row, or several with the narrow gaps between them.

use std::ops::Range;

use super::pages;

/// A cache line, and the widest vector.
pub(super) const LINE: usize = 64;

/// Gaps that add up to less are backed, since that is quick, and allows huge pages.
const LEAST_SAVING: usize = 8 << 20;

/// A page table has an entry of this size for each page.
const TABLE_ENTRY: usize = 8;

/// A number of pieces, and their stride.
type Level = (usize, usize);

const SINGLE: Level = (1, 0);

/// Equal pieces at two levels of strides. All sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Footprint {
    /// The longer stride first. A level with one piece is [`SINGLE`].
    levels: [Level; 2],
    piece: usize,
}

impl Footprint {
    /// One piece without gaps.
    pub fn dense(bytes: usize) -> Self {
        Self { levels: [SINGLE; 2], piece: bytes }
    }

    /// Of so many members and rows, with every gap that holds a cache line. Members may lie side by
    /// side within the rows.
    pub fn of_rows(members: Level, rows: Level, row_bytes: usize) -> Self {
        if members.0 == 0 || rows.0 == 0 || row_bytes == 0 {
            return Self::dense(0);
        }
        let mut levels = [members, rows].map(|it| if it.0 == 1 || it.1 == 0 { SINGLE } else { it });
        levels.sort_by_key(|&(_, stride)| std::cmp::Reverse(stride));
        let mut footprint = Self { levels, piece: row_bytes };
        while footprint.levels().last().is_some_and(|it| it.1 < footprint.piece + LINE) {
            footprint = footprint.joined();
        }
        footprint
    }

    /// With only the gaps that are worth leaving without memory.
    pub fn backed(self) -> Self {
        if self.is_dense() {
            return self;
        }
        let coarse = self.joined().backed();
        let saving = coarse.bytes().saturating_sub(self.bytes());
        if saving > LEAST_SAVING.max(coarse.bytes() / 3) { self } else { coarse }
    }

    /// With so many more bytes after each piece.
    pub fn widened(self, bytes: usize) -> Self {
        Self { piece: self.piece + bytes, ..self }
    }

    /// With the pieces of the innermost level as one.
    fn joined(self) -> Self {
        let [outer, inner] = self.levels;
        let (kept, (count, stride)) =
            if inner == SINGLE { (SINGLE, outer) } else { (outer, inner) };
        Self { levels: [kept, SINGLE], piece: (count - 1) * stride + self.piece }
    }

    /// Those with several pieces, the outer one first.
    fn levels(&self) -> impl DoubleEndedIterator<Item = Level> + use<> {
        self.levels.into_iter().filter(|&level| level != SINGLE)
    }

    pub fn count(&self) -> usize {
        self.levels().map(|(count, _)| count).product()
    }

    pub fn piece_bytes(&self) -> usize {
        self.piece
    }

    pub fn is_dense(&self) -> bool {
        self.count() == 1
    }

    /// From the first byte to the last, gaps included.
    pub fn span(&self) -> usize {
        self.levels().map(|(count, stride)| (count - 1) * stride).sum::<usize>() + self.piece
    }

    /// About the memory that it takes: the pages of each piece, and their share of a page table.
    pub fn bytes(&self) -> usize {
        let page = pages::size();
        let table = self.levels().last().map_or(0, |it| page.min(it.1 / page * TABLE_ENTRY));
        self.count().saturating_mul(self.piece + LINE + page + table).min(self.span())
    }

    /// They ascend unless members overlap, which those of C never do.
    pub fn pieces(self) -> impl Iterator<Item = Range<usize>> {
        let from = |start, (count, stride)| (0..count).map(move |at: usize| start + at * stride);
        let starts = from(0, self.levels[0]).flat_map(move |start| from(start, self.levels[1]));
        starts.map(move |start| start..start + self.piece)
    }

    /// The pages that each piece and one more vector touch, if the first begins `start` bytes into
    /// a mapping. They are offsets into that mapping, within the span, and may overlap.
    pub fn pages(self, start: usize) -> impl Iterator<Item = Range<usize>> {
        let (page, end) = (pages::size(), start + self.span());
        self.pieces().map(move |piece| {
            let first = (start + piece.start) / page * page;
            first.max(start)..(start + piece.end + LINE).next_multiple_of(page).min(end)
        })
    }

    /// Where an offset into a piece would be if the pieces, which must ascend, had no gaps.
    pub fn without_gaps(&self, offset: usize) -> usize {
        let (index, rest) = self.levels().fold((0, offset), |(index, rest), (count, stride)| {
            (index * count + rest / stride, rest % stride)
        });
        index * self.piece + rest
    }

    /// The offset of one more copy of the operand in a cold ring, such that it shares no cache line
    /// with the earlier ones. `passed` is their number times the bytes of a piece in whole lines.
    ///
    /// Copies fill each other's gaps, the narrower ones first, so a huge stride costs no memory.
    pub fn place_of_copy(&self, passed: usize) -> usize {
        let mut extent = self.piece.next_multiple_of(LINE).max(LINE);
        let (mut place, mut copies) = (passed % extent, passed / extent);
        for (count, stride) in self.levels().rev() {
            let abreast = (stride / extent).max(1);
            place += copies % abreast * extent;
            copies /= abreast;
            extent = (count * stride).next_multiple_of(LINE).max(extent);
        }
        place + copies * extent
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const FAR: usize = 1 << 30;

    #[test]
    fn only_wide_gaps_are_left_without_memory() {
        let pieces = |members, rows| {
            let backed = Footprint::of_rows(members, rows, 100).backed();
            Vec::from_iter(backed.pieces().map(|it| (it.start, it.len())))
        };
        assert_eq!(pieces((2, 100_000), (3, 200)), [(0, 100_500)]);
        assert_eq!(pieces((1, 0), (2, FAR)), [(0, 100), (FAR, 100)]);
        assert_eq!(pieces((2, FAR), (3, 200)), [(0, 500), (FAR, 500)]);
        assert_eq!(pieces((3, 200), (2, FAR)), [(0, 500), (FAR, 500)]);
        assert_eq!(pieces((2, 3 * FAR), (2, FAR)), [0, 1, 3, 4].map(|it| (it * FAR, 100)));
    }

    #[test]
    fn a_short_row_takes_one_page() {
        let (page, far) = (pages::size(), Footprint::of_rows((1, 0), (3, FAR), 100));
        let expected = [16..page, FAR..FAR + page, 2 * FAR..2 * FAR + 116];
        assert_eq!(Vec::from_iter(far.pages(16)), expected);
    }

    #[test]
    fn copies_fill_the_gaps_and_share_no_line() {
        for (members, rows, most) in [
            ((1, 0), (4, FAR), 100 * 128),
            ((1, 0), (4, 1024), 13 * 4096),
            ((3, FAR), (4, 256), 50 * 1024),
            ((3, 4096), (4, 1024), 13 * 3 * 4096),
            ((4, 256), (3, 2048), 25 * 3 * 2048),
        ] {
            let (footprint, mut lines) = (Footprint::of_rows(members, rows, 100), HashSet::new());
            for place in (0..100).map(|copy| footprint.place_of_copy(copy * 128)) {
                let starts = footprint.pieces().flat_map(|piece| piece.step_by(LINE));
                starts.for_each(|at| assert!(lines.insert((place + at) / LINE), "{footprint:?}"));
                assert!(place < most, "{footprint:?}");
            }
        }
    }
}
