//! The code of several kernels in one piece, in which equal kernels share their bytes.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_128;

use crate::Kernel;

/// Position-independent code, which must be loaded at a multiple of [`Kernel::ALIGNMENT`].
#[derive(Debug, Default)]
pub struct Image {
    pub(super) bytes: Vec<u8>,
    /// The offset of each piece of code, by its hash.
    starts: HashMap<u128, usize>,
}

impl Image {
    /// Adds the code, unless it is there already, and gives its offset.
    pub fn add(&mut self, code: &[u8]) -> usize {
        *self.starts.entry(xxh3_128(code)).or_insert_with(|| {
            self.bytes.resize(self.bytes.len().next_multiple_of(Kernel::ALIGNMENT), 0);
            self.bytes.extend(code);
            self.bytes.len() - code.len()
        })
    }

    /// All that was added.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
