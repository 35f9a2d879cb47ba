//! The tuner's side: it starts the worker, waits for it no longer than is due, and replaces it.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::PathBuf,
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use rustix::process::Signal;
use tilewright_kernels::Config;
use tilewright_results::internal::Status;

use super::{
    Cores, Rounds, cores,
    protocol::{RaceLength, Reply, Request, Setup, Verdict},
};

/// How soon a wait notices that the run is over.
const POLL: Duration = Duration::from_millis(50);

/// The least time that a request may take before the kernel counts as hung.
const GRACE_SECONDS: f64 = 2.0;

/// How much slower than expected a kernel may be before it counts as hung.
const SLOWDOWN_LIMIT: f64 = 400.0;

/// No kernel raises these. A scheduler or a shutdown sends them to every process of a job.
const OUTSIDE_SIGNALS: [Signal; 4] = [Signal::TERM, Signal::KILL, Signal::INT, Signal::HUP];

/// A program that calls [`serve`](super::serve).
#[derive(Clone, Debug)]
pub struct WorkerCommand {
    /// The executable.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
}

/// Why a request gave no times.
#[derive(Debug)]
pub enum Trouble {
    /// The kernel's fault, with a description.
    Kernel(Status, String),
    /// The run ended first.
    Stopped,
    /// The worker cannot work.
    Worker(String),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::Worker(error.to_string())
    }
}

pub struct Client<'a> {
    command: &'a WorkerCommand,
    must_stop: &'a dyn Fn() -> bool,
    cores: Cores,
    process: Option<Process>,
    /// The last worker ended by one of the [`OUTSIDE_SIGNALS`].
    was_killed: bool,
}

struct Process {
    child: Child,
    input: ChildStdin,
    replies: Receiver<String>,
}

impl Process {
    fn start(command: &WorkerCommand, cores: &Cores) -> io::Result<Self> {
        // In a group of its own, it does not die of the user's Ctrl-C and pass for a crash.
        let mut child = Command::new(&command.program)
            .args(&command.arguments)
            .env(cores::VARIABLE, serde_json::to_string(&cores.numbers)?)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self { child, input, replies })
    }

    fn ask(
        &mut self,
        line: &str,
        patience: f64,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<String, Trouble> {
        // A worker that has died shows below, with its cause.
        let _ = writeln!(self.input, "{line}");
        let start = Instant::now();
        loop {
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Trouble::Kernel(Status::Crashed, self.child.wait()?.to_string()));
                }
                Err(_) if must_stop() => return Err(Trouble::Stopped),
                Err(_) if start.elapsed().as_secs_f64() > patience => {
                    return Err(Trouble::Kernel(
                        Status::TimedOut,
                        format!("no answer in {patience:.1} s"),
                    ));
                }
                Err(_) => {}
            }
        }
    }
}

fn is_from_outside(status: ExitStatus) -> bool {
    OUTSIDE_SIGNALS.iter().any(|signal| status.signal() == Some(signal.as_raw()))
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl<'a> Client<'a> {
    /// Any wait ends soon after `must_stop` holds.
    pub fn new(command: &'a WorkerCommand, cores: Cores, must_stop: &'a dyn Fn() -> bool) -> Self {
        Self { command, must_stop, cores, process: None, was_killed: false }
    }

    /// Times for one operation of the multiply-add loop.
    pub fn peak(&mut self, setup: &Setup) -> Result<Rounds, Trouble> {
        self.with_second_chance(|client| client.ask_without_kernel(setup, &Request::Peak))
    }

    /// Times for one byte of a loop that reads so many.
    pub fn bandwidth(&mut self, setup: &Setup, bytes: usize) -> Result<Rounds, Trouble> {
        let request = Request::Bandwidth { bytes };
        self.with_second_chance(|client| client.ask_without_kernel(setup, &request))
    }

    /// The candidate is contender 0, and the rival 1. `expected` is a fair time for one call.
    pub fn try_out(
        &mut self,
        setup: &Setup,
        candidate: &Config,
        rival: Option<&Config>,
        expected: f64,
    ) -> Result<Rounds, Trouble> {
        let request = Request::Try { candidate: candidate.clone(), rival: rival.cloned() };
        self.ask_on_operands(setup, &request, patience(setup, expected))
    }

    pub fn verify(&mut self, setup: &Setup, config: &Config, expected: f64) -> Result<(), Trouble> {
        self.ask_on_operands(setup, &Request::Verify(config.clone()), patience(setup, expected))
            .map(drop)
    }

    pub fn race(
        &mut self,
        setup: &Setup,
        configs: &[&Config],
        length: RaceLength,
        expected: f64,
    ) -> Result<Rounds, Trouble> {
        let patience = length.seconds + patience(setup, expected) * configs.len() as f64;
        let configs = configs.iter().copied().cloned().collect();
        self.ask_on_operands(setup, &Request::Race { configs, length }, patience)
    }

    /// Making the operands is not held against the kernel.
    fn ask_on_operands(
        &mut self,
        setup: &Setup,
        request: &Request,
        patience: f64,
    ) -> Result<Rounds, Trouble> {
        let prepare = Request::Prepare { thorough: matches!(request, Request::Verify(_)) };
        self.with_second_chance(|client| {
            client.ask_without_kernel(setup, &prepare)?;
            client.ask(setup, request, patience)
        })
    }

    /// A single stall may be the machine's, and a single kill someone else's doing.
    fn with_second_chance(
        &mut self,
        attempt: impl Fn(&mut Self) -> Result<Rounds, Trouble>,
    ) -> Result<Rounds, Trouble> {
        match attempt(self) {
            Err(Trouble::Kernel(Status::TimedOut, _)) => attempt(self),
            Err(_) if self.was_killed => attempt(self),
            outcome => outcome,
        }
    }

    fn ask_without_kernel(&mut self, setup: &Setup, request: &Request) -> Result<Rounds, Trouble> {
        self.ask(setup, request, f64::INFINITY).map_err(|trouble| match trouble {
            Trouble::Kernel(_, detail) => Trouble::Worker(detail),
            other => other,
        })
    }

    fn ask(&mut self, setup: &Setup, request: &Request, patience: f64) -> Result<Rounds, Trouble> {
        if (self.must_stop)() {
            return Err(Trouble::Stopped);
        }
        let start = || Process::start(self.command, &self.cores);
        let mut process = self.process.take().map_or_else(start, Ok)?;
        let line = serde_json::to_string(&(setup, request)).map_err(io::Error::from)?;
        let reply = process.ask(&line, patience, self.must_stop);
        self.was_killed = reply.is_err() && process.child.try_wait()?.is_some_and(is_from_outside);
        let reply = reply?;
        self.process = Some(process);
        match serde_json::from_str::<Reply>(&reply).map_err(io::Error::from)? {
            Ok(Verdict::Right(rounds)) => Ok(rounds),
            Ok(Verdict::Wrong(detail)) => Err(Trouble::Kernel(Status::Wrong, detail)),
            Err(error) => Err(Trouble::Worker(error)),
        }
    }
}

fn patience(setup: &Setup, expected: f64) -> f64 {
    GRACE_SECONDS + SLOWDOWN_LIMIT * expected * setup.sizes.len() as f64
}
