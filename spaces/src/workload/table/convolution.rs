//! The cells that describe a [`Convolution`], and the cells that a row may have of the other
//! operation: only those that restate what holds anyway.

use tilewright_kernels::{Convolution, Problem};

use super::{Cause, Cell, Column, Item};
use crate::workload::conventions::same_pad;

/// Without the fields that have no default.
pub(super) fn blank() -> Convolution {
    Convolution::new([0; 3], 0, 0)
}

/// Sets the field, if the column is one of a convolution. The cell is not empty.
pub(super) fn read(column: Column, cell: Cell, conv: &mut Convolution) -> Result<(), Cause> {
    match column {
        Column::Channels => conv.channels = cell.count()?,
        Column::Height => conv.height = cell.count()?,
        Column::Width => conv.width = cell.count()?,
        Column::Filters => conv.filters = cell.count()?,
        Column::Pad if cell.text.eq_ignore_ascii_case("valid") => conv.pad = [0; 4],
        // The columns that this depends on have been read before it.
        Column::Pad if cell.text.eq_ignore_ascii_case("same") => conv.pad = same_pad(conv),
        Column::Kernel | Column::Stride | Column::Dilation | Column::Pad => {
            *conv = with_window(column, cell, *conv)?
        }
        Column::Groups => conv.groups = cell.count()?,
        Column::Winograd => conv.winograd = cell.flag()?,
        Column::Layout => conv.layout = cell.image_layout()?,
        _ => {}
    }
    Ok(())
}

/// Such a cell is a list, or one number in a spreadsheet's spelling. `3,0` can be either.
fn with_window(column: Column, cell: Cell, conv: Convolution) -> Result<Convolution, Cause> {
    let with = |text: &str| {
        let mut changed = conv;
        changed.set(column.into(), text).map(|()| changed)
    };
    let Some(number) = cell.lone_count() else { return Ok(with(cell.text)?) };
    let single = with(&number.to_string())?;
    // Only a pad may be 0.
    let is_possible = |list: &Convolution| {
        let pair = match column {
            Column::Kernel => list.kernel,
            Column::Stride => list.stride,
            _ => list.dilation,
        };
        !pair.contains(&0)
    };
    match with(cell.text) {
        Ok(list) if list != single && is_possible(&list) => {
            Err(Cause::AmbiguousPair(cell.text.to_owned()))
        }
        _ => Ok(single),
    }
}

/// Whether a cell of a convolution's column says nothing in a product's row.
pub(super) fn is_neutral(column: Column, cell: Cell) -> bool {
    let mut conv = blank();
    read(column, cell, &mut conv).is_ok() && (column == Column::Winograd || conv == blank())
}

/// Whether a cell of a product's column is true of this convolution.
pub(super) fn is_restated(column: Column, cell: Cell, problem: &Problem) -> bool {
    // A convolution's layouts make transposed matrices, but its user has transposed nothing.
    if matches!(column, Column::TransA | Column::TransB) && matches!(cell.flag(), Ok(false)) {
        return true;
    }
    let mut changed = Item::unnamed(problem.clone());
    column.read(cell, &mut changed).is_ok() && changed.problem == *problem
}
