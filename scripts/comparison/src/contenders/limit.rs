//! What no kernel can beat: the multiply-add peak, and merely reading the inputs.

use std::arch::asm;

use anyhow::Result;

use super::Contender;
use crate::{dtype::Dtype, machine::Vectors, operands::Operands, shape::Shape, team::Team};

pub const PEAK: &str = "peak";
pub const READING: &str = "reading";

/// Enough to hide the latency of two multiply-add units.
const ACCUMULATORS: usize = 12;

/// Enough to dwarf the start of a parallel region.
const STEPS: usize = 100_000;

/// Smaller inputs stay in the caches near a core, where reading is no limit.
const LEAST_READ_BYTES: usize = 1 << 20;

const LINE: usize = 64;
const PAGE: usize = 4096;

/// A loop of multiply-adds on every thread, and how many calls of it amount to a product of floats.
pub fn peak(shape: &Shape, team: Team) -> Result<(Contender<'static>, f64)> {
    let vectors = Vectors::detect()?;
    let f32_lanes = match vectors {
        Vectors::Avx2 => 8,
        Vectors::Avx512 => 16,
    };
    let lanes = f32_lanes * Dtype::F32.bytes() / shape.dtype.bytes();
    let flops = 2 * lanes * ACCUMULATORS * STEPS * team.threads;
    // SAFETY: the CPU has these vectors, and the loop touches no memory.
    let call = move || unsafe { team.share(team.threads, |_, _| multiply_add(vectors)) };
    Ok((Contender::new(PEAK, call), shape.flops() / flops as f64))
}

/// In assembly, which no optimiser can shorten.
///
/// # Safety
///
/// The CPU has these vectors.
unsafe fn multiply_add(vectors: Vectors) {
    macro_rules! on_registers {
        ($kind:literal) => {
            asm!(
                "vzeroall",
                "2:",
                ".irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13",
                ".if \\i < {accumulators}",
                concat!("vfmadd231ps ", $kind, "\\i, ", $kind, "14, ", $kind, "15"),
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
        match vectors {
            Vectors::Avx2 => on_registers!("ymm"),
            Vectors::Avx512 => on_registers!("zmm"),
        }
    }
}

/// Ways to read large inputs once. Some CPUs prefetch one stream best, and others several.
pub fn readers<'a>(on: &'a Operands, team: Team) -> Vec<Contender<'a>> {
    let inputs = [0, 1].map(|operand| Runs::of(on, operand));
    if inputs.iter().map(|runs| runs.count * runs.bytes).sum::<usize>() <= LEAST_READ_BYTES {
        return Vec::new();
    }
    vec![reader::<1>(inputs, team), reader::<4>(inputs, team), reader::<8>(inputs, team)]
}

fn reader<'a, const STREAMS: usize>(inputs: [Runs; 2], team: Team) -> Contender<'a> {
    let work = move |_, share| inputs.iter().for_each(|runs| runs.read::<STREAMS>(share, team));
    // SAFETY: the threads only read.
    Contender::new(READING, move || unsafe { team.share(team.threads, work) })
}

/// An operand as equal runs of bytes: its rows if whole cache lines lie between them, else pages.
#[derive(Clone, Copy)]
struct Runs {
    start: *const u8,
    count: usize,
    bytes: usize,
    pitch: usize,
}

impl Runs {
    fn of(on: &Operands, operand: usize) -> Self {
        let (start, storage) = (on.memories[operand].start(), on.shape.storage()[operand]);
        let [bytes, pitch] = [storage.columns, storage.leading].map(|n| n * storage.dtype.bytes());
        let count = on.shape.batch * storage.rows;
        if pitch - bytes >= LINE {
            Self { start, count, bytes, pitch }
        } else {
            Self { start, count: count * pitch / PAGE, bytes: PAGE, pitch: PAGE }
        }
    }

    /// Loads a byte of each cache line in one thread's share, which brings in the whole line.
    fn read<const STREAMS: usize>(self, share: usize, team: Team) {
        let [first, end] = [share, share + 1].map(|share| share * self.count / team.threads);
        let length = (end - first).div_ceil(STREAMS);
        for step in 0..length {
            let runs: [usize; STREAMS] =
                std::array::from_fn(|stream| (first + stream * length + step).min(end - 1));
            let starts = runs.map(|run| self.start.wrapping_add(run * self.pitch));
            for line in 0..self.bytes.div_ceil(LINE) {
                for start in starts {
                    // SAFETY: every run lies within the operand, which outlives its reader.
                    unsafe { start.add(line * LINE).read_volatile() };
                }
            }
        }
    }
}
