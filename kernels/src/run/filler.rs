//! Memory that holds values which are fit for timing, and which grows on demand.

use std::{io, ops::Range, sync::LazyLock};

use memmap2::MmapMut;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::{footprint::Footprint, memory::map_lazily};

/// These bytes make ordinary numbers in every type: no NaN, and no slow subnormal. They vary, since
/// constant data draws less power and so may run at a higher clock.
static PATTERN: LazyLock<[u8; 4099]> = LazyLock::new(|| {
    let mut rng = SmallRng::seed_from_u64(0);
    std::array::from_fn(|_| rng.random_range(0x3c..=0x3f))
});

/// So many footprints with gaps are remembered as filled.
const SPARSE_KEPT: usize = 32;

#[derive(Default)]
pub(super) struct Filler {
    pages: Option<MmapMut>,
    /// So many bytes from the start are filled, and so are these footprints.
    dense: usize,
    sparse: Vec<Footprint>,
}

impl Filler {
    /// The address from which this footprint is mapped and filled. Earlier addresses may lapse,
    /// unless the last call had the same footprint.
    pub fn cover(&mut self, footprint: Footprint) -> io::Result<usize> {
        let span = footprint.span();
        let is_filled = span <= self.dense || self.sparse.contains(&footprint);
        let has_room = |pages: &MmapMut| pages.len() >= span && self.sparse.len() < SPARSE_KEPT;
        let pages = match self.pages.take().filter(|pages| is_filled || has_room(pages)) {
            Some(pages) => self.pages.insert(pages),
            None => {
                // Pages cost nothing until they are filled, so there is room to grow.
                *self = Self::default();
                self.pages.insert(map_lazily(span + span / 4, footprint)?)
            }
        };
        if !is_filled && footprint.is_dense() {
            fill(pages, self.dense..span);
            self.dense = span;
        } else if !is_filled {
            footprint.pages(0).for_each(|run| fill(pages, run));
            self.sparse.push(footprint);
        }
        Ok(pages.as_mut_ptr().expose_provenance())
    }
}

fn fill(pages: &mut [u8], range: Range<usize>) {
    for chunk in pages[range].chunks_mut(PATTERN.len()) {
        chunk.copy_from_slice(&PATTERN[..chunk.len()]);
    }
}
