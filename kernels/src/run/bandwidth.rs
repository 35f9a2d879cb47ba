//! A loop of nothing but loads, which shows how fast operands of some size can arrive.

#![allow(unsafe_code, reason = "calling generated code")]

use super::{
    RunError,
    call::Executable,
    memory::{Buffer, Placement},
};
use crate::{
    ElementType, Entry, Isa,
    ir::{BinaryOp, Builder, Int, Op, Type},
};

/// One stream leaves memory idle.
const STREAMS: usize = 8;

const LINE_BYTES: usize = 64;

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
        let ty = Type { element: ElementType::I32, bytes: isa.traits().vector_bytes };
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
        let code = isa.encode(&b.finish(None)).expect("half of the registers are spare").bytes;
        let executable = Executable::new(isa, &code, &[(Entry::Run, 0, code.len())])?;
        Ok(Self { executable, buffer })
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
