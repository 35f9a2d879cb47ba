//! The matrices that all contenders share.

use std::slice;

use anyhow::Result;
use memmap2::MmapRaw;
use rand::{SeedableRng, rngs::StdRng};

use crate::shape::Shape;

/// Zeros that start at a known distance from a page.
pub struct Memory {
    map: MmapRaw,
    offset: usize,
}

impl Memory {
    pub fn new(bytes: usize) -> Result<Self> {
        Self::past_a_page(bytes, 0)
    }

    fn past_a_page(bytes: usize, offset: usize) -> Result<Self> {
        Ok(Self { map: memmap2::MmapMut::map_anon(offset + bytes.max(1))?.into(), offset })
    }

    pub fn start<T>(&self) -> *mut T {
        self.map.as_mut_ptr().wrapping_add(self.offset).cast()
    }

    /// Lends the contents, at a time when no contender is running.
    pub fn with<R>(&self, work: impl FnOnce(&mut [u8]) -> R) -> R {
        // SAFETY: the map is initialised, other threads touch it only during a contender's call,
        // and no caller nests two loans of one memory.
        work(unsafe { slice::from_raw_parts_mut(self.start(), self.map.len() - self.offset) })
    }
}

pub struct Operands<'a> {
    pub shape: &'a Shape,
    /// Of A, B and C.
    pub memories: [Memory; 3],
}

impl<'a> Operands<'a> {
    /// The gaps between rows are random too, so that reading them spoils the result.
    pub fn random(shape: &'a Shape, offset: usize) -> Result<Self> {
        let mut rng = StdRng::seed_from_u64(0);
        let [a, b, c] = shape.storage().map(|storage| -> Result<Memory> {
            let memory = Memory::past_a_page(shape.batch * storage.member_bytes(), offset)?;
            memory.with(|all| storage.dtype.randomize(all, &mut rng));
            Ok(memory)
        });
        Ok(Self { shape, memories: [a?, b?, c?] })
    }

    /// Of A, B and C.
    pub fn starts<T>(&self) -> [*mut T; 3] {
        self.memories.each_ref().map(Memory::start)
    }

    /// Gives the starts of a batch member's A, B and C.
    pub fn members<T>(&self) -> impl Fn(usize) -> [*mut T; 3] + Copy + use<T> {
        let starts = self.starts::<T>();
        let steps = self.shape.storage().map(|storage| storage.member_bytes());
        move |member| [0, 1, 2].map(|i| starts[i].wrapping_byte_add(member * steps[i]))
    }
}
