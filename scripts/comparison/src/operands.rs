//! The matrices that all contenders share, and the check of a result.

use std::slice;

use anyhow::Result;
use memmap2::MmapRaw;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::shape::Shape;

/// How many elements of C are computed again, beside the first and the last.
const SPOT_CHECKS: usize = 500;

/// `f32` or `f64`.
pub trait Real: bytemuck::Pod + From<f32> + Into<f64> + faer::traits::ComplexField {
    /// Its letter in the names of BLAS routines.
    const LETTER: char;
    const EPSILON: f64;
}

impl Real for f32 {
    const LETTER: char = 's';
    const EPSILON: f64 = f32::EPSILON as f64;
}

impl Real for f64 {
    const LETTER: char = 'd';
    const EPSILON: f64 = f64::EPSILON;
}

/// Zeros that start on a page, as any large allocation does.
pub struct Memory(MmapRaw);

impl Memory {
    pub fn new(bytes: usize) -> Result<Self> {
        Ok(Self(memmap2::MmapMut::map_anon(bytes.max(1))?.into()))
    }

    pub fn start<T>(&self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }

    /// Lends the contents, at a time when no contender is running.
    fn with<T: Real, R>(&self, work: impl FnOnce(&mut [T]) -> R) -> R {
        // SAFETY: the map is aligned and initialised, there is one thread, and no caller nests
        // two loans of one memory.
        work(unsafe { slice::from_raw_parts_mut(self.start(), self.0.len() / size_of::<T>()) })
    }
}

pub struct Operands<'a, T> {
    pub shape: &'a Shape,
    memories: [Memory; 3],
    /// Of A, B and C.
    pub starts: [*mut T; 3],
}

impl<'a, T: Real> Operands<'a, T> {
    pub fn random(shape: &'a Shape) -> Result<Self> {
        let bytes = |[rows, columns]: [usize; 2]| shape.batch * rows * columns * size_of::<T>();
        let [a, b, c] = shape.extents().map(|extents| Memory::new(bytes(extents)));
        let (memories, mut rng) = ([a?, b?, c?], StdRng::seed_from_u64(0));
        for memory in &memories {
            memory.with(|all: &mut [T]| all.fill_with(|| rng.random_range(-1.0..1.0f32).into()));
        }
        Ok(Self { shape, starts: memories.each_ref().map(Memory::start), memories })
    }

    /// Turns a product of single matrices into that of the batch.
    pub fn for_each_member<F: Fn([*mut T; 3])>(&self, product: F) -> impl Fn() + use<T, F> {
        let (starts, batch) = (self.starts, self.shape.batch);
        let sizes = self.shape.extents().map(|[rows, columns]| rows * columns);
        move || {
            for member in 0..batch {
                product([0, 1, 2].map(|i| starts[i].wrapping_add(member * sizes[i])));
            }
        }
    }

    /// Whether `compute` overwrites all of C, and samples of it are within rounding of the product.
    pub fn is_product_of(&self, compute: impl FnOnce()) -> bool {
        let c = &self.memories[2];
        c.with(|all: &mut [T]| all.fill(f32::NAN.into()));
        compute();
        let Shape { batch, m, n, .. } = *self.shape;
        let (count, mut rng) = (batch * m * n, StdRng::seed_from_u64(1));
        let mut spots = (0..SPOT_CHECKS).map(|_| rng.random_range(0..count)).chain([0, count - 1]);
        c.with(|all: &mut [T]| all.iter().all(|&value| value.into().is_finite()))
            && spots.all(|spot| self.is_right_at(spot / (m * n), spot / n % m, spot % n))
    }

    fn is_right_at(&self, member: usize, row: usize, column: usize) -> bool {
        let terms = (0..self.shape.k)
            .map(|k| self.element(0, member, [row, k]) * self.element(1, member, [k, column]));
        let (sum, magnitude) =
            terms.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
        (self.element(2, member, [row, column]) - sum).abs() <= 16.0 * T::EPSILON * magnitude
    }

    fn element(&self, operand: usize, member: usize, [row, column]: [usize; 2]) -> f64 {
        let ([rows, columns], [down, across]) =
            (self.shape.extents()[operand], self.shape.strides()[operand]);
        let index = member * rows * columns + row * down + column * across;
        self.memories[operand].with(|all: &mut [T]| all[index].into())
    }
}
