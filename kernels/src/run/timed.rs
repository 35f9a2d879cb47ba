//! Times a kernel in an [`Arena`]: on one thread or several, with hot or cold caches.
//!
//! All allocation and preparation happens before the clock starts. Nothing here checks a result, so
//! a kernel should have passed on a [`Testbed`](super::Testbed) first.

#![allow(unsafe_code, reason = "calling generated code")]

use std::time::Duration;

use super::{
    Arena, RunError,
    arena::{Request, Use},
    call::{Argument, Call, Executable},
    data::TestValues,
    footprint::Footprint,
    scalars, team,
    turns::{self, ArgumentSource},
};
use crate::{Entry, Kernel, Problem, Sizes, entry::ArgumentKind, operand::Operand};

/// How the calls of a timing are made.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    /// The threads that share the parts of each call.
    pub threads: usize,
    /// Runs on each further thread, with its number from 1, before the clock starts.
    pub prepare_thread: &'a (dyn Fn(usize) + Sync),
    /// Other data of this size passes through the caches before an operand comes up again. That
    /// goes for a constant B, or for all of A, B and C if B is not constant. 0 keeps them hot.
    pub cold_bytes: usize,
}

/// How many calls warm the caches and the threads, and how many are then timed.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the type's comment says it")]
pub struct Calls {
    pub warm_up: usize,
    pub timed: usize,
}

/// A kernel that is ready to be timed at any sizes of its problem.
pub struct TimedKernel {
    problem: Problem,
    executable: Executable,
}

impl TimedKernel {
    /// Maps its code.
    pub fn new(kernel: &Kernel) -> Result<Self, RunError> {
        Ok(Self { problem: kernel.problem.clone(), executable: Executable::new(kernel)? })
    }

    /// The time of the timed calls, one after another.
    pub fn time(
        &self,
        sizes: Sizes,
        calls: Calls,
        arena: &mut Arena,
        conditions: Conditions,
    ) -> Result<Duration, RunError> {
        if !self.problem.admits(sizes) {
            return Err(RunError::OtherProblem);
        }
        // A caller has no reason to hand a single part to another thread.
        let parts = if conditions.threads > 1 { self.parts(sizes) } else { 1 };
        let entry = if parts > 1 { Entry::Part } else { Entry::Run };
        let mut prepare = |count| self.prepare(entry, sizes, count, arena, conditions.cold_bytes);
        let (warm_up, timed) = (prepare(calls.warm_up)?, prepare(calls.timed)?);
        let phases = [(warm_up.as_slice(), calls.warm_up), (timed.as_slice(), calls.timed)];
        if parts > 1 {
            let scratch = |thread| arena.address(self.scratch(sizes, thread), 0);
            let scratches = (0..conditions.threads).map(scratch).collect::<Result<Vec<_>, _>>()?;
            // SAFETY: the arena has mapped what the kernel asks for, and is ours until we return.
            // Each thread has its own scratch.
            return Ok(unsafe { team::time(phases, parts, &scratches, conditions.prepare_thread) });
        }
        let [_, time] = phases.map(|(turns, count)| {
            // SAFETY: as above.
            turns::time(turns, count, |call, times| _ = unsafe { call.repeat(times) })
        });
        Ok(time)
    }

    /// The number of its parts.
    pub fn parts(&self, sizes: Sizes) -> usize {
        self.query_size(Entry::Parts, sizes)
    }

    fn prepare(
        &self,
        entry: Entry,
        sizes: Sizes,
        count: usize,
        arena: &mut Arena,
        cold_bytes: usize,
    ) -> Result<Vec<Call<'_>>, RunError> {
        let arguments = entry.arguments(&self.problem).into_iter();
        let timed = turns::with_timed_lds(&self.problem, sizes, arena);
        let sources = Vec::from_iter(arguments.map(|kind| self.source(kind, &timed, sizes)));
        let turns = turns::arguments(&sources, count, arena, cold_bytes)?;
        Ok(turns.into_iter().map(|values| self.executable.call(entry, values)).collect())
    }

    /// `timed` is the problem as these calls have it.
    fn source(&self, kind: ArgumentKind, timed: &Problem, sizes: Sizes) -> ArgumentSource {
        let as_timed = |operand: Operand| {
            timed.matrices().into_iter().find(|it| it.role == operand.role).unwrap_or(operand)
        };
        match kind {
            ArgumentKind::Operand(operand) => {
                ArgumentSource::of_operand(timed, as_timed(operand), sizes)
            }
            ArgumentKind::Ld(operand) => {
                ArgumentSource::Value(self.scalar(ArgumentKind::Ld(as_timed(operand)), sizes))
            }
            ArgumentKind::PackedB => {
                let footprint = Footprint::dense(self.query_size(Entry::PackedBBytes, sizes));
                ArgumentSource::Cold(Request { purpose: Use::PackedB, footprint, is_aligned: true })
            }
            ArgumentKind::Scratch => ArgumentSource::Hot(self.scratch(sizes, 0)),
            _ => ArgumentSource::Value(self.scalar(kind, sizes)),
        }
    }

    /// The number of a part is 0 until a thread takes one.
    fn scalar(&self, kind: ArgumentKind, sizes: Sizes) -> Argument {
        scalars::argument(&self.problem, kind, sizes, TestValues::Exact)
            .unwrap_or(Argument::Word(0))
    }

    fn scratch(&self, sizes: Sizes, thread: usize) -> Request {
        let footprint = Footprint::dense(self.query_size(Entry::ScratchBytes, sizes));
        Request { purpose: Use::Scratch(thread), footprint, is_aligned: true }
    }

    /// Calls an entry that takes only sizes.
    fn query_size(&self, entry: Entry, sizes: Sizes) -> usize {
        let size = |kind| self.scalar(kind, sizes);
        let call =
            self.executable.call(entry, entry.arguments(&self.problem).into_iter().map(size));
        // SAFETY: it only computes with sizes.
        unsafe { call.repeat(1) }
    }
}
