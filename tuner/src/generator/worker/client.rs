//! The tuner's side of the protocol: starts the worker, enforces timeouts, and replaces a worker
//! that has crashed or hung.
//!
//! A worker that leaves a request unanswered is killed, so a late reply cannot be mistaken for the
//! next one.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdin, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use tilewright_results::internal::Status;

use super::{
    cores::{self, Cores},
    protocol::{Reply, Request, Setup, Verdict},
};
use crate::{
    helper::{HelperCommand, was_killed_from_outside},
    provider::{Failure, Trouble},
    race::Rounds,
};

/// How soon a wait notices that the run is over.
const POLL: Duration = Duration::from_millis(50);

type MustStop<'a> = &'a dyn Fn() -> bool;

pub struct Client {
    command: HelperCommand,
    cores: Cores,
    process: Option<Process>,
    /// The last worker was killed from outside, as by the out-of-memory killer.
    was_killed: bool,
}

struct Process {
    child: Child,
    input: ChildStdin,
    replies: Receiver<String>,
}

impl Process {
    fn start(command: &HelperCommand, cores: &Cores) -> io::Result<Self> {
        let cores = serde_json::to_string(&cores.numbers)?;
        let mut child =
            command.command().env(cores::VARIABLE, cores).stdout(Stdio::piped()).spawn()?;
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

    fn ask(&mut self, line: &str, timeout: f64, must_stop: MustStop) -> Result<String, Trouble> {
        // If the worker has died, the loop below reports that with its exit status.
        let _ = writeln!(self.input, "{line}");
        let start = Instant::now();
        loop {
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.child.wait().map_err(broken)?;
                    return Err(Failure::new(Status::Crashed, status.to_string()).into());
                }
                Err(_) if must_stop() => return Err(Trouble::Stopped),
                Err(_) if start.elapsed().as_secs_f64() > timeout => {
                    let detail = format!("no answer in {timeout:.1} s");
                    return Err(Failure::new(Status::TimedOut, detail).into());
                }
                Err(_) => {}
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Client {
    pub fn new(command: HelperCommand, cores: Cores) -> Self {
        Self { command, cores, process: None, was_killed: false }
    }

    /// For a request that runs no kernel, so that any failure is the worker's own.
    pub fn measure_machine(
        &mut self,
        setup: &Setup,
        request: &Request,
        must_stop: MustStop,
    ) -> Result<Rounds, Trouble> {
        self.with_retry(|client| client.ask_without_kernel(setup, request, must_stop))
    }

    /// For a request that runs kernels. Preparing the operands does not count against the timeout.
    pub fn run_kernels(
        &mut self,
        setup: &Setup,
        request: &Request,
        timeout: f64,
        must_stop: MustStop,
    ) -> Result<Rounds, Trouble> {
        let prepare = Request::Prepare { thorough: matches!(request, Request::Verify(_)) };
        self.with_retry(|client| {
            client.ask_without_kernel(setup, &prepare, must_stop)?;
            client.ask(setup, request, timeout, must_stop)
        })
    }

    /// Retries once after a timeout or a kill from outside, since neither need be the kernel's
    /// fault.
    fn with_retry(
        &mut self,
        attempt: impl Fn(&mut Self) -> Result<Rounds, Trouble>,
    ) -> Result<Rounds, Trouble> {
        match attempt(self) {
            Err(Trouble::Failed(Failure { status: Status::TimedOut, .. })) => attempt(self),
            Err(_) if self.was_killed => attempt(self),
            outcome => outcome,
        }
    }

    fn ask_without_kernel(
        &mut self,
        setup: &Setup,
        request: &Request,
        must_stop: MustStop,
    ) -> Result<Rounds, Trouble> {
        self.ask(setup, request, f64::INFINITY, must_stop).map_err(|trouble| match trouble {
            Trouble::Failed(failure) => broken(failure.detail),
            other => other,
        })
    }

    fn ask(
        &mut self,
        setup: &Setup,
        request: &Request,
        timeout: f64,
        must_stop: MustStop,
    ) -> Result<Rounds, Trouble> {
        if must_stop() {
            return Err(Trouble::Stopped);
        }
        let start = || Process::start(&self.command, &self.cores).map_err(broken);
        let mut process = self.process.take().map_or_else(start, Ok)?;
        let line = serde_json::to_string(&(setup, request)).map_err(broken)?;
        let reply = process.ask(&line, timeout, must_stop);
        self.was_killed = reply.is_err()
            && process.child.try_wait().map_err(broken)?.is_some_and(was_killed_from_outside);
        let reply = reply?;
        self.process = Some(process);
        match serde_json::from_str::<Reply>(&reply).map_err(broken)?.map_err(broken)? {
            Verdict::Right(rounds) => Ok(rounds),
            Verdict::Wrong(detail) => Err(Failure::new(Status::Wrong, detail).into()),
        }
    }
}

pub fn broken(cause: impl std::fmt::Display) -> Trouble {
    Trouble::Broken(format!("the worker process failed: {cause}"))
}
