//! Builds each candidate once, into a folder of its own, and runs it once for each sample.
//!
//! Every run is also a check: it must exit with status 0. A folder lasts as long as its config may
//! be raced again.

use std::{
    collections::HashMap,
    io::{self, ErrorKind},
    ops::RangeInclusive,
    os::unix::process::ExitStatusExt,
    time::Instant,
};

use rand::{SeedableRng, rngs::StdRng};
use rustix::io::Errno;
use tempfile::TempDir;
use tilewright_results::internal::Status;

use super::{
    instance::Instance,
    janitor::Janitor,
    process::{End, Finished, Launcher},
};
use crate::{
    interference::{Interference, Setback, persist},
    provider::{Disturbance, Failure, Runner, Supervisor, Trouble},
    race::{self, Heat, RaceLength, Rounds},
};

/// A run is a whole benchmark, so a duel has few rounds. Winning all four by luck is as unlikely as
/// winning six of a kernel's seven.
const DUEL_ROUNDS: usize = 4;

/// A new config that is killed this often, while a sound one survives each time in between, brings
/// that on itself, as by taking all memory.
const LONE_KILLS: u32 = 5;

/// How the detail of its trial says so.
pub(super) const KILLED_ALONE: &str = "in every attempt, unlike other configs";

/// The times that a run may report.
const PLAUSIBLE_SECONDS: RangeInclusive<f64> = 1e-14..=1e14;

pub(super) struct CommandRunner<'a> {
    instance: &'a Instance,
    launcher: Launcher<'a>,
    /// By config.
    built: HashMap<String, Candidate>,
    rng: StdRng,
    warn: &'a dyn Fn(Disturbance),
    /// Whether the last run printed its time.
    was_reported: Option<bool>,
}

struct Candidate {
    _folder: TempDir,
    run: Vec<String>,
    /// The wall time of its last run, once one has passed.
    wall_seconds: Option<f64>,
}

impl<'a> CommandRunner<'a> {
    pub fn new(instance: &'a Instance, janitor: &'a Janitor, supervisor: Supervisor<'a>) -> Self {
        let (folder, timeout) = (&instance.file.folder, instance.file.timeout);
        let launcher = Launcher { folder, timeout, must_stop: supervisor.must_stop, janitor };
        let (rng, warn) = (StdRng::seed_from_u64(0), supervisor.warn);
        Self { instance, launcher, built: HashMap::new(), rng, warn, was_reported: None }
    }

    fn build(&self, config: &str) -> Result<Candidate, Trouble> {
        self.build_with(config, |words| self.execute(words, self.control()))
    }

    fn build_with(
        &self,
        config: &str,
        execute: impl Fn(&[String]) -> Result<Finished, Trouble>,
    ) -> Result<Candidate, Trouble> {
        let unbuilt = |cause| Failure::new(Status::NotGenerated, cause);
        let folder = tempfile::Builder::new().prefix("c").tempdir_in(&self.launcher.janitor.folder);
        let folder = folder.map_err(|it| Trouble::Broken(format!("a candidate's folder: {it}")))?;
        let values = self.instance.parse(config).map_err(unbuilt)?;
        let context = self.instance.context(&values, folder.path().to_str());
        if let Some(build) = &self.instance.file.build {
            let words = build.render(&context).map_err(|it| unbuilt(it.cause))?;
            let mut finished = execute(&words)?;
            self.judge("build", &mut finished, [Status::NotGenerated; 2])?;
        }
        let run = self.instance.file.run.render(&context).map_err(|it| unbuilt(it.cause))?;
        Ok(Candidate { _folder: folder, run, wall_seconds: None })
    }

    /// The time of one run, after the build if that is still to do.
    fn sample(&mut self, config: &str) -> Result<f64, Trouble> {
        let mut candidate = self.built.remove(config).map_or_else(|| self.build(config), Ok)?;
        let has_passed = candidate.wall_seconds.is_some();
        let control = self.control().filter(|_| !has_passed);
        let mut finished = self.execute(&candidate.run, control)?;
        // A command that has passed before may have met a passing stall.
        if has_passed && matches!(finished.end, End::TimedOut) {
            finished = self.execute(&candidate.run, None)?;
        }
        self.judge("run", &mut finished, [Status::Wrong, Status::Crashed])?;
        let seconds = reported_seconds(&mut finished)?;
        let is_reported = finished.transcript.seconds().is_some();
        match self.was_reported.replace(is_reported) {
            None if !is_reported => (self.warn)(Disturbance::WallClock),
            Some(was_reported) if was_reported != is_reported => {
                (self.warn)(Disturbance::MixedClocks);
            }
            _ => {}
        }
        candidate.wall_seconds = Some(finished.seconds);
        self.built.insert(config.to_owned(), candidate);
        Ok(seconds)
    }

    /// Repeats the command while others interfere with it. After each kill it runs the `control`, a
    /// config that has passed. If that keeps surviving, the kills count as the command's own
    /// result.
    fn execute(&self, words: &[String], control: Option<&str>) -> Result<Finished, Trouble> {
        let mut lone_kills = 0;
        persist(&format!("the command {}", words[0]), self.launcher.must_stop, || {
            let finished = self.execute_once(words)?;
            let kill = match finished.end {
                End::Exited(status) => Interference::ending_command(status),
                End::Suspended => return Err(Interference::Stopped.into()),
                End::TimedOut | End::Stopped => None,
            };
            let Some(kill) = kill else { return Ok(finished) };
            lone_kills =
                if control.is_some_and(|it| self.survives(it)) { lone_kills + 1 } else { 0 };
            if lone_kills == LONE_KILLS { Ok(finished) } else { Err(Setback::from(kill)) }
        })
    }

