//! Products of strided tensors of any rank, as oneDNN and MLIR state them.
//!
//! A reader describes one as a [`Nest`] of loops, each with a stride in A, B and C. The nest
//! becomes a problem that addresses exactly the same elements, or is skipped. Its [`Folding`] then
//! says where each dimension of the result went.

mod extent;
mod folding;
mod nest;
mod tensor;

pub(super) use self::{
    extent::Extent,
    folding::Folding,
    nest::{Loop, Nest},
    tensor::Tensor,
};

/// The most dimensions of a tensor, and the most loops of a nest. It is oneDNN's own limit.
pub(super) const RANK_LIMIT: usize = 12;
