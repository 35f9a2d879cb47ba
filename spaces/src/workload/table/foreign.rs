//! Columns that other tools' tables have, and ours do not. Each either says what one of our columns
//! would, or must restate what holds.

use tilewright_kernels::{Epilogue, Problem, Step};

use super::{Cause, Cell, Column};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Foreign {
    /// A type, a routine such as `dgemm`, or just a note.
    Kind,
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
        let understood = match self {
            Self::Kind | Self::Precision if !cell.names_type() => None,
            Self::Kind | Self::Precision => {
                Column::set_dtype(problem, cell.element_type()?);
                Some(())
            }
            Self::Transposes => {
                cell.transposes().ok().map(|it| [problem.trans_a, problem.trans_b] = it)
            }
            Self::Order => cell.is_column_major().ok().map(drop),
            Self::Bias => cell.flag().ok().map(|has_bias| {
                if has_bias && !steps.contains(&Step::Bias) {
                    steps.insert(0, Step::Bias);
                }
            }),
            Self::Activation if !["linear", "identity"].contains(&&*cell.text.to_lowercase()) => {
                cell.text.parse().ok().map(|Epilogue(own)| steps.extend(own))
            }
            _ => Some(()),
        };
        Ok(understood.is_some())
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
