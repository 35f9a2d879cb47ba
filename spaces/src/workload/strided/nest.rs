//! Turns the loops of a product into a problem.
//!
//! The outer loops are merged into M, or into the problem's one batch dimension, as far as their
//! strides allow. Those that remain multiply the number of calls.

use std::mem::swap;

use tilewright_kernels::{Problem, Size};

use super::{Extent, Folding, Tensor};
use crate::workload::findings::{Skip, Translation};

#[derive(Clone)]
pub(in crate::workload) struct Loop {
    pub count: Extent,
    /// In A, B and C. It is 0 in an operand that the loop does not index.
    pub strides: [Extent; 3],
    /// The dimensions of the result that it runs over, innermost first.
    pub dims: Vec<usize>,
}

impl Loop {
    pub const SINGLE: Self = Self { count: Extent::ONE, strides: [Extent::ZERO; 3], dims: vec![] };

    /// Merges the next outer loops into this one, for as long as their strides continue it. They
    /// are popped from the end of `outer`.
    pub fn absorb(&mut self, outer: &mut Vec<Self>) {
        while let Some(next) =
            outer.pop_if(|next| next.strides == self.strides.map(|it| it * self.count))
        {
            self.count = self.count * next.count;
            self.dims.extend(next.dims);
        }
    }
}

#[derive(Clone)]
pub(in crate::workload) struct Nest {
    /// Of the result.
    pub sizes: Vec<Extent>,
    /// The parallel loops around M and N, outermost first.
    pub outer: Vec<Loop>,
    pub m: Loop,
    pub n: Loop,
    pub k: Loop,
    /// Whether A and B count as transposed where a size of 1 makes both readings right.
    pub leans_transposed: [bool; 2],
}

/// How the matrices of an operand are stored.
#[derive(Clone, Copy)]
struct Storage {
    is_transposed: bool,
    /// The number of stored rows, their length, and the distance between them.
    rows: Extent,
    length: Extent,
    ld: Extent,
}

impl Nest {
    /// The last two dimensions of each tensor are its matrix. In the others a size of 1 is
    /// broadcast. All three have one rank, of at least 2.
    pub fn of_tensors(tensors: [&Tensor; 3]) -> Self {
        let [a, _, c] = tensors;
        let (row, column) = (c.sizes.len() - 2, c.sizes.len() - 1);
        let strides = |dims: [Option<usize>; 3]| {
            [0, 1, 2].map(|at| dims[at].map_or(Extent::ZERO, |dim| tensors[at].strides[dim]))
        };
        let over =
            |dim: usize, own| Loop { count: c.sizes[dim], strides: strides(own), dims: vec![dim] };
        let batch =
            |dim| over(dim, tensors.map(|it| (it.sizes[dim] != Extent::ONE).then_some(dim)));
        let k_strides = strides([Some(column), Some(row), None]);
        Self {
            sizes: c.sizes.clone(),
            outer: (0..row).map(batch).collect(),
            m: over(row, [Some(row), None, Some(row)]),
            n: over(column, [None, Some(column), Some(column)]),
            k: Loop { count: a.sizes[column], strides: k_strides, dims: Vec::new() },
            leans_transposed: [false; 2],
        }
    }

    /// The problem, in `f32`. At least the first `calls` outer loops become calls.
    pub fn fold(mut self, calls: usize) -> Result<(Translation, Folding), Skip> {
        if self.sizes.contains(&Extent::ZERO) || self.k.count == Extent::ZERO {
            return Err(Skip::new("an empty product"));
        }
        let is_exchanged = self.storages()?[2].is_transposed;
        if is_exchanged {
            self.exchange();
        }
        let mut called = Vec::from_iter(self.outer.drain(..calls));
        self.outer.retain(|it| it.count != Extent::ONE);
        self.extend_rows()?;
        let storages = self.storages()?;
        let (batch, strides) = self.take_batch(storages);
        called.append(&mut self.outer);

        let mut translation = Translation::from(self.problem(storages, batch.count, strides));
        called.iter().for_each(|it| translation.repeat(it.count.size()));
        if is_exchanged {
            translation.note("exchanged A and B of a product, to make its result row-major");
        }
        let (columns, rows, batch) = (self.n.dims, self.m.dims, batch.dims);
        Ok((translation, Folding { sizes: self.sizes, columns, rows, batch, is_exchanged }))
    }

