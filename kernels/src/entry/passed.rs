//! What each parameter of a kernel carries, for bindings that check their arguments.

use crate::{ElementType, Problem, Spread, entry::Role};

const BATCH: Option<usize> = Some(0);
const M: Option<usize> = Some(1);
const N: Option<usize> = Some(2);
const K: Option<usize> = Some(3);

/// What a caller passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// A pointer to elements that are only read.
    Input(Array),
    /// A pointer to C.
    Output(Array),
    /// A pointer to the packed B.
    Packed,
    /// A pointer to scratch.
    Scratch,
    /// The number of a part.
    Part,
    /// A dynamic size.
    Size,
}

/// A batch of row-major matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// The type of its elements.
    pub element: ElementType,
    /// Members, rows and columns, each an index into [`Problem::dimensions`] or `None` for 1.
    pub shape: [Option<usize>; 3],
    /// Elements from one row to the next; `None` if dense.
    pub ld: Option<u64>,
    /// Elements from one member to the next; `None` for all its rows.
    pub stride: Option<u64>,
}

impl Passed {
    pub(crate) fn of(problem: &Problem, role: Role) -> Self {
        let dense = |element, shape| Self::Input(Array { element, shape, ld: None, stride: None });
        match role {
            Role::A => Self::Input(matrix(problem, 0, [M, K], problem.trans_a)),
            Role::B => Self::Input(matrix(problem, 1, [K, N], problem.trans_b)),
            Role::C => Self::Output(matrix(problem, 2, [M, N], false)),
            Role::Packed => Self::Packed,
            Role::Scratch => Self::Scratch,
            Role::Part => Self::Part,
            Role::Size(_) => Self::Size,
            Role::Scales => dense(ElementType::F32, [None, None, N]),
            Role::Operand(index) => {
                let operand = problem.step_operands().nth(index).expect("roles count the operands");
                let shape = match operand.spread {
                    Spread::Single => [None; 3],
                    Spread::Columns => [None, None, N],
                    Spread::Rows => [None, None, M],
                    Spread::Matrix => [BATCH, M, N],
                    Spread::TransposedMatrix => [BATCH, N, M],
                };
                dense(operand.element, shape)
            }
        }
    }
}

fn matrix(problem: &Problem, index: usize, sides: [Option<usize>; 2], is_turned: bool) -> Array {
    let storage = problem.storage()[index];
    let [rows, columns] = if is_turned { [sides[1], sides[0]] } else { sides };
    let is_shared = storage.stride == Some(0) && index < 2;
    let (members, stride) = if is_shared { (None, None) } else { (BATCH, storage.stride) };
    Array { element: storage.element, shape: [members, rows, columns], ld: storage.ld, stride }
}
