//! The matrices that all contenders share.

use std::{rc::Rc, slice};

use anyhow::Result;
use memmap2::MmapRaw;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    dtype::Dtype,
    groups::Weights,
    shape::{A, B, C, Shape},
};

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

    fn copy(&self) -> Result<Self> {
        let copy = Self::past_a_page(self.map.len() - self.offset, self.offset)?;
        self.with(|from| copy.with(|to| to.copy_from_slice(from)));
        Ok(copy)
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
    pub memories: [Rc<Memory>; 3],
    /// These two are unused where the shape has none.
    pub scales: Memory,
    pub zeros: Memory,
    /// The operands of a convolution's epilogue, in order.
    pub epilogue: Rc<[Memory]>,
}

impl<'a> Operands<'a> {
    /// The gaps between rows are random too, so that reading them spoils the result.
    pub fn random(shape: &'a Shape, offset: usize) -> Result<Self> {
        let mut rng = StdRng::seed_from_u64(0);
        let mut random = |dtype: Dtype, bytes| -> Result<Memory> {
            let memory = Memory::past_a_page(bytes, offset)?;
            memory.with(|all| dtype.randomize(all, &mut rng));
            Ok(memory)
        };
        let [a, b, c] = [A, B, C].map(|operand| {
            let storage = shape.storage()[operand];
            random(storage.dtype, shape.members(operand) * storage.member_bytes())
        });
        let images = shape.conv.iter().flat_map(|conv| conv.operands(shape.batch));
        let epilogue = images.map(|it| random(Dtype::F32, it.elements() * Dtype::F32.bytes()));
        let epilogue = epilogue.collect::<Result<_>>()?;
        let [scales, zeros] = shape.scale_and_zero_bytes().map(Memory::new);
        let on = Self {
            shape,
            memories: [a?, b?, c?].map(Rc::new),
            scales: scales?,
            zeros: zeros?,
            epilogue,
        };
        on.randomize_quantisation(&mut rng);
        Ok(on)
    }

    fn randomize_quantisation(&self, rng: &mut StdRng) {
        if let Some(groups) = self.shape.groups {
            let most = if groups.has_nibbles { 15 } else { u8::MAX };
            self.scales.with(|all| groups.scale_type.randomize(all, rng));
            self.zeros.with(|all| all.fill_with(|| rng.random_range(0..=most)));
        }
        if self.shape.has_7_bits {
            for memory in [&self.memories[B], &self.zeros] {
                memory.with(|all| all.fill_with(|| rng.random_range(-64..=64i8).cast_unsigned()));
            }
        }
    }

    /// The same A and C, with a copy of B, its scales and its zero points.
    pub fn with_own_weights(&self) -> Result<Self> {
        let [a, b, c] = &self.memories;
        let memories = [a.clone(), Rc::new(b.copy()?), c.clone()];
        Ok(Self {
            shape: self.shape,
            memories,
            scales: self.scales.copy()?,
            zeros: self.zeros.copy()?,
            epilogue: self.epilogue.clone(),
        })
    }

    /// Lends B if it is grouped.
    pub fn with_weights<R>(&self, work: impl FnOnce(&Weights) -> R) -> Option<R> {
        let groups = self.shape.groups?;
        Some(self.memories[B].with(|levels| {
            self.scales.with(|scales| {
                self.zeros.with(|zeros| work(&Weights { groups, levels, scales, zeros }))
            })
        }))
    }

    /// Of A, B and C.
    pub fn starts<T>(&self) -> [*mut T; 3] {
        self.memories.each_ref().map(|memory| memory.start())
    }

    /// Gives the starts of a batch member's A, B and C.
    pub fn members<T>(&self) -> impl Fn(usize) -> [*mut T; 3] + Copy + use<T> {
        let starts = self.starts::<T>();
        let steps = self.shape.storage().map(|storage| storage.member_bytes());
        move |member| [A, B, C].map(|i| starts[i].wrapping_byte_add(member * steps[i]))
    }
}
