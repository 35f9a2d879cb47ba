//! The two roofs of the roofline model (Williams, Waterman and Patterson, 2009), as loops to time:
//! one of nothing but multiply-adds, and one of nothing but loads.

#![allow(unsafe_code, reason = "calling generated code")]

use std::time::{Duration, Instant};

use super::{
    Arena, RunError,
    arena::{Request, Use},
    call::Executable,
    footprint::{Footprint, LINE},
};
use crate::{
    ElementType, Entry, Isa, Problem,
    ir::{BinaryOp, Builder, Int, Op, Source, Type},
    lower::split_sums,
    plan::Arithmetic,
};

/// A single sequential stream does not saturate memory.
const STREAMS: usize = 8;

/// The best of so many short runs tells which of several loops is fastest.
const CHOOSING_ROUNDS: usize = 20;
const CHOOSING_TRIPS: usize = 5000;

/// Runs as many operations a second as this host can, for one problem on one instruction set.
pub struct Peak {
    executable: Executable,
    /// The multiplications and additions in a trip.
    pub flops_per_trip: f64,
}

impl Peak {
    /// The fastest loop among the ways in which a kernel for this problem may multiply.
    pub fn new(isa: Isa, problem: &Problem) -> Result<Self, RunError> {
        let loops = Arithmetic::all(problem, isa).into_iter().map(|it| Self::of(isa, it));
        let mut loops = loops.collect::<Result<Vec<_>, _>>()?;
        if loops.len() > 1 {
            let mut best = vec![0.0_f64; loops.len()];
            for index in (0..loops.len()).cycle().take(CHOOSING_ROUNDS * loops.len()) {
                let seconds = loops[index].time(CHOOSING_TRIPS).as_secs_f64();
                best[index] = best[index].max(loops[index].flops_per_trip / seconds);
            }
            let fastest = (0..loops.len()).max_by(|&a, &b| best[a].total_cmp(&best[b]));
            loops.swap(0, fastest.unwrap_or(0));
        }
        Ok(loops.swap_remove(0))
    }

    fn of(isa: Isa, Arithmetic { mac, is_split }: Arithmetic) -> Result<Self, RunError> {
        let capabilities = isa.capabilities();
        let ty = Type { element: mac.sum, bytes: capabilities.vector_bytes };
        let mut b = Builder::new();
        let trips = b.parameter();
        // These bytes are ordinary numbers in every type, so one register can be both factors.
        let input = b.pattern(ty.bytes, 0x3f3f_3f3f);
        let sums = Vec::from_iter(
            (0..capabilities.registers * 3 / 8).map(|_| [(); 2].map(|()| b.vector(ty, Op::Zero))),
        );
        b.repeat("trips", trips, &[], |b, _| {
            for &two in &sums {
                match mac.pairs().filter(|_| is_split) {
                    Some(pairs) => split_sums::add(b, ty, two, pairs, (input, Source::Reg(input))),
                    None => two
                        .iter()
                        .for_each(|&sum| b.multiply_add(sum, ty, mac, input, Source::Reg(input))),
                }
            }
        });
        let products = sums.len() as u32 * if is_split { 1 } else { 2 };
        Ok(Self {
            executable: Executable::of_function(isa, &b.finish(None))?,
            flops_per_trip: f64::from(2 * ty.lanes() * mac.depth * products),
        })
    }

    /// The time of so many trips.
    pub fn time(&self, trips: usize) -> Duration {
        let (call, start) = (self.executable.call(Entry::Run, [trips]), Instant::now());
        // SAFETY: the code only counts, and touches no memory but its constants.
        unsafe { call.repeat(1) };
        start.elapsed()
    }
}

/// Reads a stretch of memory as fast as this host can, from whichever cache holds it.
pub struct Bandwidth {
    executable: Executable,
    /// What one pass reads.
    pub bytes: usize,
}

impl Bandwidth {
    /// The loop over about so many bytes.
    pub fn new(isa: Isa, bytes: usize) -> Result<Self, RunError> {
        // With an odd number of lines each, the streams fall into different cache sets.
        let lines = (bytes / STREAMS / LINE) | 1;
        let ty = Type { element: ElementType::I32, bytes: isa.capabilities().vector_bytes };
        let int = |value: usize| Int::from(value as i64);
        let mut b = Builder::new();
        let (start, passes) = (b.parameter(), b.parameter());
        let sums = [(); STREAMS].map(|()| b.vector(ty, Op::Zero));
        b.repeat("passes", passes, &[], |b, _| {
            b.repeat("lines", int(lines), &[(start, int(LINE))], |b, pointers| {
                for within in (0..LINE).step_by(ty.bytes as usize) {
                    for (stream, &sum) in sums.iter().enumerate() {
                        let at = b.address(pointers[0], int(stream * lines * LINE + within));
                        let values = b.read(at, ty.element, ty.lanes(), ty);
                        b.update(sum, ty, Op::Binary(BinaryOp::Add, sum, values));
                    }
                }
            });
        });
        let executable = Executable::of_function(isa, &b.finish(None))?;
        Ok(Self { executable, bytes: STREAMS * lines * LINE })
    }

    /// The time of so many passes, over data that is as cold as
    /// [`Conditions::cold_bytes`](super::Conditions::cold_bytes) says.
    pub fn time(
        &self,
        passes: usize,
        arena: &mut Arena,
        cold_bytes: usize,
    ) -> Result<Duration, RunError> {
        let footprint = Footprint::dense(self.bytes);
        // It shares the memory of B.
        let request = Request { purpose: Use::Input(1), footprint, is_aligned: true };
        let (turns, each) = if cold_bytes > 0 { (passes, 1) } else { (1, passes) };
        let call =
            |_| Ok(self.executable.call(Entry::Run, [arena.address(request, cold_bytes)?, each]));
        let calls = (0..turns).map(call).collect::<Result<Vec<_>, RunError>>()?;
        let start = Instant::now();
        // SAFETY: the code reads the bytes that the arena has mapped for it, and writes nothing.
        calls.iter().for_each(|call| _ = unsafe { call.repeat(1) });
        Ok(start.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    const PROBLEMS: [&str; 7] = [
        "f32",
        "f64",
        "i8",
        "u8 b_dtype=i8",
        "u8 b_dtype=i8 b_bits=7",
        "b_dtype=u4 b_group=32 a_quant=i8 const_b trans_b",
        "b_dtype=i8 b_group=32 a_quant=i8 const_b trans_b",
    ];

    /// A loop is verified and encoded before the CPU is asked, so this covers every target.
    #[test]
    fn every_instruction_set_has_valid_loops() {
        for &isa in Isa::VARIANTS {
            let problems = PROBLEMS.map(|words| format!("1x1x1 {words}").parse().unwrap());
            let ways = problems.iter().flat_map(|problem| Arithmetic::all(problem, isa));
            let peaks = ways.map(|it| Peak::of(isa, it).map(|it| it.time(2)));
            let bandwidth =
                Bandwidth::new(isa, 4096).and_then(|it| it.time(2, &mut Arena::default(), 0));
            for outcome in peaks.chain([bandwidth]) {
                assert_eq!(outcome.is_ok(), isa.missing_on_host().is_empty(), "{isa}: {outcome:?}");
            }
        }
    }
}
