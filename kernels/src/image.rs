//! The code of several kernels, in one piece.

use std::collections::HashMap;

use crate::{Entry, Kernel, kernel::CODE_ALIGNMENT};

/// Position-independent code, which must be loaded at a multiple of [`Self::ALIGNMENT`].
#[derive(Debug, Default)]
pub struct Image {
    pub(crate) bytes: Vec<u8>,
    starts: HashMap<Vec<u8>, usize>,
}

impl Image {
    /// In bytes.
    pub const ALIGNMENT: usize = CODE_ALIGNMENT;

    /// Adds the code, unless it is there already, and gives its offset.
    pub fn add(&mut self, code: &[u8]) -> usize {
        *self.starts.entry(code.to_vec()).or_insert_with(|| {
            self.bytes.resize(self.bytes.len().next_multiple_of(Self::ALIGNMENT), 0);
            self.bytes.extend(code);
            self.bytes.len() - code.len()
        })
    }

    /// All that was added.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl Kernel {
    /// The code of all its functions. It has no relocations, and runs at any multiple of
    /// [`Image::ALIGNMENT`].
    pub fn code(&self) -> &[u8] {
        &self.bytes
    }

    /// Its functions, in the order of [`Entry::of`], each with its offset in [`Self::code`].
    pub fn functions(&self) -> impl Iterator<Item = (Entry, usize)> {
        self.entries.iter().map(|&(entry, offset, _)| (entry, offset))
    }
}
