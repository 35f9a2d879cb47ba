//! Shares the parts of calls among threads, as a work-sharing pool does: each takes the next part
//! when it comes free, and spins between calls.
//!
//! The same threads make the warm-up calls and the timed ones. So their cores are awake, and hold
//! their share of the operands, when the clock starts.

#![allow(unsafe_code, reason = "calling generated code")]

use std::{
    hint, iter,
    sync::atomic::{
        AtomicUsize,
        Ordering::{AcqRel, Acquire},
    },
    thread,
    time::{Duration, Instant},
};

use super::call::Call;

const SPINS_BETWEEN_YIELDS: u64 = 1000;

/// The positions of the scratch and of the part's number, among the arguments of `Entry::Part`.
const SCRATCH: usize = 3;
const PART: usize = 4;

/// So many calls, which go through the prepared ones in turn.
pub(super) type Phase<'a> = (&'a [Call<'a>], usize);

/// How far the threads have come in a phase.
#[derive(Default)]
struct Progress {
    ready: AtomicUsize,
    taken: AtomicUsize,
    done: AtomicUsize,
}

/// The time of the second phase, on one thread for each scratch.
///
/// # Safety
/// The calls must be those of `Entry::Part` of a kernel with so many parts, with arguments as its
/// contract asks. The scratches must not overlap.
pub(super) unsafe fn time(
    phases: [Phase; 2],
    parts: usize,
    scratches: &[usize],
    prepare_thread: &(dyn Fn(usize) + Sync),
) -> Duration {
    let progress = <[Progress; 2]>::default();
    let take_part = |thread: usize, (turns, calls): Phase, Progress { ready, taken, done }: &_| {
        ready.fetch_add(1, AcqRel);
        wait_for(ready, scratches.len());
        let (start, tickets) = (Instant::now(), iter::repeat_with(|| taken.fetch_add(1, AcqRel)));
        for ticket in tickets.take_while(|&ticket| ticket < calls * parts) {
            let call = ticket / parts;
            let part = turns[call % turns.len()].with(SCRATCH, scratches[thread]);
            wait_for(done, call * parts);
            // SAFETY: the caller vouches for the arguments. The parts of one call write disjoint
            // elements, and the call before has ended.
            unsafe { part.with(PART, ticket % parts).repeat(1) };
            done.fetch_add(1, AcqRel);
        }
        wait_for(done, calls * parts);
        start.elapsed()
    };
    let work = |thread| {
        take_part(thread, phases[0], &progress[0]);
        take_part(thread, phases[1], &progress[1])
    };
    longest_time(scratches.len(), prepare_thread, work)
}

/// Runs the work on each thread, and returns the longest time. A thread may start its clock late,
/// even after the others have done all the work, so only the first to start has the true time.
fn longest_time(
    threads: usize,
    prepare_thread: &(dyn Fn(usize) + Sync),
    work: impl Fn(usize) -> Duration + Copy + Send,
) -> Duration {
    thread::scope(|scope| {
        let spawn = |thread| {
            scope.spawn(move || {
                prepare_thread(thread);
                work(thread)
            })
        };
        let others: Vec<_> = (1..threads).map(spawn).collect();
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

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::{Entry, Problem, entry::ArgumentKind};

    static SEEN: Mutex<Vec<[usize; 3]>> = Mutex::new(Vec::new());

    extern "C" fn note(
        turn: usize,
        _: usize,
        _: usize,
        scratch: usize,
        part: usize,
        _: usize,
    ) -> usize {
        SEEN.lock().unwrap().push([turn, part, scratch]);
        0
    }

    #[test]
    fn every_part_of_every_call_runs_once_and_the_calls_in_order() {
        let arguments = Entry::Part.arguments(&Problem::new(2, 2, 2));
        assert_eq!(
            [arguments[SCRATCH], arguments[PART]],
            [ArgumentKind::Scratch, ArgumentKind::Part]
        );

        // SAFETY: an empty slice is valid at any address that is not null.
        let code = unsafe { std::slice::from_raw_parts(note as *const u8, 0) };
        let [warm_up, first, second] = [0, 1, 2].map(|turn| Call::new(code, [turn; 5]));
        // SAFETY: the function only takes notes.
        unsafe { time([(&[warm_up], 1), (&[first, second], 2)], 3, &[70, 80], &|_| {}) };
        let mut seen = SEEN.lock().unwrap().clone();
        assert!(
            seen.is_sorted_by_key(|it| it[0]) && seen.iter().all(|it| [70, 80].contains(&it[2]))
        );
        seen.sort_unstable();
        assert!(seen.iter().map(|it| [it[0], it[1]]).eq((0..9).map(|at| [at / 3, at % 3])));
    }
}
