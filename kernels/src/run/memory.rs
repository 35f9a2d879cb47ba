//! Buffers with an inaccessible guard page on either side.
//!
//! A buffer can touch only one of them. The margin on its other side holds [`POISON`], which spoils
//! what reads it and shows what writes it.
//!
//! The wide gaps of a [`Footprint`] are too many for guard pages. Pages that they share with a piece
//! are filled like a margin. The others have no memory, so the system knows if they were touched.

#![allow(unsafe_code, reason = "page protection")]

use std::{io, ops::Range};

use memmap2::{Advice, MmapMut, MmapOptions};

use super::{footprint::Footprint, pages};

/// Fills whatever a kernel must not rely on. As a float of any width it is a NaN.
pub(super) const POISON: u8 = 0xff;

/// Where a buffer lies between its guard pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It starts on a page boundary, as large allocations do.
    Start,
    /// It ends on one, as nearly as its alignment allows.
    End,
    /// It starts so many bytes past one, if its alignment allows.
    Shifted(usize),
}

/// Zeroed memory for a footprint, of which only the pages that are touched count.
pub(super) fn map_lazily(len: usize, footprint: Footprint) -> io::Result<MmapMut> {
    let mut options = MmapOptions::new();
    if footprint.is_dense() && footprint.span() >= len {
        options.populate();
    }
    let map = options.len(len).no_reserve_swap().map_anon()?;
    if !footprint.is_dense() {
        // A huge page for each row would fill the gaps. A kernel without them refuses the advice.
        let _ = map.advise(Advice::NoHugePage);
    }
    Ok(map)
}

pub(super) struct Buffer {
    map: MmapMut,
    page: usize,
    start: usize,
    footprint: Footprint,
    /// What the gaps between its pieces hold.
    blank: u8,
}

impl Buffer {
    pub fn poisoned(len: usize, alignment: usize, placement: Placement) -> io::Result<Self> {
        let mut buffer = Self::guarded(Footprint::dense(len), alignment, placement)?;
        buffer.bytes_mut().fill(POISON);
        Ok(buffer)
    }

    /// With a copy of the pieces of these bytes, and `blank` between them.
    pub fn holding(
        bytes: &[u8],
        footprint: Footprint,
        blank: u8,
        placement: Placement,
    ) -> io::Result<Self> {
        let mut buffer = Self { blank, ..Self::guarded(footprint, 1, placement)? };
        if !footprint.is_dense() {
            footprint.pages(buffer.start).for_each(|pages| buffer.map[pages].fill(blank));
        }
        for piece in footprint.pieces() {
            buffer.bytes_mut()[piece.clone()].copy_from_slice(&bytes[piece]);
        }
        Ok(buffer)
    }

    fn guarded(footprint: Footprint, alignment: usize, placement: Placement) -> io::Result<Self> {
        let (page, len) = (pages::size(), footprint.span());
        let room = match placement {
            Placement::Start => 0,
            Placement::End => len.next_multiple_of(page) - len,
            Placement::Shifted(bytes) => bytes,
        };
        let lead = room / alignment * alignment;
        let inner = (lead + len).next_multiple_of(page);
        let map = map_lazily(inner + 2 * page, footprint.widened(inner - len + 2 * page))?;
        let mut buffer = Self { map, page, start: page + lead, footprint, blank: POISON };
        buffer.map[page..page + lead].fill(POISON);
        buffer.map[page + lead + len..page + inner].fill(POISON);
        buffer.protect(0, page, libc::PROT_NONE)?;
        buffer.protect(page + inner, page, libc::PROT_NONE)?;
        Ok(buffer)
    }

