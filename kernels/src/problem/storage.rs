//! The rows, strides and limits of a stored operand.

use super::{ProblemError, Size};
use crate::ElementType;

/// The most bytes that one operand may span: 16 TiB.
const OPERAND_LIMIT: u128 = 1 << 44;

/// How one of A, B and C lies in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Storage {
    pub name: char,
    pub element: ElementType,
    pub rows: Size,
    pub columns: Size,
    pub ld: Option<u64>,
    pub stride: Option<u64>,
}

impl Storage {
    /// The elements from the first of one member to its last, at the largest sizes.
    pub(super) fn member_span(&self) -> u128 {
        let ld = self.ld.unwrap_or(self.columns.largest());
        u128::from(self.rows.largest() - 1) * u128::from(ld) + u128::from(self.columns.largest())
    }

    pub(super) fn check(&self, batch: Size) -> Result<(), ProblemError> {
        let row = self.columns.largest();
        let ld = self.ld.unwrap_or(row);
        if ld < row {
            return Err(ProblemError::ShortRows { operand: self.name, ld, row });
        }
        let member = u128::from(self.rows.largest()) * u128::from(ld);
        let step = self.stride.map_or(member, u128::from).max(member).min(OPERAND_LIMIT + 1);
        let members = if self.stride == Some(0) { 1 } else { batch.largest() };
        if step * u128::from(members) * u128::from(self.element.bytes()) > OPERAND_LIMIT {
            return Err(ProblemError::TooLarge(self.name));
        }
        Ok(())
    }

    /// `ld` and `stride`, each `None` where it says nothing new.
    pub(super) fn normalized(&self, batch: Size) -> (Option<u64>, Option<u64>) {
        let row = self.ld.or(self.columns.fixed());
        let member = row.zip(self.rows.fixed()).map(|(row, rows)| row * rows);
        (
            self.ld.filter(|&ld| Some(ld) != self.columns.fixed()),
            self.stride.filter(|&stride| Some(stride) != member && batch != Size::Static(1)),
        )
    }
}
