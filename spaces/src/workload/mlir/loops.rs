//! Finds M, N, K and the batch among the loops of a contraction.
//!
//! A loop's role follows from the operands that it indexes, as in linalg's `inferContractionDims`.
//! Loops of one role are merged as far as their strides allow.

use super::{named_products::Maps, shaped::Shaped};
use crate::workload::{
    findings::Skip,
    strided::{Extent, Loop, Nest, RANK_LIMIT, Tensor},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Batch,
    M,
    N,
    K,
}

pub(super) struct Contraction {
    maps: Maps,
    /// Of each loop.
    counts: [Extent; RANK_LIMIT],
    tensors: [Tensor; 3],
    /// Loop 0 is a batch, even if an input lacks it.
    pub has_named_batch: bool,
}

/// The number of steps of each loop, or `None` if the operands disagree.
pub(super) fn counts(maps: &Maps, types: &[Shaped; 3]) -> Option<[Extent; RANK_LIMIT]> {
    let mut counts = [None; RANK_LIMIT];
    for (map, shaped) in maps.iter().zip(types) {
        for (at, size) in map.iter().zip(&shaped.sizes).filter_map(|(&at, &size)| at.zip(size)) {
            (*counts[at].get_or_insert(size) == size).then_some(())?;
        }
    }
    Some(std::array::from_fn(|at| Extent::known_or(counts[at], at)))
}

impl Contraction {
    /// `None` if an operand has no strides. Each map has a result for each dimension of its type.
    pub fn new(maps: Maps, counts: [Extent; RANK_LIMIT], types: &[Shaped; 3]) -> Option<Self> {
        let tensor = |operand: usize| {
            let size = |(dim, at): (usize, &Option<usize>)| {
                at.map_or(types[operand].sizes[dim].unwrap_or(1).into(), |at| counts[at])
            };
            let sizes = Vec::from_iter(maps[operand].iter().enumerate().map(size));
            types[operand].tensor(&sizes, (1 + operand) * RANK_LIMIT)
        };
        let tensors = [tensor(0)?, tensor(1)?, tensor(2)?];
        Some(Self { maps, counts, tensors, has_named_batch: false })
    }

    /// Takes the operand's last dimension to be contiguous.
    pub fn assume_unit_stride(&mut self, operand: usize) {
        self.tensors[operand].strides.iter_mut().rev().take(1).for_each(|it| *it = Extent::ONE);
    }

    /// The input is the same for each index of its first dimension, so a batch there can share it.
    pub fn share(&mut self, input: usize) {
        if let Some(&Some(first)) = self.maps[input].first()
            && self.role(first) == Some(Role::Batch)
        {
            self.tensors[input].strides[0] = Extent::ZERO;
        }
    }

    /// The nest, and the number of steps of the reductions that its K could not take in.
    pub fn nest(&self) -> Result<(Nest, Extent), Skip> {
        if self.maps.iter().flatten().flatten().any(|&at| self.role(at).is_none()) {
            return Err(Skip::new("a product with a loop that indexes only one operand"));
        }
        let (mut outer, mut reductions) = (self.loops(Role::Batch), Vec::new());
        let [m, n] = [Role::M, Role::N].map(|role| self.merged(role, &mut outer));
        let k = self.merged(Role::K, &mut reductions);
        outer.sort_by_key(|it| it.dims.first().copied());
        let leans_transposed =
            [self.precedes(0, Role::K, Role::M), self.precedes(1, Role::N, Role::K)];
        let nest = Nest { sizes: self.tensors[2].sizes.clone(), outer, m, n, k, leans_transposed };
        Ok((nest, reductions.iter().fold(Extent::ONE, |all, it| all * it.count)))
    }

    /// The product of the same sizes whose matrices are dense, with B transposed.
    pub fn untiled(&self) -> Nest {
        let count = |role| self.loops(role).iter().fold(Extent::ONE, |all, it| all * it.count);
        let [batch, m, n, k] = [Role::Batch, Role::M, Role::N, Role::K].map(count);
        let [a, c] = [k, n].map(|columns| Tensor::row_major(&[batch, m, columns]));
        Nest::of_tensors([&a, &Tensor::dense(&[batch, k, n], &[0, 2, 1]), &c])
    }

    fn role(&self, at: usize) -> Option<Role> {
        match self.maps.each_ref().map(|map| map.contains(&Some(at))) {
            [true, true, true] => Some(Role::Batch),
            [_, _, true] if at == 0 && self.has_named_batch => Some(Role::Batch),
            [true, false, true] => Some(Role::M),
            [false, true, true] => Some(Role::N),
            [true, true, false] => Some(Role::K),
            _ => None,
        }
    }

    /// Those of a role, outermost first: as C has them, or else A.
    fn loops(&self, role: Role) -> Vec<Loop> {
        let dim = |operand: usize, at| self.maps[operand].iter().position(|&it| it == Some(at));
        let stride = |operand, at| {
            dim(operand, at).map_or(Extent::ZERO, |dim| self.tensors[operand].strides[dim])
        };
        let new = |&at: &usize| Loop {
            count: self.counts[at],
            strides: [0, 1, 2].map(|operand| stride(operand, at)),
            dims: Vec::from_iter(dim(2, at)),
        };
        let all = self.maps[if role == Role::K { 0 } else { 2 }].iter().flatten();
        all.filter(|&&at| self.role(at) == Some(role)).map(new).collect()
    }

    /// The innermost loop of a role, with those that continue it. The others go to `rest`.
    fn merged(&self, role: Role, rest: &mut Vec<Loop>) -> Loop {
        let all = self.loops(role);
        let mut extended = Vec::from_iter(all.iter().filter(|it| it.count != Extent::ONE).cloned());
        let mut innermost = extended.pop().or(all.last().cloned()).unwrap_or(Loop::SINGLE);
        innermost.absorb(&mut extended);
        rest.append(&mut extended);
        innermost
    }

    /// Whether an operand has loops of both roles, in this order.
    fn precedes(&self, operand: usize, first: Role, second: Role) -> bool {
        let place = |role| {
            self.maps[operand].iter().flatten().rev().position(|&at| self.role(at) == Some(role))
        };
        place(first).zip(place(second)).is_some_and(|(first, second)| first > second)
    }
}
