//! A limit that no kernel can beat: the peak of multiply-adds.

use std::arch::asm;

use anyhow::Result;

use super::Contender;
use crate::{machine::Vectors, shape::Shape, team::Team};

pub const NAME: &str = "peak";

/// Enough to hide the latency of two multiply-add units.
const ACCUMULATORS: usize = 12;

/// Enough to dwarf the start of a parallel region.
const STEPS: usize = 100_000;

#[derive(Clone, Copy)]
enum Instruction {
    Floats,
    /// Sums pairs of bytes. Exact kernels need further instructions, so none comes close.
    BytePairs,
    /// VNNI.
    ByteQuads,
}

/// A loop of multiply-adds on every thread, and how many calls of it amount to a product.
pub fn contender(shape: &Shape, team: Team) -> Result<(Contender<'static>, f64)> {
    let vectors = Vectors::detect()?;
    let (vector_bytes, has_vnni) = match vectors {
        Vectors::Avx2 => (32, is_x86_feature_detected!("avxvnni")),
        Vectors::Avx512 => (64, is_x86_feature_detected!("avx512vnni")),
    };
    let (instruction, lanes) = match (shape.multiplies_bytes(), has_vnni) {
        (false, _) => (Instruction::Floats, vector_bytes / shape.dtype.bytes()),
        (true, false) => (Instruction::BytePairs, vector_bytes),
        (true, true) => (Instruction::ByteQuads, vector_bytes),
    };
    let flops = 2 * lanes * ACCUMULATORS * STEPS * team.threads;
    // SAFETY: the CPU has this instruction on these vectors, and the loop touches no memory.
    let call =
        move || unsafe { team.share(team.threads, |_, _| multiply_add(instruction, vectors)) };
    Ok((Contender::new(NAME, call), shape.flops() / flops as f64))
}

/// In assembly, which no optimiser can shorten.
///
/// # Safety
///
/// The CPU has this instruction on these vectors.
unsafe fn multiply_add(instruction: Instruction, vectors: Vectors) {
    macro_rules! on_registers {
        ($mnemonic:literal, $kind:literal) => {
            asm!(
                "vzeroall",
                "2:",
                ".irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13",
                ".if \\i < {accumulators}",
                concat!($mnemonic, " ", $kind, "\\i, ", $kind, "14, ", $kind, "15"),
                ".endif",
                ".endr",
                "dec rcx",
                "jnz 2b",
                "vzeroupper",
                accumulators = const ACCUMULATORS,
                inout("rcx") STEPS => _,
                clobber_abi("C"),
                options(nomem, nostack),
            )
        };
    }
    // SAFETY: only registers that a call may change are written.
    unsafe {
        match (instruction, vectors) {
            (Instruction::Floats, Vectors::Avx2) => on_registers!("vfmadd231ps", "ymm"),
            (Instruction::Floats, Vectors::Avx512) => on_registers!("vfmadd231ps", "zmm"),
            (Instruction::BytePairs, Vectors::Avx2) => on_registers!("vpmaddubsw", "ymm"),
            (Instruction::BytePairs, Vectors::Avx512) => on_registers!("vpmaddubsw", "zmm"),
            (Instruction::ByteQuads, Vectors::Avx2) => on_registers!("{{vex}} vpdpbusd", "ymm"),
            (Instruction::ByteQuads, Vectors::Avx512) => on_registers!("vpdpbusd", "zmm"),
        }
    }
}
