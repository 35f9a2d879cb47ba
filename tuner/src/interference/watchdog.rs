//! Tells a process that is slow from one that is not allowed to run.
//!
//! A process is judged by its progress, so work may take any time. Time in which it could not run,
//! or in which the watcher itself was suspended, counts against no timeout.

use std::time::{Duration, Instant};

use procfs::{
    FromRead,
    process::{Stat, all_processes},
};
use rustix::process::Pid;

use super::Interference;

/// A limiter such as `cpulimit` stops a process for less.
const LONGEST_STOP: Duration = Duration::from_secs(1);

/// A process that is not stopped may be waiting for swap.
const LONGEST_STALL: Duration = Duration::from_secs(10);

/// More time between two looks means that the whole job was suspended.
const LONGEST_STEP: Duration = Duration::from_millis(250);

/// States in `/proc/PID/stat`.
const RUNNABLE: char = 'R';
const STOPPED: char = 'T';

/// Watches one task of a process that only computes.
pub struct Watchdog {
    process: u32,
    last_look: Instant,
    /// Clock ticks on a processor, plus page faults.
    progress: Option<u64>,
    working: Duration,
    /// Since the last progress.
    idle: Duration,
}

impl Watchdog {
    pub fn new(process: u32) -> Self {
        let (working, idle) = Default::default();
        Self { process, last_look: Instant::now(), progress: None, working, idle }
    }

    /// How long the process has worked so far. Call it several times a second.
    pub fn look(&mut self) -> Result<Duration, Interference> {
        let step = self.last_look.elapsed();
        self.last_look += step;
        match Stat::from_file(format!("/proc/{}/stat", self.process)) {
            Ok(it) => self.note(step, it.state, it.utime + it.stime + it.minflt + it.majflt),
            Err(_) => self.note(step, RUNNABLE, 0),
        }
    }

    fn note(
        &mut self,
        step: Duration,
        state: char,
        progress: u64,
    ) -> Result<Duration, Interference> {
        let step = step.min(LONGEST_STEP);
        if self.progress.replace(progress) != Some(progress) || state == RUNNABLE {
            (self.working, self.idle) = (self.working + step, Duration::ZERO);
        } else {
            self.idle += step;
        }
        match state {
            STOPPED if self.idle > LONGEST_STOP => Err(Interference::Stopped),
            _ if self.idle > LONGEST_STALL => Err(Interference::Stalled),
            _ => Ok(self.working),
        }
    }
}

/// Whether a member of the process group is stopped, and no other one is computing.
pub fn is_group_stopped(group: Pid) -> bool {
    let stats = all_processes().into_iter().flatten().filter_map(|it| it.ok()?.stat().ok());
    let members = stats.filter(|it| it.pgrp == group.as_raw_pid());
    let states = Vec::from_iter(members.map(|it| it.state));
    states.contains(&STOPPED) && !states.contains(&RUNNABLE)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: Duration = Duration::from_millis(100);

    fn after(looks: u64, state: char, progress: fn(u64) -> u64) -> Result<Duration, Interference> {
        let mut watchdog = Watchdog::new(0);
        (0..looks).try_fold(Duration::ZERO, |_, look| watchdog.note(STEP, state, progress(look)))
    }

    #[test]
    fn work_may_take_hours_while_it_makes_progress_or_waits_for_a_core() {
        assert!(after(100_000, 'D', |look| look / 50).is_ok());
        assert_eq!(after(100_000, RUNNABLE, |_| 7), Ok(STEP * 100_000));
    }

    #[test]
    fn a_process_without_progress_is_given_up_and_its_wait_is_no_work() {
        assert_eq!(after(8, STOPPED, |_| 7), Ok(STEP));
        assert_eq!(after(20, STOPPED, |_| 7), Err(Interference::Stopped));
        assert_eq!(after(20, 'S', |_| 7), Ok(STEP));
        assert_eq!(after(200, 'S', |_| 7), Err(Interference::Stalled));
    }

    #[test]
    fn a_suspension_of_the_whole_job_is_no_work() {
        let night = Duration::from_secs(30_000);
        assert_eq!(Watchdog::new(0).note(night, RUNNABLE, 1), Ok(LONGEST_STEP));
    }
}