    /// The config with the longest run of those that have passed, since that is the likeliest to
    /// meet a killer.
    fn control(&self) -> Option<&str> {
        let passed = self.built.iter().filter_map(|(config, it)| Some((config, it.wall_seconds?)));
        passed.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(config, _)| config.as_str())
    }

    /// Whether the config builds and passes at the first attempt.
    fn survives(&self, config: &str) -> bool {
        let built = self.build_with(config, |words| self.execute_once(words));
        let finished = built.and_then(|candidate| self.execute_once(&candidate.run));
        finished.is_ok_and(|it| matches!(it.end, End::Exited(status) if status.success()))
    }

    fn execute_once(&self, words: &[String]) -> Result<Finished, Trouble> {
        if (self.launcher.must_stop)() {
            return Err(Trouble::Stopped);
        }
        let finished = self.launcher.run(words);
        // Otherwise, the times of new code would be stored under the fingerprints of the old.
        if let Some(source) = self.instance.file.sources.iter().find(|it| it.has_changed()) {
            let path = source.path.display();
            return Err(Trouble::Broken(format!("{path} changed during the run; tune again")));
        }
        finished.map_err(|error| unstartable(&words[0], &error))
    }

    /// Turns a bad end into a failure, with one status for an exit and another for a signal.
    fn judge(
        &self,
        command: &str,
        finished: &mut Finished,
        [exited, signalled]: [Status; 2],
    ) -> Result<(), Trouble> {
        let (status, cause) = match finished.end {
            End::Exited(status) if status.success() => return Ok(()),
            End::Stopped => return Err(Trouble::Stopped),
            // A signal that ends the run may have reached the command too.
            _ if (self.launcher.must_stop)() => return Err(Trouble::Stopped),
            End::Exited(status) if Interference::ending_command(status).is_some() => {
                (signalled, format!("{status} {KILLED_ALONE}"))
            }
            End::Exited(status) if status.signal().is_some() => (signalled, status.to_string()),
            End::Exited(status) => (exited, status.to_string()),
            End::TimedOut | End::Suspended => (Status::TimedOut, timeout_cause(self.instance)),
        };
        let tail = finished.transcript.tail();
        let printed = if tail.is_empty() { "" } else { "; its output ends: " };
        Err(Failure::new(status, format!("{command}: {cause}{printed}{tail}")).into())
    }
}

/// How the detail of a trial names the timeout that it hit.
pub(super) fn timeout_cause(instance: &Instance) -> String {
    format!("killed after {}", humantime::format_duration(instance.file.timeout))
}

fn reported_seconds(finished: &mut Finished) -> Result<f64, Failure> {
    let Some(text) = finished.transcript.seconds() else { return Ok(finished.seconds) };
    text.parse().ok().filter(|seconds| PLAUSIBLE_SECONDS.contains(seconds)).ok_or_else(|| {
        let cause = format!("run printed seconds={text}, where a number above 0 must stand alone");
        Failure::new(Status::ImplausibleTime, cause)
    })
}

/// A lack of processes, memory or open files is no config's fault. A missing program is.
fn unstartable(program: &str, error: &io::Error) -> Trouble {
    let cause = format!("{program} cannot be started: {error}");
    let is_shortage = matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::OutOfMemory)
        || matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE));
    if is_shortage {
        Trouble::Broken(cause)
    } else {
        Failure::new(Status::NotGenerated, cause).into()
    }
}

impl Runner for CommandRunner<'_> {
    fn screen(
        &mut self,
        candidate: &str,
        rival: Option<&str>,
        bucket: Option<usize>,
    ) -> Result<Rounds, Trouble> {
        // The build comes first, so that it does not lie between the two samples of a round.
        if !self.built.contains_key(candidate) {
            self.built.insert(candidate.to_owned(), self.build(candidate)?);
        }
        let field = Vec::from_iter([candidate].into_iter().chain(rival));
        self.race(&field, bucket, RaceLength::Screening { seconds: 0.0 }.into())
    }

    /// Each run has made the only check that there is.
    fn verify(&mut self, _: &str) -> Result<(), Trouble> {
        Ok(())
    }

    fn race(
        &mut self,
        field: &[&str],
        _: Option<usize>,
        Heat { length, .. }: Heat,
    ) -> Result<Rounds, Trouble> {
        let (start, mut rng) = (Instant::now(), StdRng::from_rng(&mut self.rng));
        let sample = |contender: usize, _| {
            self.sample(field[contender]).map_err(|trouble| trouble.blaming(field[contender]))
        };
        race::run(length, [field.len(), 1], &mut rng, || start.elapsed().as_secs_f64(), sample)
    }

    fn sample_seconds(&self) -> f64 {
        let times = Vec::from_iter(self.built.values().filter_map(|it| it.wall_seconds));
        if times.is_empty() { 0.0 } else { times.iter().sum::<f64>() / times.len() as f64 }
    }

    fn duel_length(&self) -> (usize, f64) {
        (DUEL_ROUNDS, 0.0)
    }

    fn keep_only(&mut self, configs: &[&str]) {
        self.built.retain(|config, _| configs.contains(&config.as_str()));
    }
}
