//! The narrowest problem that covers some calls of one type and transposition.

use std::array;

use tilewright_kernels::{Coefficient, Problem, Size};

/// What a leading dimension can be, if it is to serve all the calls so far.
#[derive(Clone, Copy)]
struct SharedLd {
    is_dense: bool,
    /// The lowest and the highest of the calls that have several rows.
    values: Option<(u64, u64)>,
    longest_row: u64,
}

impl SharedLd {
    fn joined(self, other: Self) -> Self {
        Self {
            is_dense: self.is_dense && other.is_dense,
            values: self.values.into_iter().chain(other.values).reduce(joined),
            longest_row: self.longest_row.max(other.longest_row),
        }
    }

    fn field(self) -> Option<u64> {
        match self.values {
            _ if self.is_dense => None,
            Some((low, high)) if low == high && low >= self.longest_row => Some(low),
            _ => Some(Problem::DYNAMIC_LD),
        }
    }
}

fn joined(a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// A box in the space of M, N and K, and what its calls have in common.
#[derive(Clone, Copy)]
pub(super) struct Hull {
    sizes: [(u64, u64); 3],
    lds: [SharedLd; 3],
    coefficients: [Coefficient; 2],
    pub calls: f64,
    /// An estimate of all its calls' time, in multiply-adds.
    pub work: f64,
    /// The same for its longest call.
    longest_call: f64,
}

/// The fixed cost of a call, and the cost of each element of its operands, in multiply-adds.
const CALL_WORK: f64 = 1000.0;
const ELEMENT_WORK: f64 = 8.0;

fn work_of(sizes: [u64; 3]) -> f64 {
    let [m, n, k] = sizes.map(|size| size as f64);
    CALL_WORK + m * n * k + ELEMENT_WORK * (m * k + k * n + m * n)
}

impl Hull {
    /// Of the calls of one static problem.
    pub fn of(problem: &Problem, calls: u64) -> Self {
        let (sizes, calls) = (problem.largest_sizes(), calls as f64);
        let lds = problem.matrices().map(|operand| {
            let [_, rows, columns] = operand.shape(sizes.to_array());
            let ld = operand.ld.fixed(Some(columns)).unwrap_or(columns);
            let values = (rows > 1).then_some((ld, ld));
            SharedLd { is_dense: ld == columns, values, longest_row: columns }
        });
        let sizes = [sizes.m, sizes.n, sizes.k];
        let (longest_call, coefficients) = (work_of(sizes), problem.coefficients());
        let sizes = sizes.map(|size| (size, size));
        Self { sizes, lds, coefficients, calls, work: calls * longest_call, longest_call }
    }

    pub fn joined(self, other: Self) -> Self {
        let shared = |own, other| if own == other { own } else { Coefficient::Dynamic };
        Self {
            sizes: array::from_fn(|at| joined(self.sizes[at], other.sizes[at])),
            lds: array::from_fn(|at| self.lds[at].joined(other.lds[at])),
            coefficients: array::from_fn(|at| {
                shared(self.coefficients[at], other.coefficients[at])
            }),
            calls: self.calls + other.calls,
            work: self.work + other.work,
            longest_call: self.longest_call.max(other.longest_call),
        }
    }

    /// M, N, K and the leading dimensions of a single problem's hull.
    pub fn coordinates(&self) -> [u64; 6] {
        let [m, n, k] = self.sizes.map(|(_, size)| size);
        let [a, b, c] = self.lds.map(|it| it.values.map_or(0, |(_, ld)| ld));
        [m, n, k, a, b, c]
    }

    /// How general its kernel must be: 1 for each dynamic leading dimension, and for each range its
    /// doublings, but at least 1.
    pub fn generality(&self) -> f64 {
        let ranges = self.sizes.iter().filter(|(first, last)| first < last);
        let lds = self.lds.iter().filter(|it| it.field() == Some(Problem::DYNAMIC_LD));
        let doublings = ranges.map(|&(first, last)| (last as f64 / first as f64).log2().max(1.0));
        doublings.sum::<f64>() + lds.count() as f64
    }

    /// The work at its largest sizes, where it will be timed, over that of its longest real call.
    pub fn overreach(&self) -> f64 {
        work_of(self.sizes.map(|(_, last)| last)) / self.longest_call
    }

    /// The problem, with the type and transposition of this one.
    pub fn problem(&self, like: &Problem) -> Problem {
        let mut problem = like.clone();
        let size =
            |(min, max)| if min == max { Size::Static(max) } else { Size::Dynamic { min, max } };
        [problem.m, problem.n, problem.k] = self.sizes.map(size);
        [problem.lda, problem.ldb, problem.ldc] = self.lds.map(SharedLd::field);
        ([problem.alpha, problem.beta], problem.accumulate) = (self.coefficients, false);
        problem
    }
}
