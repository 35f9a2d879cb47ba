//! What the shared code knows of an instruction set, and the way to its encoder.
//!
//! An architecture is one folder, which gives its [`Capabilities`], its multiply-accumulate shapes,
//! and machine code for the IR.

pub(crate) mod aarch64;
pub(crate) mod x86;

use crate::{
    Architecture::{Aarch64, X86_64},
    ElementType, Isa,
    ir::Function,
    regalloc::OutOfVectors,
};

/// The facts about an instruction set that shape a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    pub vector_bytes: u32,
    /// The vector registers that are left when the encoder has taken what it needs.
    pub registers: u32,
    /// A multiply-add can broadcast an input from memory by itself.
    pub folds_broadcasts: bool,
    /// A multiply-add can take any one lane of a register for all of an input.
    pub multiplies_by_lane: bool,
    /// Loads and stores can be limited to a number of lanes that only the call knows.
    pub has_masks: bool,
}

/// A multiply-accumulate shape: each lane of `sum` gains `depth` products of `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MacShape {
    pub a: ElementType,
    pub b: ElementType,
    pub sum: ElementType,
    pub depth: u32,
    /// One instruction multiplies and adds. Otherwise the products take a register.
    pub fused: bool,
}

impl MacShape {
    pub const fn float(element: ElementType) -> Self {
        Self { a: element, b: element, sum: element, depth: 1, fused: true }
    }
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

/// Position-independent code, followed by its constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Code {
    pub bytes: Vec<u8>,
    /// Where the instructions end.
    pub text_len: usize,
}

impl Isa {
    pub(crate) fn capabilities(self) -> Capabilities {
        match self.architecture() {
            X86_64 => x86::capabilities(self),
            Aarch64 => aarch64::CAPABILITIES,
        }
    }

    /// The shape that multiplies an A of this type.
    pub(crate) fn mac(self, dtype: ElementType) -> MacShape {
        match self.architecture() {
            _ if dtype.is_float() => MacShape::float(dtype),
            X86_64 => x86::integer_mac(self, dtype),
            Aarch64 => aarch64::integer_mac(self, dtype),
        }
    }

    pub(crate) fn encode(self, function: &Function) -> Result<Code, OutOfVectors> {
        match self.architecture() {
            X86_64 => x86::encode(self, function),
            Aarch64 => aarch64::encode(function),
        }
    }

    /// For GCC and Clang on Linux.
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
