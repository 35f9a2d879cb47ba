//! Stand-ins for operands, so many that each has left the caches when its turn comes again.

use std::io;

use super::memory::{Buffer, Placement};

/// A byte that makes ordinary numbers of every type, however many of it they take.
const FILLER: u8 = 0x3c;

const ALIGNMENT: usize = 64;

/// Memory that calls take their operands from in turn. Its values mean nothing, so it serves any
/// layout, and only timing.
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

    /// The address of the next stretch, which is no longer than the whole.
    pub fn take(&mut self, bytes: usize) -> usize {
        let start = if self.next + bytes > self.len() { 0 } else { self.next };
        self.next = (start + bytes).next_multiple_of(ALIGNMENT);
        self.buffer.address() + start
    }
}
