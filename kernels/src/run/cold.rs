//! Memory for timing with cold caches. Each call takes its operands from the next stretch of a pool
//! that is larger than the caches, so no flush has to be timed or subtracted.

use std::io;

use super::memory::{Buffer, Placement};

/// Repeated, this byte is an ordinary number in every type: no NaN, and no slow subnormal.
const FILLER: u8 = 0x3c;

const ALIGNMENT: usize = 64;

/// Its values mean nothing, so it serves any layout, but only for timing.
pub(super) struct ColdPool {
    buffer: Buffer,
    next: usize,
}

impl ColdPool {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let mut buffer = Buffer::poisoned(bytes, ALIGNMENT, Placement::Start)?;
        buffer.bytes_mut().fill(FILLER);
        Ok(Self { buffer, next: 0 })
    }

    pub fn len(&self) -> usize {
        self.buffer.bytes().len()
    }

    /// The address of the next stretch. `bytes` is at most the pool's length.
    pub fn take(&mut self, bytes: usize) -> usize {
        let start = if self.next + bytes > self.len() { 0 } else { self.next };
        self.next = (start + bytes).next_multiple_of(ALIGNMENT);
        self.buffer.address() + start
    }
}
