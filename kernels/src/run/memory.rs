//! Buffers with an inaccessible guard page on either side.
//!
//! A buffer can touch only one of them. The margin on its other side holds [`POISON`], which spoils
//! what reads it and shows what writes it.

#![allow(unsafe_code, reason = "page protection")]

use std::io;

use memmap2::{Advice, MmapMut, MmapOptions};

use super::footprint::Footprint;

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
}

impl Buffer {
    pub fn poisoned(len: usize, alignment: usize, placement: Placement) -> io::Result<Self> {
        let mut buffer = Self::guarded(Footprint::dense(len), alignment, placement)?;
        buffer.bytes_mut().fill(POISON);
        Ok(buffer)
    }

    /// With a copy of the footprint of these bytes.
    pub fn holding(bytes: &[u8], footprint: Footprint, placement: Placement) -> io::Result<Self> {
        let mut buffer = Self::guarded(footprint, 1, placement)?;
        buffer.copy_from(bytes);
        Ok(buffer)
    }

    fn guarded(footprint: Footprint, alignment: usize, placement: Placement) -> io::Result<Self> {
        // SAFETY: asking for the page size has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let len = footprint.span();
        let room = match placement {
            Placement::Start => 0,
            Placement::End => len.next_multiple_of(page) - len,
            Placement::Shifted(bytes) => bytes,
        };
        let lead = room / alignment * alignment;
        let inner = (lead + len).next_multiple_of(page);
        let map = map_lazily(inner + 2 * page, footprint.widened(inner - len + 2 * page))?;
        let mut buffer = Self { map, page, start: page + lead, footprint };
        buffer.map[page..page + lead].fill(POISON);
        buffer.map[page + lead + len..page + inner].fill(POISON);
        buffer.protect(0, page, libc::PROT_NONE)?;
        buffer.protect(page + inner, page, libc::PROT_NONE)?;
        Ok(buffer)
    }

    /// Takes its footprint from bytes of the same span.
    pub fn copy_from(&mut self, bytes: &[u8]) {
        for run in self.footprint.runs() {
            self.bytes_mut()[run.clone()].copy_from_slice(&bytes[run]);
        }
    }

    /// The bytes of its footprint, run by run.
    pub fn runs(&self) -> impl Iterator<Item = &[u8]> {
        self.footprint.runs().map(|run| &self.bytes()[run])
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
        Buffer::holding(self.bytes(), self.0.footprint, placement)?.read_only()
    }

    pub fn address(&self) -> usize {
        self.0.address()
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }
}