    /// The bytes of each piece.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.footprint.pieces().map(|piece| &self.bytes()[piece])
    }

    /// A copy of its pieces, one after another.
    pub fn saved(&self) -> Vec<u8> {
        Vec::from_iter(self.pieces()).concat()
    }

    /// Takes its pieces from such a copy.
    pub fn restore(&mut self, saved: &[u8]) {
        for (piece, bytes) in self.footprint.pieces().zip(self.divided(saved)) {
            self.bytes_mut()[piece].copy_from_slice(bytes);
        }
    }

    /// Whether its pieces are as in such a copy.
    pub fn equals(&self, saved: &[u8]) -> bool {
        self.pieces().zip(self.divided(saved)).all(|(own, other)| own == other)
    }

    fn divided<'a>(&self, saved: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        saved.chunks(self.footprint.piece_bytes().max(1))
    }

    /// From here on, a write is a fault. Only the address may be used.
    pub fn read_only(self) -> io::Result<ReadOnly> {
        self.protect(self.page, self.map.len() - 2 * self.page, libc::PROT_READ)?;
        Ok(ReadOnly(self))
    }

    pub fn address(&self) -> usize {
        self.map.as_ptr().expose_provenance() + self.start
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map[self.start..self.start + self.footprint.span()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.start..self.start + self.footprint.span()]
    }

    /// Whether the bytes between the buffer and its guard pages are as they were.
    pub fn has_intact_margins(&self) -> bool {
        let before = &self.map[self.page..self.start];
        let after = &self.map[self.start + self.footprint.span()..self.map.len() - self.page];
        before.iter().chain(after).all(|&byte| byte == POISON)
    }

    /// Whether the gaps are as they were, in the pages that have memory. If not, they are made so.
    pub fn mend_gaps(&mut self) -> bool {
        let blank = vec![self.blank; self.page];
        let is_blank = |bytes: &[u8]| bytes.chunks(self.page).all(|it| blank.starts_with(it));
        let is_intact = self.backed_gaps().all(|gap| is_blank(&self.map[gap]));
        if !is_intact {
            self.backed_gaps().for_each(|gap| self.map[gap].fill(self.blank));
        }
        is_intact
    }

    /// Whether the pages without memory are untouched. If not, they are made so. This takes time by
    /// the span, so ask only after a page fault.
    pub fn sweep_gaps(&self) -> bool {
        let mut backed = Vec::from_iter(self.footprint.pages(self.start));
        backed.sort_unstable_by_key(|pages| (pages.start, pages.end));
        let gaps = backed.windows(2).map(|pair| pair[0].end..pair[1].start);
        let touched = gaps.filter(|it| !it.is_empty() && pages::any_touched(&self.map, it.clone()));
        // SAFETY: no method reads these pages.
        touched.map(|gap| unsafe { pages::discard(&self.map, gap) }).count() == 0
    }

    /// The parts of the gaps that share a page with a piece. The pieces must ascend.
    fn backed_gaps(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (footprint, start) = (self.footprint, self.start);
        let pieces = move || footprint.pieces().map(move |it| start + it.start..start + it.end);
        let pairs = pieces().zip(footprint.pages(start));
        let next = pieces().zip(footprint.pages(start)).skip(1);
        pairs.zip(next).flat_map(|((piece, pages), (next, next_pages))| {
            let middle = pages.end.min(next.start);
            [piece.end..middle, next_pages.start.max(middle)..next.start]
        })
    }

    fn protect(&self, offset: usize, len: usize, protection: i32) -> io::Result<()> {
        if len == 0 {
            return Ok(());
        }
        // SAFETY: these are whole pages of our own mapping, and no method touches what is protected.
        let status = unsafe {
            libc::mprotect(self.map.as_ptr().add(offset).cast_mut().cast(), len, protection)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

pub(super) struct ReadOnly(Buffer);

impl ReadOnly {
    /// A copy in another place.
    pub fn moved(&self, placement: Placement) -> io::Result<Self> {
        Buffer::holding(self.bytes(), self.0.footprint, self.0.blank, placement)?.read_only()
    }

    /// As [`Buffer::sweep_gaps`].
    pub fn sweep_gaps(&self) -> bool {
        self.0.sweep_gaps()
    }

    pub fn address(&self) -> usize {
        self.0.address()
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }
}
