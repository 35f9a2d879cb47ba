//! The operands of a named operation of linalg, with a letter for each of their dimensions.

use tilewright_kernels::Size;

use super::statement::Statement;
use crate::workload::Cause;

pub(super) struct Operand<'a> {
    pub value: &'a str,
    pub dims: String,
    sizes: Vec<Size>,
    pub element: &'a str,
}

impl<'a> Operand<'a> {
    /// The two inputs and the result, which have these dimensions.
    pub fn all(statement: &'a Statement, dims: [String; 3]) -> Result<[Self; 3], Cause> {
        let operands =
            ["ins", "outs"].into_iter().filter_map(|list| statement.operands(list)).flatten();
        let operand = |((value, ty), dims)| Self::new(value, ty, dims);
        let operands = operands.zip(dims).map(operand).collect::<Option<Vec<_>>>();
        let needed = "two inputs and one result, with sizes of the right rank";
        operands
            .and_then(|operands| operands.try_into().ok())
            .ok_or_else(|| Cause::Operation(statement.operation().to_owned(), needed))
    }

    /// The type is like `tensor<?x64xf32>`.
    fn new(value: &'a str, ty: &'a str, dims: String) -> Option<Self> {
        let (_, inner) = ty.split_once('<')?;
        let mut fields = inner.splitn(dims.len() + 1, 'x');
        let size = |text: &str| match text.trim() {
            "?" => Some(Size::UNKNOWN),
            number => number.parse().ok().map(Size::Static),
        };
        let sizes = fields.by_ref().take(dims.len()).map(size).collect::<Option<_>>()?;
        let element = fields.next()?.split([',', '>']).next()?.trim();
        element.starts_with(char::is_alphabetic).then_some(Self { value, dims, sizes, element })
    }

    /// `None` if it lacks that dimension.
    pub fn size(&self, dim: char) -> Option<Size> {
        self.sizes.get(self.dims.find(dim)?).copied()
    }

    /// Its dimensions without the batch of a product.
    pub fn matrix(&self) -> &str {
        self.dims.strip_prefix('b').unwrap_or(&self.dims)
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
