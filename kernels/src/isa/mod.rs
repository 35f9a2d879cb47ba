//! The back ends, which turn IR into machine code, and the dispatch to them.
//!
//! An architecture is one folder. It states its [`Capabilities`] and its integer [`MacShape`], and
//! selects instructions for each operation of the IR. It knows nothing of matrices. Its code is
//! position-independent, has no relocations, and calls nothing.

mod aarch64;
mod interface;
mod x86;

pub use self::interface::FeatureCheck;
pub(crate) use self::interface::{ChoiceRelocation, Code, Rule};
use crate::{
    Architecture::{self, Aarch64, X86_64},
    ElementType, Isa,
    ir::{Capabilities, Function, MacShape, VerifyError, verify},
    regalloc::OutOfVectors,
};

/// Why a function has no machine code. Both are bugs: a valid plan lowers to neither.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EncodeError {
    #[error("the generator made invalid IR: {0}")]
    Invalid(#[from] VerifyError),
    #[error(transparent)]
    OutOfVectors(#[from] OutOfVectors),
}

impl Isa {
    pub(crate) fn capabilities(self) -> Capabilities {
        match self.architecture() {
            X86_64 => x86::capabilities(self),
            Aarch64 => aarch64::CAPABILITIES,
        }
    }

    /// The shape that multiplies four bytes in each lane. Its first factor may have to be unsigned.
    pub(crate) fn byte_mac(self) -> MacShape {
        match self.architecture() {
            X86_64 => x86::byte_mac(self),
            Aarch64 => aarch64::byte_mac(self),
        }
    }

    /// The multiply-accumulate shape that is exact for an A of this type, as it is.
    pub(crate) fn mac(self, dtype: ElementType) -> MacShape {
        match self.architecture() {
            _ if dtype.is_float() => MacShape::float(dtype),
            X86_64 => x86::integer_mac(self, dtype),
            Aarch64 => aarch64::integer_mac(self, dtype),
        }
    }

    /// Allocates registers and emits a function. Tests and debug builds verify it first.
    pub(crate) fn encode(self, function: &Function) -> Result<Code, EncodeError> {
        if cfg!(any(test, debug_assertions)) {
            verify(function, self.capabilities())?;
        }
        Ok(match self.architecture() {
            X86_64 => x86::encode(self, function)?,
            Aarch64 => aarch64::encode(function)?,
        })
    }

    /// C code that tests for this instruction set, for GCC and Clang on Linux.
    #[doc(hidden)]
    pub fn feature_check(self) -> FeatureCheck {
        match self.architecture() {
            X86_64 => x86::feature_check(self),
            Aarch64 => aarch64::feature_check(self),
        }
    }

    /// One line for each instruction.
    pub(crate) fn disassemble(self, code: &Code) -> Vec<String> {
        let text = &code.bytes[..code.text_len];
        match self.architecture() {
            X86_64 => x86::disassemble(text),
            Aarch64 => aarch64::disassemble(text),
        }
    }
}

impl Architecture {
    /// The function `int choose(void)`, which returns the index in the first rule that this CPU
    /// passes, or -1.
    pub(crate) fn chooser(self, rules: &[Rule]) -> Vec<u8> {
        match self {
            Self::X86_64 => x86::dispatch::chooser(rules),
            Self::Aarch64 => aarch64::dispatch::chooser(rules),
        }
    }

    /// Appends a function that calls the chooser once in a process, and caches its answer. If
    /// threads race, the first answer stands, since packed weights suit only one target.
    pub(crate) fn append_cached_chooser(
        self,
        text: &mut Vec<u8>,
        chooser: usize,
    ) -> Vec<ChoiceRelocation> {
        match self {
            Self::X86_64 => x86::dispatch::append_cached_chooser(text, chooser),
            Self::Aarch64 => aarch64::dispatch::append_cached_chooser(text, chooser),
        }
    }

    /// Appends a function that tail-calls the chosen one of `functions` with its own arguments, or
    /// `otherwise` if the CPU fits no target.
    pub(crate) fn append_switch(
        self,
        text: &mut Vec<u8>,
        cached_chooser: usize,
        functions: &[usize],
        otherwise: usize,
    ) {
        match self {
            Self::X86_64 => {
                x86::dispatch::append_switch(text, cached_chooser, functions, otherwise)
            }
            Self::Aarch64 => {
                aarch64::dispatch::append_switch(text, cached_chooser, functions, otherwise)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Op, Type, Vreg};

    #[test]
    fn an_invalid_function_is_not_encoded() {
        let mut b = Builder::new();
        b.vector(Type::holding(1, ElementType::I32), Op::Narrow(Vreg(0), ElementType::I8));
        assert!(matches!(Isa::Avx2.encode(&b.finish(None)), Err(EncodeError::Invalid(_))));
    }
}
