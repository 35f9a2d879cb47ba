//! A kernel with its scratch and its packed B, ready to run on a testbed, and the check of its
//! result.
//!
//! Every buffer has exactly the size that the kernel asks for, so asking for too little is caught.

#![allow(unsafe_code, reason = "calling generated code")]

use std::{
    mem,
    sync::{Arc, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::{
    Mismatch, RunError, Testbed,
    call::{Call, Executable},
    memory::{Buffer, POISON, ReadOnly},
    pages, scalars,
    testbed::Inputs,
};
use crate::{Entry, Kernel, entry::ArgumentKind};

const ALIGNMENT: usize = 64;

/// How many layouts of B a testbed remembers.
const PACKED_KEPT: usize = 4;

/// A kernel that is ready to run on one [`Testbed`].
pub struct LoadedKernel {
    pub(super) testbed: Arc<Testbed>,
    executable: Executable,
    /// The inputs of the next call.
    inputs: Inputs,
    /// For a kernel whose path depends on addresses: the same inputs at other offsets.
    misaligned: Vec<(usize, Inputs)>,
    scratch: Buffer,
    packed: Option<Arc<ReadOnly>>,
    /// Whether `pack_b` kept to its buffers.
    packing: Result<(), Mismatch>,
    /// A call has caused a page fault, so it may have touched a gap that has no memory.
    has_faulted: bool,
}

impl Testbed {
    /// Maps a kernel, gives it scratch, and packs a constant B.
    pub fn load(self: &Arc<Self>, kernel: &Kernel) -> Result<LoadedKernel, RunError> {
        if kernel.problem != self.problem {
            return Err(RunError::OtherProblem);
        }
        let (executable, scratch) = (Executable::new(kernel)?, self.buffer(0)?);
        let mut loaded = LoadedKernel {
            testbed: self.clone(),
            executable,
            inputs: self.inputs.clone(),
            misaligned: self.misaligned(kernel.address_period)?,
            scratch,
            packed: None,
            packing: Ok(()),
            has_faulted: false,
        };
        loaded.scratch = self.buffer(loaded.query_size(Entry::ScratchBytes))?;
        if self.problem.const_b {
            loaded.packed = Some(loaded.pack_b()?);
        }
        Ok(loaded)
    }

    fn buffer(&self, bytes: usize) -> Result<Buffer, RunError> {
        Ok(Buffer::poisoned(bytes, ALIGNMENT, self.placement)?)
    }

    /// Whoever holds this may write C.
    pub(super) fn lock_c(&self) -> MutexGuard<'_, Buffer> {
        self.c.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LoadedKernel {
    /// Runs the whole kernel and compares its result. Its parts, from last to first, and calls on
    /// misaligned inputs must then give the same bits. Returns the time of the first call.
    pub fn check(&mut self) -> Result<Duration, Mismatch> {
        let testbed = self.testbed.clone();
        let mut c = testbed.lock_c();
        c.restore(&testbed.old_c);
        let time = self.run_afresh(Entry::Run, &mut c, 0);
        let results =
            testbed.expected.compare(c.bytes()).and_then(|()| self.check_other_paths(&mut c));
        // Also after a wrong result, so that the next kernel finds the gaps clean.
        let gaps = self.check_gaps(&mut c);
        results.and(gaps).and(self.packing.clone())?;
        let margins = [("C", &*c), ("scratch", &self.scratch)];
        let stray = margins.into_iter().find(|(_, buffer)| !buffer.has_intact_margins());
        stray.map_or(Ok(time), |(name, _)| Err(Mismatch::Stray(name)))
    }

    /// Finds and removes the traces of calls in the wide gaps of all operands.
    fn check_gaps(&mut self, c: &mut Buffer) -> Result<(), Mismatch> {
        let has_faulted = mem::take(&mut self.has_faulted);
        let inputs = if has_faulted { self.sweep_inputs() } else { Ok(()) };
        let is_intact = c.mend_gaps() & (!has_faulted || c.sweep_gaps());
        if is_intact { inputs } else { Err(Mismatch::BETWEEN_ROWS) }
    }

    fn sweep_inputs(&self) -> Result<(), Mismatch> {
        let misaligned = self.misaligned.iter().flat_map(|(_, inputs)| inputs.iter());
        let inputs = self.inputs.iter().chain(misaligned);
        let touched = Vec::from_iter(inputs.filter(|(_, buffer)| !buffer.sweep_gaps()));
        touched.first().map_or(Ok(()), |(operand, _)| Err(Mismatch::Gap(operand.role)))
    }

    /// `c` holds the checked result.
    fn check_other_paths(&mut self, c: &mut Buffer) -> Result<(), Mismatch> {
        let [run, part] = [Entry::Run, Entry::Part].map(|entry| self.executable.code(entry));
        let own_parts = if std::ptr::eq(run, part) { 0 } else { self.query_size(Entry::Parts) };
        if own_parts == 0 && self.misaligned.is_empty() {
            return Ok(());
        }
        let whole = c.saved();
        let mut agrees = |kernel: &mut Self, entry: Entry, calls: usize| {
            c.restore(&kernel.testbed.old_c);
            (0..calls).rev().for_each(|part| _ = kernel.run_afresh(entry, c, part));
            c.equals(&whole)
        };
        if own_parts > 0 && !agrees(self, Entry::Part, own_parts) {
            return Err(Mismatch::Parts);
        }
        let misaligned = self.misaligned.clone();
        let differs = |(_, inputs): &(usize, Inputs)| {
            self.inputs = inputs.clone();
            !(agrees(self, Entry::Run, 1)
                && (own_parts == 0 || agrees(self, Entry::Part, own_parts)))
        };
        let culprit = misaligned.into_iter().find(differs);
        self.inputs = self.testbed.inputs.clone();
        culprit.map_or(Ok(()), |(offset, _)| Err(Mismatch::Misaligned(offset)))
    }

    /// What `pack_b` wrote.
    #[cfg(test)]
    pub(super) fn packed_b(&self) -> Option<&[u8]> {
        self.packed.as_deref().map(ReadOnly::bytes)
    }

    /// The size of its scratch.
    pub(super) fn scratch_bytes(&self) -> usize {
        self.scratch.bytes().len()
    }

    /// Runs an entry once, with poisoned scratch, so that it cannot rely on an earlier call.
    fn run_afresh(&mut self, entry: Entry, c: &mut Buffer, part: usize) -> Duration {
        self.scratch.bytes_mut().fill(POISON);
        let given = [(self.testbed.output(), c.address()), (ArgumentKind::Part, part)];
        let call = self.call(entry, &given);
        let (faults, start) = (pages::faults(), Instant::now());
        // SAFETY: the buffers have the sizes that the kernel asked for, we hold C and scratch,
        // and the part exists.
        unsafe { call.repeat(1) };
        let time = start.elapsed();
        self.has_faulted |= pages::faults() != faults;
        time
    }

    /// Calls an entry that takes no pointer.
    fn query_size(&self, entry: Entry) -> usize {
        // SAFETY: it only computes with sizes.
        unsafe { self.call(entry, &[]).repeat(1) }
    }

    fn pack_b(&mut self) -> Result<Arc<ReadOnly>, RunError> {
        let (testbed, code) = (self.testbed.clone(), self.executable.code(Entry::PackB).to_vec());
        let mut known = testbed.packed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = known.iter().position(|(other, _)| *other == code) {
            known[..=index].rotate_right(1);
            return Ok(known[0].1.clone());
        }
        known.truncate(PACKED_KEPT - 1);
        let packed = testbed.buffer(self.query_size(Entry::PackedBBytes))?;
        let call = self.call(Entry::PackB, &[(ArgumentKind::PackedB, packed.address())]);
        let faults = pages::faults();
        // SAFETY: the buffer has the size that the kernel asked for, and is ours alone.
        unsafe { call.repeat(1) };
        if pages::faults() != faults {
            self.packing = self.sweep_inputs();
        }
        if !packed.has_intact_margins() {
            self.packing = Err(Mismatch::Stray("the packed B"));
        }
        let packed = Arc::new(packed.read_only()?);
        if self.packing.is_ok() {
            known.insert(0, (code, packed.clone()));
        }
        Ok(packed)
    }

    /// An entry with the testbed's arguments, except for those given.
    fn call(&self, entry: Entry, given: &[(ArgumentKind, usize)]) -> Call<'_> {
        let Testbed { problem, sizes, values, .. } = &*self.testbed;
        let value = |kind| {
            let found = given.iter().find(|&&(known, _)| known == kind);
            let word = found.map(|&(_, value)| value).or_else(|| self.own_address(kind));
            scalars::argument(problem, kind, *sizes, *values).unwrap_or(word.unwrap_or(0).into())
        };
        self.executable.call(entry, entry.arguments(problem).into_iter().map(value))
    }

    /// `None` for C, which the caller gives, and for scratch of no size.
    fn own_address(&self, kind: ArgumentKind) -> Option<usize> {
        match kind {
            ArgumentKind::Operand(operand) => {
                let input = self.inputs.iter().find(|(known, _)| *known == operand);
                input.map(|(_, buffer)| buffer.address())
            }
            ArgumentKind::PackedB => self.packed.as_deref().map(ReadOnly::address),
            ArgumentKind::Scratch => (self.scratch_bytes() > 0).then(|| self.scratch.address()),
            _ => None,
        }
    }
}
