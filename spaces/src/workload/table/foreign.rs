//! Columns that other tools' tables have, and ours do not. Each either says what one of our columns
//! would, or must restate what holds.

use tilewright_kernels::{Epilogue, Problem, Step};

use super::{Cause, Cell, Column};
use crate::workload::conventions::set_dtypes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Foreign {
    /// A type, a routine such as `dgemm`, or just a note.
    Kind,
    /// A type or a routine.
    Precision,
    /// Both at once, as in `NT`.
    Transposes,
    /// `row`, `column`, or just a note.
    Order,
    Bias,
    Activation,
    ResultType,
    /// rocBLAS and cuBLASLt have a result D apart from C.
    Ldd,
    StrideD,
}

impl Foreign {
    /// The column of ours that it stands in for. If the table has that, this one is not read.
    pub fn column(self) -> Option<Column> {
        match self {
            Self::Kind | Self::Precision => Some(Column::Dtype),
            Self::Transposes => Some(Column::TransA),
            Self::Order => Some(Column::Layout),
            Self::Bias | Self::Activation => Some(Column::Epilogue),
            Self::ResultType | Self::Ldd | Self::StrideD => None,
        }
    }

    /// Whether its titles are also those of notes.
    pub fn may_be_note(self) -> bool {
        matches!(self, Self::Kind | Self::Order)
    }

    /// Sets its fields, before our own columns are read. Says whether the cell was understood.
    pub fn read(self, cell: Cell, problem: &mut Problem) -> Result<bool, Cause> {
        let steps = &mut problem.epilogue.0;
        match self {
            // In a note, a letter is not BLAS's for a type.
            Self::Kind if cell.text.len() == 1 => return Ok(false),
            Self::Kind | Self::Precision if !cell.names_type() => return Ok(false),
            Self::Kind | Self::Precision => set_dtypes(problem, cell.element_type()?),
            Self::Transposes => {
                let Ok(transposes) = cell.transposes() else { return Ok(false) };
                [problem.trans_a, problem.trans_b] = transposes;
            }
            Self::Order => return Ok(cell.is_column_major().is_ok()),
            Self::Bias => match cell.flag() {
                Ok(true) if !steps.contains(&Step::Bias) => steps.insert(0, Step::Bias),
                flag => return Ok(flag.is_ok()),
            },
            Self::Activation if ["linear", "identity"].contains(&&*cell.text.to_lowercase()) => {}
            Self::Activation => {
                return Ok(cell.text.parse().map(|Epilogue(own)| steps.extend(own)).is_ok());
            }
            Self::ResultType => {}
            Self::Ldd => problem.ldc = cell.stride()?,
            Self::StrideD => problem.stride_c = cell.stride()?,
        }
        Ok(true)
    }

    /// The warning for a cell that was not understood.
    pub fn warning(self, title: &str, cell: Cell) -> String {
        let is_telling = cell.transposes().is_ok()
            || ["f", "c", "101", "102"].contains(&&*cell.text.to_lowercase());
        let column = if cell.transposes().is_ok() { Some(Column::TransA) } else { self.column() };
        match column.filter(|_| !self.may_be_note() || is_telling) {
            Some(column) => format!("{:?} in {}", cell.text, column.unread_under(title)),
            None => format!("ignored column {title:?}"),
        }
    }

    /// Checks it against the problem as the row states it.
    pub fn check(self, cell: Cell, problem: &Problem) -> Result<(), Cause> {
        let (holds, expected) = match self {
            Self::ResultType => (
                cell.element_type().ok() == Some(problem.c_dtype()),
                "the type that dtype and the epilogue give C",
            ),
            Self::Ldd => (cell.stride()? == problem.ldc, "the same as ldc"),
            Self::StrideD => (cell.stride()? == problem.stride_c, "the same as stride_c"),
            _ => return Ok(()),
        };
        if holds { Ok(()) } else { Err(cell.expected(expected)) }
    }
}
