//! Where the dimensions of a result went in its problem. That decides which step of an epilogue, if
//! any, can take an operand that is broadcast along some of them.
//!
//! A *mask* has a bit for each dimension of the result along which an operand varies, as in oneDNN.

use super::Extent;

/// Each list has dimensions of the result, innermost first. One that is in no list became calls, so
/// an operand may vary along it freely.
pub(in crate::workload) struct Folding {
    /// Of the result.
    pub sizes: Vec<Extent>,
    pub columns: Vec<usize>,
    pub rows: Vec<usize>,
    pub batch: Vec<usize>,
    /// The result is stored transposed, so the problem's A is the source's B.
    pub is_exchanged: bool,
}

impl Folding {
    /// The dimensions of a dense `[m,n]` matrix for each member, innermost first.
    pub fn matrix(&self) -> Vec<usize> {
        [&self.columns[..], &self.rows, &self.batch].concat()
    }

    /// The same for `[n,m]`.
    pub fn transposed_matrix(&self) -> Vec<usize> {
        [&self.rows[..], &self.columns, &self.batch].concat()
    }

    /// Whether, within one call, an operand varies along these dimensions and no others.
    pub fn spans(&self, mask: u32, dims: &[usize]) -> bool {
        let mut extended = self.matrix().into_iter().filter(|&dim| self.sizes[dim] != Extent::ONE);
        extended.all(|dim| (mask >> dim & 1 == 1) == dims.contains(&dim))
    }

    /// The sizes of an operand.
    pub fn masked_sizes(&self, mask: u32) -> Vec<Extent> {
        let size = |(dim, &size)| if mask >> dim & 1 == 1 { size } else { Extent::ONE };
        self.sizes.iter().enumerate().map(size).collect()
    }
}
