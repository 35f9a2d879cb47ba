//! Stored keys as the generator reads them, and the distance between two matrix products.
//!
//! The distance is in doublings of a size. It picks the nearest winner for a problem that was never
//! tuned, and the configs that warm-start a search.

use tilewright_kernels::{Isa, Problem, ProblemError};

use crate::{
    Machine,
    record::{CacheMode, Conditions, Key},
};

/// The distance that each difference in a transpose, in `const_b`, in the kind of convolution or in
/// the conditions adds.
const FLAG_DISTANCE: f64 = 3.0;

/// The distance that all other differences add together, such as in the batch or the epilogue.
const DETAIL_DISTANCE: f64 = 0.25;

/// The [`Key`] of a matrix product.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProductKey {
    /// What is computed.
    pub problem: Problem,
    /// The machine that measures it.
    pub machine: Machine,
    /// With which instructions.
    pub isa: Isa,
    /// On how many threads.
    pub threads: u32,
    /// With the operands in the caches or not.
    pub cache: CacheMode,
}

impl ProductKey {
    /// `None` if the key is another provider's, or has a word that only a later release knows.
    pub fn read(key: &Key) -> Option<Self> {
        let (isa, threads, cache) = read_conditions(key.conditions.as_ref()?)?;
        let (problem, machine) = (key.problem.parse().ok()?, key.machine.clone());
        Some(Self { problem, machine, isa, threads, cache })
    }

    /// The key as it is stored.
    pub fn stored(&self) -> Key {
        let (isa, cache) = (self.isa.to_string(), self.cache.to_string());
        Key {
            problem: self.problem.to_string(),
            machine: self.machine.clone(),
            conditions: Some(Conditions { isa, threads: self.threads, cache }),
        }
    }

    /// How unlike the keys are, in doublings of a size. Types and instruction sets do not count:
    /// configs do not carry over between those.
    pub fn distance(&self, other: &Self) -> f64 {
        let calls = |key: &Self| (key.threads, key.cache);
        let conditions = [self.machine != other.machine, calls(self) != calls(other)];
        distance(&self.problem, &other.problem, conditions)
    }
}

pub(crate) fn read_conditions(conditions: &Conditions) -> Option<(Isa, u32, CacheMode)> {
    Some((conditions.isa.parse().ok()?, conditions.threads, conditions.cache.parse().ok()?))
}

/// The stored form of a problem's text, which someone may have edited. Text with an unknown word
/// may come from a later release, and stays as it is. Only a malformed shape before known words is
/// an error.
pub(crate) fn normalized_text(text: &str) -> Result<String, ProblemError> {
    let shape = text.split_whitespace().next().unwrap_or_default();
    let is_rest_known = text.replacen(shape, "1x1x1", 1).parse::<Problem>().is_ok();
    if is_rest_known && shape.starts_with(|c: char| c.is_ascii_digit()) {
        shape.parse::<Problem>()?;
    }
    Ok(text.parse::<Problem>().map_or_else(|_| text.to_owned(), |problem| problem.to_string()))
}

/// Sorts products by their sizes, and all other problems after them.
pub(crate) fn size_order(text: &str) -> impl Ord + use<> {
    text.parse::<Problem>().map(|problem| problem.dimensions()).map_err(drop)
}

/// `conditions` says whether the machines differ, and whether the threads or cache modes do.
pub(crate) fn distance(a: &Problem, b: &Problem, conditions: [bool; 2]) -> f64 {
    // Whether a constant B is transposed no longer matters once it is packed.
    let flags = |p: &Problem| [p.trans_a, p.trans_b && !p.const_b, p.const_b];
    let flags = flags(a).into_iter().zip(flags(b)).map(|(a, b)| a != b);
    // Either rules out Winograd's algorithm, and a dilation also spreads the loads.
    let windows = |p: &Problem| p.conv.map_or(([1; 2], true), |it| (it.dilation, it.winograd));
    let flags = flags.chain([a.loop_structure() != b.loop_structure(), windows(a) != windows(b)]);
    let differences = flags.chain(conditions).filter(|&differs| differs).count();
    let details = |p: &Problem| (p.batch, p.lda, p.ldb, p.ldc, p.b_scale, p.coefficients());
    let groups = |p: &Problem| (p.b_group, p.b_zero, p.scale_dtype);
    let is_alike = details(a) == details(b)
        && groups(a) == groups(b)
        && (&a.epilogue, a.conv) == (&b.epilogue, b.conv);
    let doublings: f64 = ratios(a, b).into_iter().map(f64::log2).sum();
    doublings + FLAG_DISTANCE * differences as f64 + if is_alike { 0.0 } else { DETAIL_DISTANCE }
}

/// For M, N and K, the larger size over the smaller.
pub(crate) fn ratios(a: &Problem, b: &Problem) -> [f64; 3] {
    [(a.m, b.m), (a.n, b.n), (a.k, b.k)].map(|(a, b)| {
        let [a, b] = [a, b].map(|size| size.largest() as f64);
        a.max(b) / a.min(b)
    })
}
