//! Runs one command in a process group of its own, and leaves none of that group alive.
//!
//! The command ends when its first process does. Whatever that left in the background is killed,
//! so it can neither hold the pipes open nor disturb the next measurement.

use std::{
    fs::File,
    io::{self, Read},
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::Path,
    process::{Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, retry_on_intr},
    process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid},
};

use super::{command::program_path, janitor::Janitor, transcript::Transcript};
use crate::interference::is_group_stopped;

/// How soon a wait notices a timeout, or that the run is over.
const POLL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
const AT_ONCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 0 };

/// When the command is first checked for having been stopped. That reads all of `/proc`, so the
/// checks grow rarer as it runs.
const FIRST_CHECK: Duration = Duration::from_secs(1);

/// More time between two polls means that the tuner was suspended, and probably its command too.
const LONGEST_GAP: Duration = Duration::from_secs(1);

/// A pipe's usual capacity.
const READ_BYTES: usize = 64 << 10;

/// Enough to empty the largest pipe. A process that has left the group could fill it for ever.
const LAST_READS: usize = 16;

pub(super) enum End {
    Exited(ExitStatus),
    TimedOut,
    /// A signal stopped it or the tuner, so its time would mean nothing.
    Suspended,
    /// The run ended first.
    Stopped,
}

pub(super) struct Finished {
    pub end: End,
    /// Its wall time.
    pub seconds: f64,
    pub transcript: Transcript,
}

/// Where and for how long commands run.
pub(super) struct Launcher<'a> {
    pub folder: &'a Path,
    pub timeout: Duration,
    pub must_stop: &'a dyn Fn() -> bool,
    pub janitor: &'a Janitor,
}

impl Launcher<'_> {
    /// The first word is the program.
    pub fn run(&self, words: &[String]) -> io::Result<Finished> {
        let (exit_signal, exit_notifier) = io::pipe()?;
        let mut command = Command::new(program_path(&words[0], self.folder));
        command.args(&words[1..]).current_dir(self.folder).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (start, mut child) = (Instant::now(), command.spawn()?);
        let group = Pid::from_child(&child);
        self.janitor.watch(Some(group));

        let pipes =
            [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let mut output = Output::new(pipes);
        // The child is reaped only after the kill, so that no other process can get its number.
        let waiter = thread::Builder::new().spawn(move || {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = retry_on_intr(|| waitid(WaitId::Pid(group), options));
            let (seconds, _closed) = (start.elapsed().as_secs_f64(), exit_notifier);
            seconds
        });
        let cut_short = self.follow(&mut output, &exit_signal, group, start);
        let _ = (kill_process_group(group, Signal::KILL), kill_process(group, Signal::KILL));
        self.janitor.watch(None);
        let seconds = waiter.map(|waiter| waiter.join().unwrap_or_default());
        let end = End::Exited(child.wait()?);
        let (end, transcript) = (cut_short?.unwrap_or(end), output.finish()?);
        Ok(Finished { end, seconds: seconds?, transcript })
    }

    /// Reads the output until the process exits, or says why it must not go on.
    fn follow(
        &self,
        output: &mut Output,
        exit_signal: &impl AsFd,
        group: Pid,
        start: Instant,
    ) -> io::Result<Option<End>> {
        let (mut last_poll, mut last_check) = (start, start);
        loop {
            let has_exited = output.wait(Some(exit_signal), &POLL)?.has_exited;
            let is_late = start.elapsed() > self.timeout;
            if last_poll.elapsed() > LONGEST_GAP {
                return Ok(Some(End::Suspended));
            } else if has_exited {
                return Ok(None);
            } else if (self.must_stop)() {
                return Ok(Some(End::Stopped));
            } else if is_late || last_check.elapsed() > FIRST_CHECK.max(start.elapsed() / 4) {
                if is_group_stopped(group) {
                    return Ok(Some(End::Suspended));
                } else if is_late {
                    return Ok(Some(End::TimedOut));
                }
                last_check = Instant::now();
            }
            last_poll = Instant::now();
        }
    }
}

/// A command's standard output and standard error.
struct Output {
    /// Each with its place in the transcript, until it closes.
    pipes: Vec<(usize, File)>,
    buffer: Vec<u8>,
    transcript: Transcript,
}

/// What a wait found.
struct Activity {
    has_read: bool,
    has_exited: bool,
}

impl Output {
    fn new(pipes: [Option<OwnedFd>; 2]) -> Self {
        let pipes = pipes.into_iter().flatten().map(File::from).enumerate().collect();
        Self { pipes, buffer: vec![0; READ_BYTES], transcript: Transcript::default() }
    }

    /// Waits for output or for the signal to close, and reads once from each pipe that is ready.
    fn wait(&mut self, signal: Option<&dyn AsFd>, timeout: &Timespec) -> io::Result<Activity> {
        let files = self.pipes.iter().map(|(_, pipe)| pipe.as_fd()).chain(signal.map(AsFd::as_fd));
        let mut polled =
            Vec::from_iter(files.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)));
        match poll(&mut polled, Some(timeout)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ready = Vec::from_iter(polled.iter().map(|it| !it.revents().is_empty()));
        let has_exited = signal.is_some() && ready.pop() == Some(true);
        let mut closed = Vec::new();
        for ((stream, pipe), _) in self.pipes.iter_mut().zip(&ready).filter(|(_, ready)| **ready) {
            match pipe.read(&mut self.buffer)? {
                0 => closed.push(*stream),
                size => self.transcript.add(*stream, &self.buffer[..size]),
            }
        }
        self.pipes.retain(|(stream, _)| !closed.contains(stream));
        Ok(Activity { has_read: ready.contains(&true), has_exited })
    }

    /// Reads what is left in the pipes.
    fn finish(mut self) -> io::Result<Transcript> {
        for _ in 0..LAST_READS {
            if !self.wait(None, &AT_ONCE)?.has_read {
                break;
            }
        }
        Ok(self.transcript)
    }
}
