//! The sizes of a primitive, in each spelling that oneDNN and benchdnn have had.

use std::collections::HashMap;

use super::descriptor::{DEFAULT_BATCH, Descriptor, pairs};
use crate::workload::strided::{Extent, RANK_LIMIT};

pub(in crate::workload) enum Shape {
    /// The sizes of A, B and C. They agree, and have one rank.
    Matmul([Vec<Extent>; 3]),
    /// Those of the source, `[mb, ic, ...]`, and of the weights, `[oc, ic, ...]`.
    InnerProduct([Vec<Extent>; 2]),
    Convolution(Descriptor),
}

impl Shape {
    /// `[Bx]MxK:[Bx]KxN`, perhaps with C's sizes, or `[bB]mMnNkK` as in version 1. A size that is
    /// given at run time is `*`. The error is what was expected.
    pub fn matmul(text: &str) -> Result<Self, &'static str> {
        let given = match keyed_matmul(text) {
            Some(sizes) => sizes.into(),
            None => text.split(':').map(numbers).collect::<Option<Vec<_>>>().unwrap_or_default(),
        };
        let ([a, b] | [a, b, _]) = &given[..] else {
            return Err("[Bx]MxK:[Bx]KxN, or a convolution such as mb1ic3ih8oc4kh3");
        };
        let agrees = |[_, _, c]: &[Vec<Extent>; 3]| {
            given.get(2).is_none_or(|it| it.iter().copied().eq(c.iter().map(|size| size.fixed())))
        };
        unified(a, b)
            .filter(agrees)
            .map(Self::Matmul)
            .ok_or("sizes that agree in K and in the batch")
    }

    /// Like `mb8ic256ih6iw6oc1000`. A height alone stands for a square, and a depth for a cube.
    pub fn inner_product(text: &str) -> Option<Self> {
        let mut numbers = keyed(text)?;
        let mut take = |key: &str| numbers.remove(key);
        let (batch, filters) = (take("mb").unwrap_or(DEFAULT_BATCH.into()), take("oc")?);
        let (channels, depth) = (take("ic")?, take("id"));
        let height = take("ih").or(depth);
        let features = [Some(channels), depth, height, take("iw").or(height)].into_iter().flatten();
        let sizes = |first| [first].into_iter().chain(features.clone()).map(Extent::from).collect();
        numbers.is_empty().then(|| Self::InnerProduct([sizes(batch), sizes(filters)]))
    }

    pub fn convolution(text: &str) -> Option<Self> {
        Descriptor::parse(text).map(Self::Convolution)
    }

    /// Whether the text was meant as a matmul, even a wrong one.
    pub fn resembles_matmul(text: &str) -> bool {
        keyed_matmul(text).is_some() || text.split_once(':').and_then(|it| numbers(it.0)).is_some()
    }

    /// The same for a convolution. An inner product has no kernel, and a pooling no `oc`.
    pub fn resembles_convolution(text: &str) -> bool {
        let has =
            |keys: &[&str]| pairs(text).any(|(key, value)| keys.contains(&key) && value.is_some());
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        is_word && has(&["ic"]) && has(&["oc"]) && has(&["kd", "kh", "kw"])
    }

    /// The number of the result's dimensions that are a batch.
    pub(super) fn batch_rank(&self) -> usize {
        match self {
            Self::Matmul([.., c]) => c.len() - 2,
            Self::InnerProduct(_) => 0,
            Self::Convolution(_) => 1,
        }
    }

    /// The dimension of the result that has the columns, or the filters.
    pub(super) fn columns(&self) -> usize {
        if let Self::Matmul([.., c]) = self { c.len() - 1 } else { 1 }
    }
}

/// Sizes joined by `x`, two at least.
fn numbers(text: &str) -> Option<Vec<Option<u64>>> {
    let number = |text: &str| if text == "*" { Some(None) } else { text.parse().ok().map(Some) };
    let all = text.split(['x', 'X']).map(number).collect::<Option<Vec<_>>>();
    all.filter(|all| (2..=RANK_LIMIT).contains(&all.len()))
}

fn keyed(text: &str) -> Option<HashMap<&str, u64>> {
    pairs(text).map(|(key, value)| Some((key, value?.try_into().ok()?))).collect()
}

/// The log calls the batch `b`, and benchdnn `mb`.
fn keyed_matmul(text: &str) -> Option<[Vec<Option<u64>>; 2]> {
    let mut numbers = keyed(text)?;
    let mut take = |key: &str| numbers.remove(key);
    let (m, n, k) = (take("m")?, take("n")?, take("k")?);
    let batch = take("b").or(take("mb")).filter(|&batch| batch > 0);
    let sizes = |matrix: [u64; 2]| batch.into_iter().chain(matrix).map(Some).collect();
    numbers.is_empty().then(|| [sizes([m, k]), sizes([k, n])])
}

/// The sizes of A, B and C, if those of A and B are compatible. A dynamic one is a symbol.
fn unified(a: &[Option<u64>], b: &[Option<u64>]) -> Option<[Vec<Extent>; 3]> {
    let ((batch_a, &[m, k]), (batch_b, &[depth, n])) =
        (a.split_last_chunk()?, b.split_last_chunk()?);
    let mut sizes = [const { Vec::new() }; 3];
    for (dim, (&of_a, &of_b)) in batch_a.iter().zip(batch_b).enumerate() {
        let of_c = if of_a == Some(1) { of_b } else { of_a };
        (of_b == of_c || of_b == Some(1)).then_some(())?;
        let own = sizes.iter_mut().zip([of_a, of_b, of_c]);
        own.for_each(|(sizes, size)| sizes.push(Extent::known_or(size, dim)));
    }
    let agrees = k == depth && a.len() == b.len();
    let [m, n, k] = [0, 1, 2].map(|at| Extent::known_or([m, n, k][at], RANK_LIMIT + at));
    sizes.iter_mut().zip([[m, k], [k, n], [m, n]]).for_each(|(sizes, matrix)| sizes.extend(matrix));
    agrees.then_some(sizes)
}
