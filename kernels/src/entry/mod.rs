//! A kernel's functions and their C signatures, which depend on the problem alone.

mod passed;

pub use self::passed::{Array, Passed};
use crate::{ElementType, Problem, Scale, Spread, StepOperand};

/// The names of [`Problem::dimensions`].
const SIZE_NAMES: [&str; 4] = ["batch", "m", "n", "k"];

/// One function of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Entry {
    /// The size of the scratch that a call needs.
    ScratchBytes,
    /// The whole product.
    Run,
    /// The number of parts.
    Parts,
    /// One part of the product.
    Part,
    /// The size of a packed constant B.
    PackedBBytes,
    /// Packs a constant B.
    PackB,
    /// Identifies what [`Self::PackB`] writes.
    PackedBId,
}

/// What a parameter stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    A,
    B,
    Packed,
    C,
    Scratch,
    Part,
    Scales,
    /// The epilogue's operand with this index.
    Operand(usize),
    /// The one of [`Problem::dimensions`] with this index.
    Size(usize),
}

impl Role {
    pub const BATCH: Self = Self::Size(0);
    pub const N: Self = Self::Size(2);
    pub const K: Self = Self::Size(3);
}

/// A parameter of an [`Entry`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// A C identifier, distinct within the entry.
    pub name: String,
    /// Its type in C.
    pub c_type: String,
    /// What a caller passes.
    pub description: String,
    /// The same, for programs.
    pub passed: Passed,
}

impl Entry {
    /// The functions that every kernel for this problem has.
    pub fn of(problem: &Problem) -> Vec<Self> {
        let mut entries = vec![Self::ScratchBytes, Self::Run, Self::Parts, Self::Part];
        if problem.const_b {
            entries.extend([Self::PackedBBytes, Self::PackB, Self::PackedBId]);
        }
        entries
    }

    /// What its symbol adds to the kernel's name.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::ScratchBytes => "_scratch_bytes",
            Self::Run => "",
            Self::Parts => "_parts",
            Self::Part => "_part",
            Self::PackedBBytes => "_packed_b_bytes",
            Self::PackB => "_pack_b",
            Self::PackedBId => "_packed_b_id",
        }
    }

    /// The type of its result in C.
    #[doc(hidden)]
    pub fn c_return_type(self) -> &'static str {
        match self {
            Self::ScratchBytes | Self::Parts | Self::PackedBBytes => "size_t",
            Self::Run | Self::Part | Self::PackB => "void",
            Self::PackedBId => "uint64_t",
        }
    }

    /// Its parameters, in order.
    #[doc(hidden)]
    pub fn parameters(self, problem: &Problem) -> Vec<Parameter> {
        self.roles(problem).into_iter().map(|role| self.parameter(problem, role)).collect()
    }

    pub(crate) fn roles(self, problem: &Problem) -> Vec<Role> {
        let mut roles = Vec::new();
        if let Self::Run | Self::Part = self {
            roles.extend([Role::A, if problem.const_b { Role::Packed } else { Role::B }]);
            roles.extend([Role::C, Role::Scratch]);
            roles.extend((self == Self::Part).then_some(Role::Part));
            roles.extend((problem.b_scale == Scale::Runtime).then_some(Role::Scales));
            roles.extend((0..problem.step_operands().count()).map(Role::Operand));
        } else if self == Self::PackB {
            roles.extend([Role::B, Role::Packed]);
            roles.extend((problem.b_scale == Scale::Const).then_some(Role::Scales));
        }
        let takes = |&index: &usize| match self {
            Self::PackedBId => false,
            Self::PackB | Self::PackedBBytes if SIZE_NAMES[index] == "m" => false,
            _ => problem.dimensions()[index].is_dynamic(),
        };
        roles.extend((0..SIZE_NAMES.len()).filter(takes).map(Role::Size));
        roles
    }

    pub(crate) fn parameter(self, problem: &Problem, role: Role) -> Parameter {
        let input = |element: ElementType| format!("const {} *", element.c_name());
        let (name, c_type, description) = match role {
            Role::A => ("a".into(), input(problem.dtype), matrix(problem, 0)),
            Role::B => ("b".into(), input(problem.b_dtype), matrix(problem, 1)),
            Role::C => {
                ("c".into(), format!("{} *", problem.c_dtype().c_name()), matrix(problem, 2))
            }
            Role::Packed if self == Self::PackB => {
                ("packed".into(), "void *".into(), "receives the packed B; 64-byte aligned".into())
            }
            Role::Packed => {
                ("b".into(), "const void *".into(), "the packed B; 64-byte aligned".into())
            }
            Role::Scratch => {
                ("scratch".into(), "void *".into(), "one for each thread; 64-byte aligned".into())
            }
            Role::Part => ("part".into(), "size_t".into(), "below the number of parts".into()),
            Role::Scales => {
                ("b_scale".into(), input(ElementType::F32), "one for each column of B".into())
            }
            Role::Operand(index) => {
                let operand = problem.step_operands().nth(index).expect("roles count the operands");
                (
                    operand_name(problem, operand, index),
                    input(operand.element),
                    spread(operand).into(),
                )
            }
            Role::Size(index) => {
                let range = problem.dimensions()[index];
                (SIZE_NAMES[index].into(), "size_t".into(), format!("any size; tuned for {range}"))
            }
        };
        Parameter { name, c_type, description, passed: Passed::of(problem, role) }
    }
}

fn matrix(problem: &Problem, index: usize) -> String {
    let storage = problem.storage()[index];
    let shape = [
        if problem.trans_a { "[k,m]" } else { "[m,k]" },
        if problem.trans_b { "[n,k]" } else { "[k,n]" },
        "[m,n]",
    ];
    let mut text = format!("{} {}, row-major", shape[index], storage.element);
    text.extend(storage.ld.map(|ld| format!(", rows {ld} elements apart")));
    match storage.stride {
        _ if problem.batch.fixed() == Some(1) => {}
        Some(0) => text += ", shared by the batch",
        Some(stride) => text += &format!(", batch members {stride} elements apart"),
        None => text += ", one batch member after another",
    }
    text
}

fn operand_name(problem: &Problem, operand: StepOperand, index: usize) -> String {
    let is_namesake =
        |other: &StepOperand| (other.step, other.spread) == (operand.step, operand.spread);
    let name = if operand.spread == Spread::Single {
        "zero_point".into()
    } else {
        operand.step.to_string()
    };
    match problem.step_operands().take(index).filter(is_namesake).count() {
        0 => name,
        earlier => format!("{name}_{}", earlier + 1),
    }
}

fn spread(operand: StepOperand) -> &'static str {
    match operand.spread {
        Spread::Single => "one value",
        Spread::Columns => "one for each column of C",
        Spread::Rows => "one for each row of C",
        Spread::Matrix => "a dense [m,n] for each batch member",
        Spread::TransposedMatrix => "a dense [n,m] for each batch member",
    }
}
