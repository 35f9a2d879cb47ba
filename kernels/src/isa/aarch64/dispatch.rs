//! The code with which a fleet chooses its target on AArch64.
//!
//! It reads the CPU's identification registers, which Linux lets programs do since version 4.11. It
//! is nearly the same for every fleet, so it stands here as words, with the assembly in comments.
//! It leaves `x1` to `x8` alone, which hold the kernel's arguments.

use object::elf::{R_AARCH64_ADD_ABS_LO12_NC, R_AARCH64_ADR_PREL_PG_HI21};

use crate::{
    Isa,
    isa::{ChoiceRelocation, Rule},
};

const B: u32 = 0x1400_0000;
const BL: u32 = 0x9400_0000;
const B_NE: u32 = 0x5400_0001;
const CBZ: u32 = 0x3400_0000;
const CBNZ: u32 = 0x3500_0000;
const MOVZ: u32 = 0x5280_0000;
const MOVK_HIGH: u32 = 0x72a0_0000;
const RET: u32 = 0xd65f_03c0;

/// In `midr_el1`: the implementer and the part.
const VERSION: u32 = 0xff00_fff0;

/// Gathers the CPU's version in `w9`, and its level of dot products in `w10`. Then it tries each
/// rule in turn.
pub(crate) fn chooser(rules: &[Rule]) -> Vec<u8> {
    let mut text = Vec::new();
    put(&mut text, [0xd538_0009]); // mrs x9, midr_el1
    put(&mut text, set_w11(VERSION));
    put(&mut text, [0x0a0b_0129]); // and w9, w9, w11
    put(&mut text, [0xd538_060a, 0xd36c_bd4a]); // mrs x10, id_aa64isar0_el1; ubfx x10, x10, 44, 4
    for rule in rules.iter().filter(|rule| rule.name.is_none()) {
        let mut words = Vec::new();
        if let Some([implementer, part]) = rule.version.map(|version| version.map(u32::from)) {
            words.extend(set_w11(implementer << 24 | part << 4));
            words.extend([0x6b0b_013f, branch(B_NE, 3)]); // cmp w9, w11
        }
        words.extend([MOVZ | rule.index << 5, RET]);
        if rule.isa == Isa::NeonDotprod {
            put(&mut text, [branch(CBZ | 10, words.len() as i32 + 1)]);
        }
        put(&mut text, words);
    }
    put(&mut text, [0x1280_0000, RET]); // mov w0, -1
    text
}

/// The variable holds the answer plus 2, so that it starts as 0 for none yet, and -1 fits.
pub(crate) fn append_cached_chooser(text: &mut Vec<u8>, chooser: usize) -> Vec<ChoiceRelocation> {
    let start = text.len();
    put(text, [0x9000_000d, 0x9100_01ad]); // adrp x13, variable; add x13, x13, :lo12:variable
    put(text, [0xb940_01a0, branch(CBZ, 3)]); // load: ldr w0, [x13]; cbz w0, first
    put(text, [0x5100_0800, RET]); // sub w0, w0, 2
    put(text, [mov(14, 30)]); // first:
    jump(text, BL, chooser);
    put(text, [mov(30, 14), 0x1100_0809]); // add w9, w0, 2
    put(text, [0x885f_7da0, branch(CBNZ, -9)]); // swap: ldxr w0, [x13]; cbnz w0, load
    put(text, [0x880a_7da9, branch(CBNZ | 10, -3)]); // stxr w10, w9, [x13]; cbnz w10, swap
    jump(text, B, start);
    let relocations = [(start, R_AARCH64_ADR_PREL_PG_HI21), (start + 4, R_AARCH64_ADD_ABS_LO12_NC)];
    relocations.map(|(offset, elf_type)| ChoiceRelocation { offset, elf_type, addend: 0 }).into()
}

pub(crate) fn append_switch(
    text: &mut Vec<u8>,
    cached_chooser: usize,
    functions: &[usize],
    otherwise: usize,
) {
    put(text, [mov(15, 0), mov(17, 30)]);
    jump(text, BL, cached_chooser);
    put(text, [mov(16, 0), mov(0, 15), mov(30, 17)]);
    for (&function, index) in functions.iter().zip(0..).filter(|(f, _)| **f != otherwise) {
        put(text, [0x7100_021f | index << 10, branch(B_NE, 2)]); // cmp w16, index
        jump(text, B, function);
    }
    jump(text, B, otherwise);
}

fn set_w11(value: u32) -> [u32; 2] {
    [MOVZ | (value & 0xffff) << 5 | 11, MOVK_HIGH | (value >> 16) << 5 | 11]
}

fn mov(to: u32, from: u32) -> u32 {
    0xaa00_03e0 | from << 16 | to
}

/// A conditional branch, by so many instructions.
fn branch(opcode: u32, distance: i32) -> u32 {
    opcode | (distance.cast_unsigned() & 0x7_ffff) << 5
}

fn jump(text: &mut Vec<u8>, opcode: u32, target: usize) {
    let distance = (target.wrapping_sub(text.len()) / 4) as u32;
    put(text, [opcode | distance & 0x3ff_ffff]);
}

fn put(text: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    text.extend(words.into_iter().flat_map(u32::to_le_bytes));
}
