//! What others do to the processes that measure, and what a run does about it.
//!
//! Interference is never a config's fault. The work is repeated after ever longer pauses, and if
//! the interference goes on, the run ends with its cause.

mod watchdog;

use std::{
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    thread,
    time::{Duration, Instant},
};

use signal_hook::{consts::*, low_level::signal_name};

pub use self::watchdog::{Watchdog, is_group_stopped};
use crate::provider::Trouble;

/// With their pauses, these last about 12 seconds.
const ATTEMPTS: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(20);

/// If the run ends after this many setbacks in a row, they are reported as its cause.
const STREAK: u32 = 3;

/// What faulty code raises.
const FAULTS: [i32; 7] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGABRT];

/// What a program brings on itself with its own pipes, timers and files.
const SELF_INFLICTED: [i32; 5] = [SIGPIPE, SIGALRM, SIGVTALRM, SIGPROF, SIGXFSZ];

/// A shell exits with this plus the signal that killed its child.
const SHELL_SIGNAL_BASE: i32 = 128;

/// What happened to a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Interference {
    #[error("was killed from outside, by {}", describe(*.0))]
    Killed(i32),
    #[error("was stopped, as by SIGSTOP")]
    Stopped,
    #[error("got no processor time, as in a frozen control group")]
    Stalled,
}

impl Interference {
    /// For the worker, whose kernels can only fault.
    pub fn ending_worker(status: ExitStatus) -> Option<Self> {
        status.signal().filter(|signal| !FAULTS.contains(signal)).map(Self::Killed)
    }

    /// For a user's command. If that is a script, the victim is usually a child of it.
    pub fn ending_command(status: ExitStatus) -> Option<Self> {
        let of_child = status.code().map(|code| code - SHELL_SIGNAL_BASE);
        let of_child = of_child.filter(|signal| [SIGKILL, SIGTERM].contains(signal));
        let is_own = status.signal().is_some_and(|signal| SELF_INFLICTED.contains(&signal));
        Self::ending_worker(status).filter(|_| !is_own).or(of_child.map(Self::Killed))
    }
}

fn describe(signal: i32) -> String {
    match signal {
        SIGKILL => "SIGKILL, which the kernel sends when memory runs out".to_owned(),
        _ => signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned),
    }
}

/// Why one attempt gave no result.
pub enum Setback {
    /// Another attempt may succeed.
    Interference(Interference),
    /// It would end the same way.
    Trouble(Trouble),
}

impl From<Interference> for Setback {
    fn from(interference: Interference) -> Self {
        Self::Interference(interference)
    }
}

impl From<Trouble> for Setback {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

/// Repeats the attempt until nothing interferes with it. `victim` names its process for the user.
pub fn persist<T>(
    victim: &str,
    must_stop: &dyn Fn() -> bool,
    mut attempt: impl FnMut() -> Result<T, Setback>,
) -> Result<T, Trouble> {
    let (mut setbacks, mut complaint) = (0, String::new());
    while setbacks < ATTEMPTS {
        if setbacks > 0 {
            pause(FIRST_PAUSE * (1 << (setbacks - 1)), must_stop);
        }
        match attempt() {
            Ok(result) => return Ok(result),
            Err(Setback::Trouble(Trouble::Stopped)) if setbacks >= STREAK => break,
            Err(Setback::Trouble(trouble)) => return Err(trouble),
            Err(Setback::Interference(cause)) => complaint = format!("{victim} {cause}"),
        }
        setbacks += 1;
    }
    Err(Trouble::Broken(format!("{complaint}; the run ends after {setbacks} attempts in a row")))
}

fn pause(length: Duration, must_stop: &dyn Fn() -> bool) {
    let start = Instant::now();
    while start.elapsed() < length && !must_stop() {
        thread::sleep(POLL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_process_cannot_have_done_itself_is_interference() {
        let verdicts = |status| {
            let status = ExitStatus::from_raw(status);
            [Interference::ending_worker(status), Interference::ending_command(status)]
        };
        for signal in [SIGKILL, SIGTERM, SIGUSR1, SIGQUIT, SIGXCPU] {
            assert_eq!(verdicts(signal), [Some(Interference::Killed(signal)); 2]);
        }
        assert_eq!(verdicts(SIGALRM), [Some(Interference::Killed(SIGALRM)), None]);
        assert_eq!(verdicts(137 << 8), [None, Some(Interference::Killed(SIGKILL))]);
        for status in [SIGSEGV, SIGILL, SIGABRT, 0, 1 << 8, 139 << 8] {
            assert_eq!(verdicts(status), [None; 2]);
        }
    }

    #[test]
    fn a_run_that_ends_in_a_streak_of_setbacks_names_them() {
        let outcome = |setbacks: u32| {
            let mut left = 0..setbacks;
            persist::<()>("it", &|| true, || match left.next() {
                Some(_) => Err(Interference::Stopped.into()),
                None => Err(Trouble::Stopped.into()),
            })
        };
        assert!(matches!(outcome(1), Err(Trouble::Stopped)));
        assert!(matches!(outcome(STREAK), Err(Trouble::Broken(it)) if it.contains("SIGSTOP")));
    }
}
