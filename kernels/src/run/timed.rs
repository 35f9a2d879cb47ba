//! Times a loaded kernel: on one thread or several, with hot or cold caches.
//!
//! All allocation and preparation happens before the clock starts.

#![allow(unsafe_code, reason = "calling generated code")]

use std::{
    hint,
    sync::{
        PoisonError,
        atomic::{
            AtomicUsize,
            Ordering::{AcqRel, Acquire},
        },
    },
    thread,
    time::{Duration, Instant},
};

use super::{LoadedKernel, RunError, call::Call, cold::ColdPool};
use crate::{Entry, entry::ArgumentKind, operand::Role};

const SPINS_BETWEEN_YIELDS: u64 = 1000;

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

/// The arguments that a call takes in place of the testbed's own.
type Substitutes = Vec<(ArgumentKind, usize)>;

impl LoadedKernel {
    /// The time of so many calls, one after another.
    pub fn time(&mut self, calls: usize, conditions: Conditions) -> Result<Duration, RunError> {
        let testbed = self.testbed.clone();
        let c = testbed.lock_c();
        let mut cold_pool = testbed.cold_pool.lock().unwrap_or_else(PoisonError::into_inner);
        let mut turns = self.cold_turns(&mut cold_pool, calls, conditions.cold_bytes)?;
        turns.iter_mut().for_each(|turn| turn.push((self.testbed.output(), c.address())));
        // A caller has no reason to hand a single part to another thread.
        if conditions.threads > 1 && self.parts() > 1 {
            return self.time_in_parts(&turns, calls, conditions);
        }
        let prepared: Vec<Call> = turns.iter().map(|turn| self.call(Entry::Run, turn)).collect();
        let start = Instant::now();
        for call in &prepared {
            // SAFETY: the buffers have the sizes that the kernel asked for, and we hold the locks
            // on all that it writes.
            unsafe { call.repeat(calls / prepared.len()) };
        }
        Ok(start.elapsed())
    }

    /// For cold caches, each call's stretches of the pool. For hot ones, one empty set for all
    /// calls.
    fn cold_turns(
        &self,
        cold_pool: &mut Option<ColdPool>,
        calls: usize,
        cold_bytes: usize,
    ) -> Result<Vec<Substitutes>, RunError> {
        if cold_bytes == 0 {
            return Ok(vec![Vec::new()]);
        }
        let cold = match self.packed_b() {
            Some(packed) => vec![(ArgumentKind::PackedB, packed.len())],
            None => {
                let inputs = self.testbed.inputs.iter();
                let inputs =
                    inputs.filter(|(operand, _)| matches!(operand.role, Role::A | Role::B));
                let sizes = inputs
                    .map(|(operand, data)| (ArgumentKind::Operand(*operand), data.bytes().len()));
                sizes.chain([(self.testbed.output(), self.testbed.old_c.len())]).collect()
            }
        };
        let needed = cold_bytes + 2 * cold.iter().map(|(_, bytes)| bytes + 64).sum::<usize>();
        let cold_pool = match cold_pool.take().filter(|cold_pool| cold_pool.len() >= needed) {
            Some(known) => cold_pool.insert(known),
            None => cold_pool.insert(ColdPool::new(needed)?),
        };
        let mut turn = || cold.iter().map(|&(kind, bytes)| (kind, cold_pool.take(bytes))).collect();
        Ok((0..calls).map(|_| turn()).collect())
    }

    /// Threads take parts as they come free, as a work-sharing pool does, and spin between calls.
    fn time_in_parts(
        &self,
        turns: &[Substitutes],
        calls: usize,
        conditions: Conditions,
    ) -> Result<Duration, RunError> {
        let scratches = (0..conditions.threads).map(|_| self.testbed.buffer(self.scratch_bytes()));
        let scratches = scratches.collect::<Result<Vec<_>, _>>()?;
        let (parts, threads) = (self.parts(), conditions.threads);
        let arguments = Entry::Part.arguments(&self.testbed.problem);
        let part_position =
            arguments.iter().take_while(|&&kind| kind != ArgumentKind::Part).count();
        let [ready, taken, done] = [0; 3].map(AtomicUsize::new);

        let work = |thread: usize| {
            let with_scratch = |turn: &Substitutes| {
                [&turn[..], &[(ArgumentKind::Scratch, scratches[thread].address())]].concat()
            };
            let prepared: Vec<Call> =
                turns.iter().map(|turn| self.call(Entry::Part, &with_scratch(turn))).collect();
            ready.fetch_add(1, AcqRel);
            wait_for(&ready, threads);
            let start = Instant::now();
            for ticket in std::iter::repeat_with(|| taken.fetch_add(1, AcqRel))
                .take_while(|&ticket| ticket < calls * parts)
            {
                let call = ticket / parts;
                let part = prepared[call % prepared.len()].with(part_position, ticket % parts);
                wait_for(&done, call * parts);
                // SAFETY: as in `time`. Each thread has its own scratch, the parts of one call
                // write disjoint elements, and the call before has ended.
                unsafe { part.repeat(1) };
                done.fetch_add(1, AcqRel);
            }
            wait_for(&done, calls * parts);
            start.elapsed()
        };
        Ok(longest_time(conditions, work))
    }
}

/// Runs the work on each thread, and returns the longest time. A thread may start its clock late,
/// even after the others have done all the work, so only the first to start has the true time.
fn longest_time(
    conditions: Conditions,
    work: impl Fn(usize) -> Duration + Copy + Send,
) -> Duration {
    thread::scope(|scope| {
        let spawn = |thread| {
            scope.spawn(move || {
                (conditions.prepare_thread)(thread);
                work(thread)
            })
        };
        let others: Vec<_> = (1..conditions.threads).map(spawn).collect();
        let own = work(0);
        others.into_iter().filter_map(|other| other.join().ok()).fold(own, Duration::max)
    })
}

fn wait_for(counter: &AtomicUsize, count: usize) {
    // The thread that is waited for may share this core: a new one starts on its parent's, and
    // pinning may put two on one. So the spinning yields now and then.
    for spins in (1..).take_while(|_| counter.load(Acquire) < count) {
        if spins % SPINS_BETWEEN_YIELDS == 0 { thread::yield_now() } else { hint::spin_loop() }
    }
}
