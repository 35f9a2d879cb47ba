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

/// A CPU that passes these tests takes the candidate.
pub(crate) struct Rule<'a> {
    pub index: u32,
    pub isa: Isa,
    /// The two numbers of a signature.
    pub version: Option<[u16; 2]>,
    pub name: Option<&'a str>,
}

/// A place in the code that the linker points at the variable which holds the choice.
pub(crate) struct ChoiceRelocation {
    pub offset: usize,
    pub elf_type: RelocationType,
    pub addend: i64,
}
