//! What every back end takes and returns, beside the IR.

use object::elf::RelocationType;

use crate::Isa;

/// Position-independent code, followed by its constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Code {
    pub bytes: Vec<u8>,
    /// Where the instructions end.
    pub text_len: usize,
}

/// How a C header finds out whether the CPU has an instruction set.
pub struct FeatureCheck {
    /// The system header that this takes, if any.
    pub include: Option<&'static str>,
    /// Statements that come first.
    pub preparation: &'static [&'static str],
    /// Expressions that must all be 1.
    pub tests: Vec<String>,
}

/// One line of a fleet's choice: a CPU that has `isa`, and the version and name if they are given,
/// takes the target with this index.
pub(crate) struct Rule<'a> {
    pub index: u32,
    pub isa: Isa,
    /// The two numbers of a CPU's signature: family and model, or implementer and part.
    pub version: Option<[u16; 2]>,
    pub name: Option<&'a str>,
}

/// A place in the code that the linker must point at the variable which caches a fleet's choice.
pub(crate) struct ChoiceRelocation {
    pub offset: usize,
    pub elf_type: RelocationType,
    pub addend: i64,
}
