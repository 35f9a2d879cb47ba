//! Times a kernel in an [`Arena`]: on one thread or several, with hot or cold caches.
//!
//! All allocation and preparation happens before the clock starts. Nothing here checks a result, so
//! a kernel should have passed on a [`Testbed`](super::Testbed) first.

#![allow(unsafe_code, reason = "calling generated code")]

use std::time::{Duration, Instant};

use super::{
    Arena, RunError,
    arena::{Request, Use},
    call::{Call, Executable},
    data::Layout,
    footprint::Footprint,
    team,
};
use crate::{Entry, Kernel, Problem, Sizes, entry::ArgumentKind, operand::Role};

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

/// Where the value of an argument comes from.
#[derive(Clone, Copy)]
enum Source {
    Value(usize),
    Hot(Request),
    /// Hot too, unless the conditions say otherwise.
    Cold(Request),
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
            let start = Instant::now();
            for (turn, call) in turns.iter().enumerate() {
                // SAFETY: as above.
                unsafe { call.repeat((count - turn).div_ceil(turns.len())) };
            }
            start.elapsed()
        });
        Ok(time)
    }

    /// The number of its parts.
    pub fn parts(&self, sizes: Sizes) -> usize {
        self.query_size(Entry::Parts, sizes)
    }

    /// For cold caches, each of so many calls. For hot ones, a call to repeat at each shift.
    fn prepare(
        &self,
        entry: Entry,
        sizes: Sizes,
        count: usize,
        arena: &mut Arena,
        cold_bytes: usize,
    ) -> Result<Vec<Call<'_>>, RunError> {
        let arguments = entry.arguments(&self.problem).into_iter().enumerate();
        let sources = Vec::from_iter(arguments.map(|(at, kind)| self.source(at, kind, sizes)));
        let shifts = arena.shifts();
        let mut value = |source: &Source, shift: usize| {
            let (request, ring_bytes) = match *source {
                Source::Value(value) => return Ok(value),
                Source::Hot(request) => (request, 0),
                Source::Cold(request) => (request, cold_bytes),
            };
            let shift = if request.is_aligned { 0 } else { shift };
            arena.address(request, ring_bytes).map(|address| address + shift)
        };
        let call = |&shift: &usize| {
            let values = sources.iter().map(|source| value(source, shift));
            Ok(self.executable.call(entry, values.collect::<Result<Vec<_>, _>>()?))
        };
        let turns = if cold_bytes > 0 { count } else { count.min(shifts.len()) };
        shifts.iter().cycle().take(turns).map(call).collect()
    }

    fn source(&self, position: usize, kind: ArgumentKind, sizes: Sizes) -> Source {
        match kind {
            ArgumentKind::Operand(operand) => {
                let purpose = if operand.is_output() { Use::Output } else { Use::Input(position) };
                let footprint = Layout::new(operand, sizes).footprint();
                let request = Request { purpose, footprint, is_aligned: false };
                let is_matrix = matches!(operand.role, Role::A | Role::B | Role::C);
                let is_cold = is_matrix && !self.problem.const_b;
                if is_cold { Source::Cold(request) } else { Source::Hot(request) }
            }
            ArgumentKind::PackedB => {
                let footprint = Footprint::dense(self.query_size(Entry::PackedBBytes, sizes));
                Source::Cold(Request { purpose: Use::Input(position), footprint, is_aligned: true })
            }
            ArgumentKind::Scratch => Source::Hot(self.scratch(sizes, 0)),
            ArgumentKind::Part => Source::Value(0),
            ArgumentKind::Size(dimension) => Source::Value(sizes.to_array()[dimension] as usize),
        }
    }

    fn scratch(&self, sizes: Sizes, thread: usize) -> Request {
        let footprint = Footprint::dense(self.query_size(Entry::ScratchBytes, sizes));
        Request { purpose: Use::Scratch(thread), footprint, is_aligned: true }
    }

    /// Calls an entry that takes only sizes.
    fn query_size(&self, entry: Entry, sizes: Sizes) -> usize {
        let size = |kind| match kind {
            ArgumentKind::Size(dimension) => sizes.to_array()[dimension] as usize,
            _ => 0,
        };
        let call =
            self.executable.call(entry, entry.arguments(&self.problem).into_iter().map(size));
        // SAFETY: it only computes with sizes.
        unsafe { call.repeat(1) }
    }
}
