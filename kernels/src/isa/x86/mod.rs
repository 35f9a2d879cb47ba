//! The back end for x86-64: AVX2 and AVX-512, with or without VNNI, under the System V calling convention.
//!
//! `rax` and `r11` are scratch registers, which hold nothing from one IR statement to the next.
//! AVX-512 also reserves `zmm31`, and keeps the live mask in `k1`.

mod assembler;
mod control;
pub(super) mod dispatch;
mod scalar;
mod vector;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Register};

use self::assembler::Assembler;
use super::{Code, FeatureCheck};
use crate::{
    ElementType, Isa,
    ir::{Capabilities, Function, MacShape},
    regalloc::{Allocation, OutOfVectors, RegisterFile},
};

/// The allocator's scalar registers, the caller-saved ones first.
const SCALARS: [Register; 13] = {
    use Register::*;
    [R10, R9, R8, RCX, RDX, RSI, RDI, RBX, RBP, R12, R13, R14, R15]
};
const FIRST_CALLEE_SAVED: usize = 7;
/// The indices in [`SCALARS`] of the registers in which arguments arrive.
const PARAMETERS: [usize; 6] = [6, 5, 4, 3, 2, 1];

/// For spilled values, and for constants beyond 32 bits.
const SCRATCH: [Register; 2] = [Register::RAX, Register::R11];

pub(super) fn capabilities(isa: Isa) -> Capabilities {
    let avx2 = Capabilities {
        vector_bytes: 32,
        registers: 16,
        folds_broadcasts: false,
        multiplies_by_lane: false,
        has_masks: true,
    };
    // AVX-512 has no horizontal add, and its replacement takes one register.
    let avx512 = Capabilities { vector_bytes: 64, registers: 31, folds_broadcasts: true, ..avx2 };
    if is_avx512(isa) { avx512 } else { avx2 }
}

/// Only `vpdpbusd` multiplies bytes exactly, since `vpmaddubsw` saturates. Without it, bytes are
/// widened to 16 bits.
pub(super) fn integer_mac(isa: Isa, dtype: ElementType) -> MacShape {
    use ElementType::{I16, U8};
    let bytes = byte_mac(isa);
    if bytes.fused && dtype == U8 { bytes } else { MacShape { a: I16, b: I16, depth: 2, ..bytes } }
}

/// `vpdpbusd`, or else `vpmaddubsw` and `vpmaddwd`.
pub(super) fn byte_mac(isa: Isa) -> MacShape {
    use ElementType::{I8, I32, U8};
    MacShape {
        a: U8,
        b: I8,
        sum: I32,
        depth: 4,
        fused: matches!(isa, Isa::AvxVnni | Isa::Avx512Vnni),
    }
}

fn is_avx512(isa: Isa) -> bool {
    isa.features().contains(&"avx512f")
}

pub(super) fn feature_check(isa: Isa) -> FeatureCheck {
    let test = |&feature: &&str| match feature {
        // Older compilers cannot ask for these by name.
        "f16c" => "(ecx >> 29 & 1) != 0".to_owned(),
        "avxvnni" => "(leaf >> 4 & 1) != 0".to_owned(),
        _ => format!("__builtin_cpu_supports(\"{feature}\")"),
    };
    const STATEMENTS: &[&str] = &[
        "unsigned eax = 1, ebx, ecx = 0, edx;",
        r#"__asm__("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx));"#,
        "__builtin_cpu_init();",
        "unsigned leaf = 7, subleaf = 1;",
        r#"__asm__("cpuid" : "+a"(leaf), "=b"(ebx), "+c"(subleaf), "=d"(edx));"#,
    ];
    let preparation = if isa == Isa::AvxVnni { STATEMENTS } else { &STATEMENTS[..3] };
    FeatureCheck { include: None, preparation, tests: isa.features().iter().map(test).collect() }
}

struct Emitter {
    asm: Assembler,
    allocation: Allocation,
    avx512: bool,
}

pub(super) fn encode(isa: Isa, function: &Function) -> Result<Code, OutOfVectors> {
    let vectors = capabilities(isa).registers as usize;
    let file = RegisterFile { scalars: SCALARS.len(), parameters: &PARAMETERS, vectors };
    let allocation = Allocation::new(function, &file)?;
    let mut emitter = Emitter { asm: Assembler::new(), allocation, avx512: is_avx512(isa) };
    emitter.function(function);
    Ok(emitter.asm.finish())
}

pub(super) fn disassemble(text: &[u8]) -> Vec<String> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    let lines = Decoder::new(64, text, DecoderOptions::NONE).into_iter().map(|instruction| {
        let mut line = format!("{:5x}  ", instruction.ip());
        formatter.format(&instruction, &mut line);
        line
    });
    lines.collect()
}
