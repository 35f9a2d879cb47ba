//! A kernel's functions and their C signatures.
//!
//! A signature depends on the problem alone, never on the config or the target. So a caller's code
//! survives retuning, and a fleet's kernels can stand behind one symbol.

mod parameter;

pub use self::parameter::{ArgumentKind, Parameter};
use crate::{
    Coefficient, Problem,
    operand::{Dimension, Ld, Operand},
};

/// One function of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Entry {
    /// The size of the scratch that a call needs.
    ScratchBytes,
    /// The whole product or convolution.
    Run,
    /// The number of parts.
    Parts,
    /// One part of that.
    Part,
    /// The size of a packed constant B.
    PackedBBytes,
    /// Packs a constant B.
    PackB,
    /// Identifies what [`Self::PackB`] writes.
    PackedBId,
}

impl Entry {
    /// Every function that a kernel can have.
    #[doc(hidden)]
    pub const ALL: [Self; 7] = [
        Self::ScratchBytes,
        Self::Run,
        Self::Parts,
        Self::Part,
        Self::PackedBBytes,
        Self::PackB,
        Self::PackedBId,
    ];

    /// The functions that every kernel for this problem has.
    pub fn of(problem: &Problem) -> Vec<Self> {
        let is_for_constant_b =
            |entry: &Self| matches!(entry, Self::PackedBBytes | Self::PackB | Self::PackedBId);
        Self::ALL.into_iter().filter(|entry| problem.const_b || !is_for_constant_b(entry)).collect()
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

    /// What it does, as a header says it.
    #[doc(hidden)]
    pub fn purpose(self, problem: &Problem) -> String {
        let [b, c] = Self::nouns(problem);
        match self {
            Self::Run => format!("Computes {c}."),
            Self::ScratchBytes => "The bytes of scratch that one thread needs.".into(),
            Self::Parts => "The number of parts.".into(),
            Self::Part => {
                format!(
                    "Computes one part of {c}. Run each part once, on any threads, in any order."
                )
            }
            Self::PackedBBytes => format!("The bytes of packed {}.", b.trim_start_matches("the ")),
            Self::PackB => {
                format!(
                    "Packs {b}, once, for any number of calls. The result may be copied or mapped."
                )
            }
            Self::PackedBId => "A number that changes whenever the packed contents would.".into(),
        }
    }

    /// What the documentation of a problem's functions calls B and C.
    #[doc(hidden)]
    pub fn nouns(problem: &Problem) -> [&'static str; 2] {
        if problem.conv.is_some() { ["the weights", "the output"] } else { ["B", "C"] }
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
        let parameter = |kind| Parameter::new(problem, kind, self == Self::PackB);
        self.arguments(problem).into_iter().map(parameter).collect()
    }

    /// What a caller passes, in order: the fixed arguments, further operands, dynamic sizes, then
    /// the other dynamic numbers.
    pub(crate) fn arguments(self, problem: &Problem) -> Vec<ArgumentKind> {
        use ArgumentKind::{Operand, PackedB, Part, Scratch, Size};
        let [a, b, c] = problem.matrices().map(Operand);
        let b_in_call = if problem.const_b { PackedB } else { b };
        let mut arguments = match self {
            Self::Run => vec![a, b_in_call, c, Scratch],
            Self::Part => vec![a, b_in_call, c, Scratch, Part],
            Self::PackB => vec![b, PackedB],
            Self::ScratchBytes | Self::Parts | Self::PackedBBytes | Self::PackedBId => Vec::new(),
        };
        if let Self::Run | Self::Part | Self::PackB = self {
            let further = problem.further_operands();
            let taken = further.filter(|operand| operand.is_constant == (self == Self::PackB));
            arguments.extend(taken.map(Operand));
        }
        let is_taken =
            |&it: &Dimension| problem.dimensions()[it].is_dynamic() && self.depends_on(problem, it);
        arguments.extend(Dimension::ALL.into_iter().filter(is_taken).map(Size));
        arguments.extend(self.dynamic_numbers(problem));
        arguments
    }

    /// The dynamic leading dimensions of the matrices that it takes, then `alpha` and `beta`.
    fn dynamic_numbers(self, problem: &Problem) -> impl Iterator<Item = ArgumentKind> {
        let multiplies = matches!(self, Self::Run | Self::Part);
        let takes =
            move |it: &Operand| if it.is_constant { self == Self::PackB } else { multiplies };
        let matrices = problem.matrices().into_iter().filter(takes);
        let lds = matrices.filter(|it| it.ld == Ld::Dynamic).map(ArgumentKind::Ld);
        let named = [(problem.alpha, ArgumentKind::Alpha), (problem.beta, ArgumentKind::Beta)];
        let dynamic =
            named.into_iter().filter(move |it| multiplies && it.0 == Coefficient::Dynamic);
        lds.chain(dynamic.map(|(_, kind)| kind))
    }

    fn depends_on(self, problem: &Problem, dimension: Dimension) -> bool {
        match self {
            Self::PackedBId => false,
            // Only a convolution's batch can be dynamic, and its images always share the weights.
            Self::PackB | Self::PackedBBytes => dimension != Dimension::M && problem.conv.is_none(),
            Self::ScratchBytes | Self::Run | Self::Parts | Self::Part => true,
        }
    }
}
