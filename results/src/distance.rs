//! How unlike two tuning tasks are. It picks both nearest answers and the seeds of a search.

use tilewright_kernels::Problem;

use crate::Key;

/// A difference in a flag counts like this many doublings of a size.
const FLAG: f64 = 3.0;

/// Any other difference, as in the batch or the epilogue, counts like this many.
const DETAIL: f64 = 0.25;

impl Key {
    /// How unlike the keys are, in doublings of a size. Types and instruction sets do not count:
    /// configs do not carry over between those.
    pub fn distance(&self, other: &Self) -> f64 {
        let calls = |key: &Self| (key.threads, key.cache);
        let conditions = [self.machine != other.machine, calls(self) != calls(other)];
        between(&self.problem, &other.problem, conditions)
    }
}

/// `conditions` says whether the machines differ, and whether the threads or cache modes do.
pub(crate) fn between(a: &Problem, b: &Problem, conditions: [bool; 2]) -> f64 {
    // How a constant B is stored is of no account once it is packed.
    let flags = |p: &Problem| [p.trans_a, p.trans_b && !p.const_b, p.const_b];
    let flags = flags(a).into_iter().zip(flags(b)).map(|(a, b)| a != b);
    let differences = flags.chain(conditions).filter(|&differs| differs).count();
    let details = |p: &Problem| (p.batch, p.lda, p.ldb, p.ldc, p.b_scale, p.accumulate);
    let is_alike = details(a) == details(b) && a.epilogue == b.epilogue;
    let doublings: f64 = ratios(a, b).into_iter().map(f64::log2).sum();
    doublings + FLAG * differences as f64 + if is_alike { 0.0 } else { DETAIL }
}

/// For M, N and K, the larger size over the smaller.
pub(crate) fn ratios(a: &Problem, b: &Problem) -> [f64; 3] {
    [(a.m, b.m), (a.n, b.n), (a.k, b.k)].map(|(a, b)| {
        let [a, b] = [a, b].map(|size| size.largest() as f64);
        a.max(b) / a.min(b)
    })
}
