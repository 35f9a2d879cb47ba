//! The two roofs of the roofline model (Williams, Waterman and Patterson, 2009), as loops to time:
//! one of nothing but multiply-adds, and one of nothing but loads.

#![allow(unsafe_code, reason = "calling generated code")]

use super::{
    RunError,
    call::Executable,
    memory::{Buffer, Placement},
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

    /// Runs the loop.
    pub fn run(&self, trips: u32) {
        // SAFETY: the code only counts, and touches no memory but its constants.
        unsafe { self.executable.call(Entry::Run, [trips as usize]).repeat(1) };
    }
}

/// Reads a stretch of memory as fast as this host can, from whichever cache holds it.
pub struct Bandwidth {
    executable: Executable,
    buffer: Buffer,
}

impl Bandwidth {
    /// The loop over about so many bytes.
    pub fn new(isa: Isa, bytes: usize) -> Result<Self, RunError> {
        // With an odd number of lines each, the streams fall into different cache sets.
        let lines = (bytes / STREAMS / LINE_BYTES) | 1;
        let mut buffer =
            Buffer::poisoned(STREAMS * lines * LINE_BYTES, LINE_BYTES, Placement::Start)?;
        buffer.bytes_mut().fill(1);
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
        Ok(Self { executable: Executable::of_function(isa, &b.finish(None))?, buffer })
    }

    /// What one pass reads.
    pub fn bytes(&self) -> usize {
        self.buffer.bytes().len()
    }

    /// Runs the loop.
    pub fn run(&self, passes: usize) {
        // SAFETY: the code reads the buffer's bytes, and writes nothing.
        unsafe { self.executable.call(Entry::Run, [self.buffer.address(), passes]).repeat(1) };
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
            let peaks = TYPE_PAIRS.map(|(dtype, _)| Peak::new(isa, dtype).map(|peak| peak.run(2)));
            let bandwidth = Bandwidth::new(isa, 4096).map(|bandwidth| bandwidth.run(2));
            for outcome in peaks.into_iter().chain([bandwidth]) {
                assert_eq!(outcome.is_ok(), isa.missing_on_host().is_empty(), "{isa}: {outcome:?}");
            }
        }
    }
}
