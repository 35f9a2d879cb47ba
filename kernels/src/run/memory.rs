//! Buffers with an inaccessible guard page on either side.
//!
//! A buffer can touch only one of them. The margin on its other side holds [`POISON`], which spoils
//! what reads it and shows what writes it.

#![allow(unsafe_code, reason = "page protection")]

use std::io;

use memmap2::{MmapMut, MmapOptions};

/// Fills whatever a kernel must not rely on. As a float of any width it is a NaN.
pub(super) const POISON: u8 = 0xff;

/// Which end of a buffer touches its guard page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It starts on a page boundary, as large allocations do.
    Start,
    /// It ends on one, as nearly as its alignment allows.
    End,
}

pub(super) struct Buffer {
    map: MmapMut,
    page: usize,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn poisoned(len: usize, alignment: usize, placement: Placement) -> io::Result<Self> {
        // SAFETY: asking for the page size has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let inner = len.next_multiple_of(page);
        let lead =
            if placement == Placement::End { (inner - len) / alignment * alignment } else { 0 };
        let mut buffer = Self {
            map: MmapOptions::new().len(inner + 2 * page).populate().map_anon()?,
            page,
            start: page + lead,
            len,
        };
        buffer.map[page..page + inner].fill(POISON);
        buffer.protect(0, page, libc::PROT_NONE)?;
        buffer.protect(page + inner, page, libc::PROT_NONE)?;
        Ok(buffer)
    }

    pub fn holding(bytes: &[u8], placement: Placement) -> io::Result<Self> {
        let mut buffer = Self::poisoned(bytes.len(), 1, placement)?;
        buffer.bytes_mut().copy_from_slice(bytes);
        Ok(buffer)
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
        &self.map[self.start..self.start + self.len]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.start..self.start + self.len]
    }

    /// Whether the bytes between the buffer and its guard pages are as they were.
    pub fn has_intact_margins(&self) -> bool {
        let before = &self.map[self.page..self.start];
        let after = &self.map[self.start + self.len..self.map.len() - self.page];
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
    pub fn address(&self) -> usize {
        self.0.address()
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }
}
