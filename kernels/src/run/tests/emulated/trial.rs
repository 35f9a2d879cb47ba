//! One run of a kernel on one set of operands: its request to `runner.c`, and the reply.

use std::fmt;

use super::detours::for_emulator;
use crate::{
    Entry, Kernel, Problem, Sizes,
    entry::ArgumentKind,
    operand::Role,
    run::{
        Mismatch, Placement, TestValues, data::TestOperands, expected::Expected,
        footprint::Footprint, scalars,
    },
};

/// The bits of a reply's status.
const FINISHED: u64 = 1;
const CLOBBERED: u64 = 2;
const STRAYS: [(u64, &str); 3] = [(4, "C"), (8, "scratch"), (16, "the packed B")];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("it did not return")]
    Stopped,
    #[error("it changed a callee-saved register")]
    Clobbered,
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
}

pub struct Trial {
    name: String,
    request: Vec<u8>,
    old_c: Vec<u8>,
    footprint: Footprint,
    expected: Expected,
}

impl Trial {
    pub fn new(
        name: &str,
        kernel: &Kernel,
        sizes: Sizes,
        inputs: TestValues,
        at: Placement,
    ) -> Self {
        let operands = TestOperands::random(&kernel.problem, sizes, inputs, 7).unwrap();
        Self {
            name: format!("{name} at {sizes:?}, {inputs:?} inputs, placed as {at:?}"),
            request: Request::of(kernel, (sizes, inputs), &operands, at).0,
            old_c: operands[Role::C].bytes.to_vec(),
            footprint: operands[Role::C].layout.footprint(),
            expected: Expected::new(&kernel.problem, sizes, &operands, inputs).unwrap(),
        }
    }

    /// C after the whole call, C after the parts, and the status.
    pub fn reply_bytes(&self) -> usize {
        2 * self.old_c.len() + 8
    }

    /// Takes its reply from the front of those that are left.
    pub fn judge(&self, replies: &mut &[u8]) -> Result<(), Fault> {
        let reply = replies.split_off(..self.reply_bytes()).ok_or(Fault::Stopped)?;
        let (results, status) = reply.split_last_chunk().unwrap();
        let (whole, in_parts) = results.split_at(results.len() / 2);
        let has = |flag| u64::from_le_bytes(*status) & flag != 0;
        if !has(FINISHED) {
            return Err(Fault::Stopped);
        }
        if has(CLOBBERED) {
            return Err(Fault::Clobbered);
        }
        if let Some((_, buffer)) = STRAYS.into_iter().find(|&(flag, _)| has(flag)) {
            return Err(Mismatch::Stray(buffer).into());
        }
        self.expected.compare(whole)?;
        if !self.has_intact_gaps(whole) {
            return Err(Mismatch::BETWEEN_ROWS.into());
        }
        if whole == in_parts { Ok(()) } else { Err(Mismatch::Parts.into()) }
    }

    /// The wide ones, which [`Expected`] leaves to a host's buffer.
    fn has_intact_gaps(&self, c: &[u8]) -> bool {
        let pairs = self.footprint.pieces().zip(self.footprint.pieces().skip(1));
        pairs.map(|(piece, next)| piece.end..next.start).all(|it| c[it.clone()] == self.old_c[it])
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// The runner's input.
pub fn batch(trials: &[Trial]) -> Vec<u8> {
    let mut batch = Request::default();
    batch.word(trials.len());
    trials.iter().for_each(|trial| batch.0.extend(&trial.request));
    batch.0
}

/// Little-endian 64-bit words, in the order in which `run_trial` reads them.
#[derive(Default)]
struct Request(Vec<u8>);

impl Request {
    fn of(
        kernel: &Kernel,
        call: (Sizes, TestValues),
        operands: &TestOperands,
        placement: Placement,
    ) -> Self {
        let mut request = Self::default();
        request.word((placement == Placement::End).into());
        request.word(if let Placement::Shifted(bytes) = placement { bytes } else { 0 });
        request.bytes(&for_emulator(kernel));
        request.slots(&kernel.problem, call, operands);
        request.bytes(&operands[Role::C].bytes);
        request.calls(kernel, [Entry::ScratchBytes, Entry::Parts]);
        request.word(kernel.problem.const_b.into());
        if kernel.problem.const_b {
            request.calls(kernel, [Entry::PackedBBytes, Entry::PackB]);
        }
        request.calls(kernel, [Entry::Run, Entry::Part]);
        request
    }

    fn slots(
        &mut self,
        problem: &Problem,
        (sizes, values): (Sizes, TestValues),
        operands: &TestOperands,
    ) {
        let kinds = Entry::ALL.into_iter().flat_map(|entry| entry.arguments(problem));
        let number = |kind| Some((kind, scalars::argument(problem, kind, sizes, values)?));
        let numbers = Vec::from_iter(kinds.filter_map(number));
        self.word(numbers.len());
        for (kind, argument) in numbers {
            self.word(slot(problem, kind));
            self.word(argument.bits() as usize);
        }
        self.word(operands.inputs().count());
        for array in operands.inputs() {
            self.word(slot(problem, ArgumentKind::Operand(array.layout.operand)));
            self.bytes(&array.bytes);
        }
    }

    fn calls(&mut self, kernel: &Kernel, entries: [Entry; 2]) {
        for entry in entries {
            let (_, offset) = kernel.functions().find(|found| found.0 == entry).unwrap();
            let mut arguments = Self::default();
            for kind in entry.arguments(&kernel.problem) {
                arguments.word(slot(&kernel.problem, kind));
            }
            self.word(offset);
            self.bytes(&arguments.0);
        }
    }

    fn word(&mut self, word: usize) {
        self.0.extend((word as u64).to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.word(bytes.len());
        self.0.extend(bytes);
        self.0.resize(self.0.len().next_multiple_of(8), 0);
    }
}

/// Where the runner keeps an argument. It knows the first six slots by their numbers.
fn slot(problem: &Problem, kind: ArgumentKind) -> usize {
    let position = |operand| problem.operands().iter().position(|&it| it == operand).unwrap();
    match kind {
        ArgumentKind::Operand(operand) if operand.is_output() => 0,
        ArgumentKind::Scratch => 1,
        ArgumentKind::PackedB => 2,
        ArgumentKind::Part => 3,
        ArgumentKind::Alpha if problem.dtype.is_float() => 4,
        ArgumentKind::Beta if problem.dtype.is_float() => 5,
        ArgumentKind::Alpha => 6,
        ArgumentKind::Beta => 7,
        ArgumentKind::Size(dimension) => 8 + dimension as usize,
        ArgumentKind::Ld(operand) => 12 + position(operand),
        ArgumentKind::Operand(operand) => 15 + position(operand),
    }
}
