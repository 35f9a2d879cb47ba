//! Lets kernels for AVX-VNNI run under Bochs 2.7, none of whose CPU models has that extension.
//!
//! Its instructions are those of AVX-512 VNNI under a VEX prefix. Each gives way to a jump to its
//! EVEX form, which follows the kernel and jumps back. All other bytes run as they are.

use iced_x86::{Code, Decoder, DecoderOptions, Encoder, Instruction};

use crate::{Isa, Kernel};

const JUMP_BYTES: usize = 5;

/// The kernel's code, with its functions where they were.
pub fn for_emulator(kernel: &Kernel) -> Vec<u8> {
    let mut bytes = kernel.bytes.clone();
    for function in kernel.spans.iter().filter(|_| kernel.isa == Isa::AvxVnni) {
        let (start, text) =
            (function.span.start, &kernel.bytes[function.span.start..function.text_end]);
        for mut instruction in Decoder::with_ip(64, text, start as u64, DecoderOptions::NONE) {
            let Some(code) = evex_form(instruction.code()) else { continue };
            let (at, next, detour) =
                (instruction.ip() as usize, instruction.next_ip(), bytes.len());
            instruction.set_code(code);
            bytes.extend(encoded(&instruction, detour));
            bytes.extend(encoded(&jump(next), bytes.len()));
            bytes[at..at + JUMP_BYTES].copy_from_slice(&encoded(&jump(detour as u64), at));
        }
    }
    bytes
}

fn evex_form(code: Code) -> Option<Code> {
    Some(match code {
        Code::VEX_Vpdpbusd_xmm_xmm_xmmm128 => Code::EVEX_Vpdpbusd_xmm_k1z_xmm_xmmm128b32,
        Code::VEX_Vpdpbusd_ymm_ymm_ymmm256 => Code::EVEX_Vpdpbusd_ymm_k1z_ymm_ymmm256b32,
        Code::VEX_Vpdpwssd_xmm_xmm_xmmm128 => Code::EVEX_Vpdpwssd_xmm_k1z_xmm_xmmm128b32,
        Code::VEX_Vpdpwssd_ymm_ymm_ymmm256 => Code::EVEX_Vpdpwssd_ymm_k1z_ymm_ymmm256b32,
        _ => return None,
    })
}

fn jump(target: u64) -> Instruction {
    Instruction::with_branch(Code::Jmp_rel32_64, target).unwrap()
}

fn encoded(instruction: &Instruction, address: usize) -> Vec<u8> {
    let mut encoder = Encoder::new(64);
    encoder.encode(instruction, address as u64).unwrap();
    encoder.take_buffer()
}
