//! The two roofs of the roofline model (Williams, Waterman and Patterson, 2009), as loops to time:
//! one of nothing but multiply-adds, and one of nothing but loads.

#![allow(unsafe_code, reason = "calling generated code")]

use std::time::{Duration, Instant};

use super::{
    Arena, RunError,
    arena::{Request, Use},
    call::Executable,
    footprint::Footprint,
};
use crate::{
    ElementType, Entry, Isa,
    ir::{BinaryOp, Builder, Int, Op, Source, Type},
};

/// A single sequential stream does not saturate memory.
const STREAMS: usize = 8;

const LINE_BYTES: usize = 64;

/// Runs as many operations a second as this host can, for one type on one instruction set.
pub struct Peak {
    executable: Executable,
    /// The multiplications and additions in a trip.
    pub flops_per_trip: f64,
}

impl Peak {
    /// The loop for products with an A of this type.
    pub fn new(isa: Isa, dtype: ElementType) -> Result<Self, RunError> {
        let (mac, capabilities) = (isa.mac(dtype), isa.capabilities());
        let ty = Type { element: mac.sum, bytes: capabilities.vector_bytes };
        let mut b = Builder::new();
        let trips = b.parameter();
        // As untyped bytes, one register can be both factors of any shape.
        let (ones, raw) = (b.splat(ty, 1.0), Type { element: ElementType::U8, ..ty });
        let input = b.repeat_bytes(ones, mac.sum.bytes(), raw);
        let sums: Vec<_> =
            (0..capabilities.registers * 3 / 4).map(|_| b.vector(ty, Op::Zero)).collect();
        b.repeat("trips", trips, &[], |b, _| {
            for &sum in &sums {
                if mac.fused {
                    b.update(sum, ty, Op::MulAdd(mac, input, Source::Reg(input)));
                } else {
                    let products = b.vector(ty, Op::Product(mac, input, Source::Reg(input)));
                    b.update(sum, ty, Op::Binary(BinaryOp::Add, sum, Source::Reg(products)));
                }
            }
        });
        Ok(Self {
            executable: Executable::of_function(isa, &b.finish(None))?,
            flops_per_trip: f64::from(2 * ty.lanes() * mac.depth) * sums.len() as f64,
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
        let lines = (bytes / STREAMS / LINE_BYTES) | 1;
        let ty = Type { element: ElementType::I32, bytes: isa.capabilities().vector_bytes };
        let int = |value: usize| Int::from(value as i64);
        let mut b = Builder::new();
        let (start, passes) = (b.parameter(), b.parameter());
        let sums = [(); STREAMS].map(|()| b.vector(ty, Op::Zero));
        b.repeat("passes", passes, &[], |b, _| {
            b.repeat("lines", int(lines), &[(start, int(LINE_BYTES))], |b, pointers| {
                for within in (0..LINE_BYTES).step_by(ty.bytes as usize) {
                    for (stream, &sum) in sums.iter().enumerate() {
                        let at = b.address(pointers[0], int(stream * lines * LINE_BYTES + within));
                        let values = b.read(at, ty.element, ty.lanes(), ty);
                        b.update(sum, ty, Op::Binary(BinaryOp::Add, sum, values));
                    }
                }
            });
        });
        let executable = Executable::of_function(isa, &b.finish(None))?;
        Ok(Self { executable, bytes: STREAMS * lines * LINE_BYTES })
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
    use crate::element::TYPE_PAIRS;

    /// A loop is verified and encoded before the CPU is asked, so this covers every target.
    #[test]
    fn every_instruction_set_has_valid_loops() {
        for &isa in Isa::VARIANTS {
            let peaks = TYPE_PAIRS.map(|(dtype, _)| Peak::new(isa, dtype).map(|it| it.time(2)));
            let bandwidth =
                Bandwidth::new(isa, 4096).and_then(|it| it.time(2, &mut Arena::default(), 0));
            for outcome in peaks.into_iter().chain([bandwidth]) {
                assert_eq!(outcome.is_ok(), isa.missing_on_host().is_empty(), "{isa}: {outcome:?}");
            }
        }
    }
}
