//! The code with which a fleet chooses its target on x86-64, by asking `cpuid`.
//!
//! It runs on any x86-64 CPU. It is nearly the same for every fleet, so it stands here as bytes,
//! with the assembly in comments.

use object::elf::R_X86_64_PC32;

use super::is_avx512;
use crate::{
    Isa,
    isa::{ChoiceRelocation, Rule},
};

const CPUID: &[u8] = &[0x0f, 0xa2];
const MOV_EAX: &[u8] = &[0xb8];
const CMP_EAX: &[u8] = &[0x3d];
const CALL: &[u8] = &[0xe8];
const JMP: &[u8] = &[0xe9];
const JB: &[u8] = &[0x0f, 0x82];
const JE: &[u8] = &[0x0f, 0x84];
const JNE: &[u8] = &[0x0f, 0x85];

/// `mov eax, REGISTER`
const FROM_EBX: &[u8] = &[0x89, 0xd8];
const FROM_ECX: &[u8] = &[0x89, 0xc8];
const FROM_EDI: &[u8] = &[0x89, 0xf8];
const FROM_R8D: &[u8] = &[0x44, 0x89, 0xc0];
const FROM_R9D: &[u8] = &[0x44, 0x89, 0xc8];
const FROM_R10D: &[u8] = &[0x44, 0x89, 0xd0];

/// In leaf 1: FMA, OSXSAVE, AVX and F16C.
const BASELINE: u32 = 1 << 12 | 1 << 27 | 1 << 28 | 1 << 29;

/// In leaf 1: family and model, with their extensions.
const VERSION: u32 = 0x0fff_0ff0;

/// Gathers the hash of the CPU's name in `r8d`, its version in `r9d`, `xcr0` in `edi`, and leaf 7
/// of `cpuid` in `ebx`, `ecx` and `r10d`. Then it tries each rule in turn.
pub(crate) fn chooser(rules: &[Rule]) -> Vec<u8> {
    let mut text = vec![0x53]; // push rbx
    hash_name(&mut text);
    put(&mut text, MOV_EAX, 0);
    text.extend(CPUID);
    put(&mut text, CMP_EAX, 7);
    let lacks_leaf = put(&mut text, JB, 0);
    put(&mut text, MOV_EAX, 1);
    text.extend(CPUID);
    text.extend([0x41, 0x89, 0xc1]); // mov r9d, eax
    let lacks_baseline = require(&mut text, (FROM_ECX, BASELINE, BASELINE));
    text.extend([0x31, 0xc9, 0x0f, 0x01, 0xd0, 0x89, 0xc7]); // xor ecx, ecx; xgetbv; mov edi, eax
    if rules.iter().any(|rule| rule.isa == Isa::AvxVnni) {
        // A CPU without subleaf 1 returns zeros for it.
        put(&mut text, MOV_EAX, 7);
        text.extend([0xff, 0xc1]); // inc ecx
        text.extend(CPUID);
        text.extend([0x41, 0x89, 0xc2, 0x31, 0xc9]); // mov r10d, eax; xor ecx, ecx
    }
    put(&mut text, MOV_EAX, 7);
    text.extend(CPUID);
    for rule in rules {
        let failures: Vec<usize> = tests(rule).map(|test| require(&mut text, test)).collect();
        return_value(&mut text, rule.index);
        bind(&mut text, &failures);
    }
    bind(&mut text, &[lacks_leaf, lacks_baseline]);
    return_value(&mut text, u32::MAX);
    text
}

/// The instruction that moves a register to `eax`, a mask, and the value that the masked bits must
/// have.
type Test = (&'static [u8], u32, u32);

fn tests(rule: &Rule) -> impl Iterator<Item = Test> {
    const AVX2: u32 = 1 << 5;
    const F_DQ_BW_VL: u32 = 1 << 16 | 1 << 17 | 1 << 30 | 1 << 31;
    // The system must also save the registers: bits 1 and 2 of `xcr0`, and 5 to 7 for AVX-512.
    let (saved, extensions) =
        if is_avx512(rule.isa) { (0xe6, AVX2 | F_DQ_BW_VL) } else { (0x06, AVX2) };
    let vnni = match rule.isa {
        Isa::AvxVnni => Some((FROM_R10D, 1 << 4, 1 << 4)),
        Isa::Avx512Vnni => Some((FROM_ECX, 1 << 11, 1 << 11)),
        _ => None,
    };
    let version = rule.version.map(|version| {
        let [family, model] = version.map(u32::from);
        let base = family.min(15);
        let extensions = (family - base) << 20 | (model / 16) << 16;
        (FROM_R9D, VERSION, extensions | base << 8 | (model % 16) << 4)
    });
    let name = rule.name.map(|name| {
        let letters = name.bytes().filter(|&byte| byte > b' ').map(u32::from);
        let hash = letters.fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte));
        (FROM_R8D, u32::MAX, hash)
    });
    let features = [(FROM_EDI, saved, saved), (FROM_EBX, extensions, extensions)];
    features.into_iter().chain(vnni).chain(version).chain(name)
}

