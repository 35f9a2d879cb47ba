//! Affine maps: those that index the operands of an operation, and those that lay out a memref.

use super::lexer;
use crate::workload::strided::RANK_LIMIT;

pub(super) struct AffineMap<'a> {
    pub dims: Vec<&'a str>,
    pub results: Vec<&'a str>,
}

impl<'a> AffineMap<'a> {
    /// Each `affine_map<(d0, d1)[s0] -> (...)>` in the text. `None` if one has too many dimensions.
    pub fn all(text: &'a str) -> Option<Vec<Self>> {
        let parse = |map: &'a str| {
            let (dims, results) = map.split_once("->")?;
            let members = |text: &'a str| Some(lexer::list(text.trim_start().strip_prefix('(')?));
            let (dims, results) = (members(dims)?, members(results)?);
            (dims.len().max(results.len()) <= RANK_LIMIT).then_some(Self { dims, results })
        };
        text.split("affine_map<").skip(1).map(parse).collect()
    }

    /// The [projection](Self::projection) of each map in the text, if there are `N` and all have
    /// one.
    pub fn projections<const N: usize>(text: &'a str) -> Option<[Vec<Option<usize>>; N]> {
        Self::all(text)?.iter().map(Self::projection).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The position of a dimension, by its name.
    pub fn dim(&self, name: &str) -> Option<usize> {
        self.dims.iter().position(|&known| known == name.trim())
    }

    /// The dimension of each result, or `None` for the constant 0, which indexes a size of 1. The
    /// whole is `None` for any other expression, or if a dimension comes twice.
    pub fn projection(&self) -> Option<Vec<Option<usize>>> {
        let mut dims = Vec::new();
        for &result in &self.results {
            let dim = if result == "0" { None } else { Some(self.dim(result)?) };
            dims.push((dim.is_none() || !dims.contains(&dim)).then_some(dim)?);
        }
        Some(dims)
    }

    /// The factor of each dimension in a sum such as `d0 * 512 + s0 + d1`. A symbol is `None`.
    pub fn factors(&self) -> Option<Vec<Option<u64>>> {
        let [sum] = self.results[..] else { return None };
        if sum.contains(['-', '(']) || sum.contains("mod") || sum.contains("div") {
            return None;
        }
        let mut factors = vec![Some(0); self.dims.len()];
        for term in sum.split('+') {
            let (left, right) = term.split_once('*').unwrap_or((term, "1"));
            let with_dim = |(dim, factor)| Some((self.dim(dim)?, factor));
            if let Some((dim, factor)) = with_dim((left, right)).or(with_dim((right, left))) {
                factors[dim] = factor.trim().parse().ok();
            }
        }
        Some(factors)
    }
}
