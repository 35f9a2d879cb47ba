//! The problems of an export that other libraries can compute too.

#[cfg(test)]
mod examples;
mod manifest;

use std::fmt;

pub use self::manifest::read;
use crate::{convolution::Convolution, dtype::Dtype, groups::Groups};

// The index of each operand, in the arrays that have a value for all three.
pub const A: usize = 0;
pub const B: usize = 1;
pub const C: usize = 2;

/// A static product with no epilogue, whose batch members follow one another, or a static
/// convolution. That has the sizes of its implicit GEMM, and A is its input.
pub struct Shape {
    pub name: String,
    pub symbol: String,
    /// Where the config is from, such as `exact` or `nearest`.
    pub source: String,
    pub batch: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub trans_a: bool,
    pub trans_b: bool,
    pub const_b: bool,
    /// Of A.
    pub dtype: Dtype,
    pub groups: Option<Groups>,
    /// Whether B lies within -64 to 64.
    pub has_7_bits: bool,
    pub conv: Option<Convolution>,
    /// `lda`, `ldb` and `ldc`, where the problem states them.
    padded: [Option<i32>; 3],
}

/// How one batch member of an operand is stored, in elements.
#[derive(Clone, Copy)]
pub struct Storage {
    pub dtype: Dtype,
    pub rows: usize,
    pub columns: usize,
    pub leading: usize,
}

impl Storage {
    /// From one batch member to the next.
    pub fn member_bytes(self) -> usize {
        self.rows * self.leading * self.dtype.bytes()
    }
}

impl Shape {
    pub fn flops(&self) -> f64 {
        2.0 * [self.batch, self.m, self.n, self.k].map(|size| size as f64).iter().product::<f64>()
    }

    /// The batch members of A, B or C. A convolution has one B for all.
    pub fn members(&self, operand: usize) -> usize {
        if operand == B && self.conv.is_some() { 1 } else { self.batch }
    }

    /// The rows and columns of A, B and C.
    pub fn extents(&self) -> [[usize; 2]; 3] {
        [[self.m, self.k], [self.k, self.n], [self.m, self.n]]
    }

    pub fn multiplies_bytes(&self) -> bool {
        !self.dtype.is_float() || self.groups.is_some_and(|groups| groups.rounds_a)
    }

    pub fn has_dense_a_and_c(&self) -> bool {
        let [a, _, c] = self.storage();
        !self.trans_a && a.leading == a.columns && c.leading == c.columns
    }

    pub fn scale_and_zero_bytes(&self) -> [usize; 2] {
        self.groups.map_or([0; 2], |groups| {
            let sizes = [groups.scale_type.bytes(), groups.has_zeros.into()];
            sizes.map(|size| self.n * groups.count * size)
        })
    }

    /// Of B without its gaps, and of its scales and zero points.
    pub fn weight_bytes(&self) -> usize {
        let (b, [scales, zeros]) = (self.storage()[B], self.scale_and_zero_bytes());
        self.members(B) * b.rows * b.columns * b.dtype.bytes() + scales + zeros
    }

    /// Of A, B and C. A grouped B counts as bytes, and an image as one row.
    pub fn storage(&self) -> [Storage; 3] {
        [A, B, C].map(|i| {
            if let (B, Some(groups)) = (i, self.groups) {
                let columns = groups.count * groups.bytes();
                return Storage { dtype: Dtype::I8, rows: self.n, columns, leading: columns };
            }
            if let (A, Some(conv)) = (i, &self.conv) {
                let columns = conv.input(1).elements();
                return Storage { dtype: self.dtype, rows: 1, columns, leading: columns };
            }
            let [rows, columns] = self.in_stored_order(i, self.extents()[i]);
            let leading = self.padded[i].map_or(columns, |leading| leading as usize);
            Storage { dtype: self.dtype.of_operands()[i], rows, columns, leading }
        })
    }

    /// For A, B and C, the elements from one row to the next, and from one column to the next.
    pub fn strides(&self) -> [[usize; 2]; 3] {
        [A, B, C].map(|i| self.in_stored_order(i, [self.storage()[i].leading, 1]))
    }

    fn in_stored_order(&self, operand: usize, [first, second]: [usize; 2]) -> [usize; 2] {
        let is_transposed = [self.trans_a, self.trans_b, false][operand];
        if is_transposed { [second, first] } else { [first, second] }
    }

    /// M, N and K, as BLAS takes them.
    pub fn sizes(&self) -> [i32; 3] {
        [self.m, self.n, self.k].map(|size| size as i32)
    }

    /// `lda`, `ldb` and `ldc`.
    pub fn leading(&self) -> [i32; 3] {
        self.storage().map(|storage| storage.leading as i32)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.batch > 1 {
            write!(f, "{}x", self.batch)?;
        }
        if let Some(conv) = &self.conv {
            return conv.fmt(f);
        }
        write!(f, "{}x{}x{}", self.m, self.n, self.k)?;
        if let Some(groups) = self.groups {
            write!(f, " {groups}")?;
        }
        // Groups imply the last two.
        let flags = [
            (self.dtype != Dtype::F32, &*self.dtype.to_string()),
            (self.has_7_bits, "b_bits=7"),
            (self.trans_a, "trans_a"),
            (self.trans_b && self.groups.is_none(), "trans_b"),
            (self.const_b && self.groups.is_none(), "const_b"),
        ];
        for (_, flag) in flags.iter().filter(|(is_set, _)| *is_set) {
            write!(f, " {flag}")?;
        }
        let mut padded = ["lda", "ldb", "ldc"].into_iter().zip(self.padded);
        padded.try_for_each(|(name, value)| value.map_or(Ok(()), |ld| write!(f, " {name}={ld}")))
    }
}