/// Hashes the 48 bytes of the CPU's name, without its spaces. They go in the red zone below the
/// stack pointer.
fn hash_name(text: &mut Vec<u8>) {
    for (leaf, start) in (0x8000_0002..).zip([-48, -32, -16_i8]) {
        put(text, MOV_EAX, leaf);
        text.extend(CPUID);
        for (register, offset) in [0x44, 0x5c, 0x4c, 0x54].into_iter().zip([0, 4, 8, 12]) {
            // mov [rsp + ...], eax; then ebx, ecx and edx
            text.extend([0x89, register, 0x24, (start + offset).cast_unsigned()]);
        }
    }
    text.extend([0x45, 0x31, 0xc0]); // xor r8d, r8d
    put(text, &[0x48, 0xc7, 0xc1], (-48_i32).cast_unsigned()); // mov rcx, -48
    text.extend([0x0f, 0xb6, 0x04, 0x0c]); // next: movzx eax, byte [rsp + rcx]
    text.extend([0x3c, b' ', 0x76, 0x07]); // cmp al, ' '; jbe skip
    text.extend([0x45, 0x6b, 0xc0, 31]); // imul r8d, r8d, 31
    text.extend([0x41, 0x01, 0xc0]); // add r8d, eax
    text.extend([0x48, 0xff, 0xc1, 0x75, 0xec]); // skip: inc rcx; jnz next
}

/// Appends a test. Returns its jump, which is taken on failure, for [`bind`].
fn require(text: &mut Vec<u8>, (load, mask, value): Test) -> usize {
    text.extend(load);
    put(text, &[0x25], mask); // and eax, mask
    put(text, CMP_EAX, value);
    put(text, JNE, 0)
}

fn return_value(text: &mut Vec<u8>, result: u32) {
    put(text, MOV_EAX, result);
    text.extend([0x5b, 0xc3]); // pop rbx; ret
}

/// The variable holds the answer plus 2, so that it starts as 0 for none yet, and -1 fits. The
/// registers of the arguments are preserved.
pub(crate) fn append_cached_chooser(text: &mut Vec<u8>, chooser: usize) -> Vec<ChoiceRelocation> {
    let start = text.len();
    let load = put(text, &[0x8b, 0x05], 0); // mov eax, [variable]
    text.extend([0x85, 0xc0, 0x74, 0x04]); // test eax, eax; jz first
    text.extend([0x83, 0xe8, 0x02, 0xc3]); // sub eax, 2; ret
    text.extend([0x57, 0x52, 0x51, 0x41, 0x50, 0x41, 0x51]); // first: push rdi, rdx, rcx, r8, r9
    jump(text, CALL, chooser);
    text.extend([0x8d, 0x48, 0x02, 0x31, 0xc0]); // lea ecx, [rax + 2]; xor eax, eax
    let store = put(text, &[0xf0, 0x0f, 0xb1, 0x0d], 0); // lock cmpxchg [variable], ecx
    text.extend([0x41, 0x59, 0x41, 0x58, 0x59, 0x5a, 0x5f]); // pop them
    jump(text, JMP, start);
    [load, store]
        .map(|offset| ChoiceRelocation { offset, elf_type: R_X86_64_PC32, addend: -4 })
        .into()
}

pub(crate) fn append_switch(
    text: &mut Vec<u8>,
    cached_chooser: usize,
    functions: &[usize],
    otherwise: usize,
) {
    jump(text, CALL, cached_chooser);
    for (&function, index) in functions.iter().zip(0..).filter(|(f, _)| **f != otherwise) {
        put(text, CMP_EAX, index);
        jump(text, JE, function);
    }
    jump(text, JMP, otherwise);
}

/// Appends an instruction that ends in 32 bits, and gives their offset.
fn put(text: &mut Vec<u8>, opcode: &[u8], operand: u32) -> usize {
    text.extend(opcode);
    text.extend(operand.to_le_bytes());
    text.len() - 4
}

fn jump(text: &mut Vec<u8>, opcode: &[u8], target: usize) {
    let end = text.len() + opcode.len() + 4;
    put(text, opcode, target.wrapping_sub(end) as u32);
}

/// Points these jumps at the next instruction.
fn bind(text: &mut [u8], jumps: &[usize]) {
    for &offset in jumps {
        let distance = (text.len() - offset - 4) as u32;
        text[offset..offset + 4].copy_from_slice(&distance.to_le_bytes());
    }
}