    fn storages(&self) -> Result<[Storage; 3], Skip> {
        let (Self { m, n, k, .. }, [a, b]) = (self, self.leans_transposed);
        match [Storage::of(0, [m, k], a), Storage::of(1, [k, n], b), Storage::of(2, [m, n], false)]
        {
            [Some(a), Some(b), Some(c)] => Ok([a, b, c]),
            _ => Err(Skip::new("a product of a matrix that has no stride of 1")),
        }
    }

    /// Makes it the transposed product, `C' = B' A'`, whose result is row-major.
    fn exchange(&mut self) {
        swap(&mut self.m, &mut self.n);
        let loops = self.outer.iter_mut().chain([&mut self.m, &mut self.n, &mut self.k]);
        loops.for_each(|it| it.strides.swap(0, 1));
        self.leans_transposed = [false; 2];
    }

    /// Members that share B and follow one another in A and C are simply more rows.
    fn extend_rows(&mut self) -> Result<(), Skip> {
        let [a, _, c] = self.storages()?;
        if !a.is_transposed {
            self.m.strides = [a.ld, Extent::ZERO, c.ld];
            self.m.absorb(&mut self.outer);
        }
        Ok(())
    }

    /// The innermost outer loops as one, with the problem's strides, if it can state those.
    fn take_batch(&mut self, storages: [Storage; 3]) -> (Loop, [Option<u64>; 3]) {
        let stated = |it: &Loop| [0, 1, 2].map(|at| storages[at].stride(it.strides[at]));
        let Some([Some(a), Some(b), Some(c)]) = self.outer.last().map(stated) else {
            return (Loop::SINGLE, [None; 3]);
        };
        let mut batch = self.outer.pop().unwrap_or(Loop::SINGLE);
        batch.absorb(&mut self.outer);
        (batch, [a, b, c])
    }

    fn problem(&self, storages: [Storage; 3], batch: Extent, strides: [Option<u64>; 3]) -> Problem {
        let size = |it: &Loop| {
            let limits = storages
                .iter()
                .zip(strides)
                .filter_map(|(own, stride)| own.limit(it.count, stride));
            within(it.count.size(), limits)
        };
        let mut problem = Problem::new(size(&self.m), size(&self.n), size(&self.k));
        problem.batch = batch.size();
        [problem.trans_a, problem.trans_b, _] = storages.map(|it| it.is_transposed);
        [problem.lda, problem.ldb, problem.ldc] = storages.map(Storage::leading_dimension);
        [problem.stride_a, problem.stride_b, problem.stride_c] = strides;
        problem
    }
}

/// A dynamic size must fit in the static strides around it.
fn within(size: Size, limits: impl Iterator<Item = u64>) -> Size {
    match size {
        Size::Dynamic { min, max } => Size::Dynamic { min, max: limits.fold(max, u64::min) },
        Size::Static(_) => size,
    }
}

impl Storage {
    /// Of the operand whose rows and columns these loops run over. `None` if neither is contiguous.
    fn of(operand: usize, [rows, columns]: [&Loop; 2], leans_transposed: bool) -> Option<Self> {
        let stored = |is_transposed: bool| {
            let (outer, inner) = if is_transposed { (columns, rows) } else { (rows, columns) };
            // The stride of a loop that runs once means nothing.
            let ld = if outer.count == Extent::ONE { inner.count } else { outer.strides[operand] };
            let storage = Self { is_transposed, rows: outer.count, length: inner.count, ld };
            [inner.strides[operand], inner.count].contains(&Extent::ONE).then_some(storage)
        };
        stored(leans_transposed).or_else(|| stored(!leans_transposed))
    }

    /// The upper bound that the static `ld` and batch stride put on a dimension of this extent.
    fn limit(self, size: Extent, stride: Option<u64>) -> Option<u64> {
        let ld = self.ld.fixed()?;
        let rows =
            stride.and_then(|it| it.checked_div(ld)).filter(|&it| it > 0 && self.rows == size);
        if self.length == size { Some(ld) } else { rows }
    }

    fn leading_dimension(self) -> Option<u64> {
        (self.ld != self.length).then(|| self.ld.fixed().unwrap_or(Problem::DYNAMIC_LD))
    }

    /// The problem's field for this distance between members, if it is the default or static.
    fn stride(self, distance: Extent) -> Option<Option<u64>> {
        if distance == self.rows * self.ld { Some(None) } else { distance.fixed().map(Some) }
    }
}
