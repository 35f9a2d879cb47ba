//! The operands of a named convolution, with a letter for each of their dimensions.

use tilewright_kernels::Size;

use super::{shaped::Shaped, statement::Statement};
use crate::workload::{Cause, strided::Extent};

pub(super) struct Operand<'a> {
    pub value: &'a str,
    dims: &'static str,
    pub shaped: Shaped<'a>,
}

impl<'a> Operand<'a> {
    /// The two inputs and the result, which have these dimensions.
    pub fn all(statement: &'a Statement, dims: [&'static str; 3]) -> Result<[Self; 3], Cause> {
        let operands =
            ["ins", "outs"].into_iter().filter_map(|list| statement.operands(list)).flatten();
        let operand = |((value, ty), dims): (_, &'static str)| {
            let shaped = Shaped::parse(ty).filter(|it| it.sizes.len() == dims.len())?;
            Some(Self { value, dims, shaped })
        };
        let operands = operands.zip(dims).map(operand).collect::<Option<Vec<_>>>();
        operands
            .and_then(|operands| operands.try_into().ok())
            .ok_or_else(|| statement.lacks_operands())
    }

    /// `None` if it lacks that dimension.
    pub fn size(&self, dim: char) -> Option<Size> {
        Some(self.shaped.sizes[self.dims.find(dim)?].map_or(Size::UNKNOWN, Size::Static))
    }

    /// Whether it is row-major and has no gaps.
    pub fn is_dense(&self) -> bool {
        let sizes = self.shaped.sizes.iter().zip(0..).map(|(&size, at)| Extent::known_or(size, at));
        let tensor = self.shaped.tensor(&Vec::from_iter(sizes), self.dims.len());
        tensor.is_some_and(|it| it.is_contiguous((0..self.dims.len()).rev()))
    }
}

/// The size of a dimension among all operands: static if any of them knows it, and `None` if two
/// disagree.
pub(super) fn size(operands: &[Operand], dim: char) -> Option<Size> {
    let mut sizes = operands.iter().filter_map(|it| it.size(dim));
    let first = sizes.next().unwrap_or(Size::Static(1));
    sizes.try_fold(first, |known, size| match (known.fixed(), size.fixed()) {
        (Some(known), Some(size)) if known != size => None,
        (Some(_), _) => Some(known),
        (None, _) => Some(size),
    })
}
