//! Kernels for a Rust crate, from a few lines in its `build.rs`.

use std::{
    env,
    ffi::{OsStr, OsString},
    fmt::Display,
    path::{Path, PathBuf},
};

use tilewright_kernels::{Architecture, Illegal};
use tilewright_spaces::workload::{
    Workload, WorkloadError,
    internal::{Journal, is_file},
};

use crate::{
    CacheMode, ExportError, LockError, Member, Platform, PlatformError, Query, Winners, export_rust,
};

/// Writes `kernels.rs` to Cargo's `OUT_DIR`, for the architecture of Cargo's target. It measures
/// nothing, and has Cargo run the script again when an input changes.
///
/// ```no_run
/// tilewright_results::Build::from_lock("tilewright.lock").workload("model.csv").generate();
/// ```
///
/// The crate then has a module for each problem:
///
/// ```text
/// mod kernels {
///     include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is written before `generate`"]
pub struct Build {
    input: Input,
    workloads: Vec<OsString>,
    targets: Vec<String>,
    threads: u32,
    cache: CacheMode,
    is_exact: bool,
    misses: Option<PathBuf>,
    folder: PathBuf,
}

#[derive(Clone, Debug)]
enum Input {
    #[cfg(feature = "sqlite")]
    Database(PathBuf),
    Lock(PathBuf),
}

/// Why a build script gets no kernels.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum BuildError {
    #[error("{0} is not set; Cargo sets it for build scripts")]
    Variable(&'static str),
    #[error("kernels run on Linux, on x86_64 or aarch64; the target is {os} on {architecture}")]
    Unsupported { os: String, architecture: String },
    #[error("none of the named targets has Cargo's architecture, {0}")]
    NoTarget(Architecture),
    #[error("name at least one workload")]
    NoWorkload,
    #[error("not every answer is exact: {}", .0.join("; "))]
    Inexact(Vec<String>),
    #[cfg(feature = "sqlite")]
    #[error(transparent)]
    Database(#[from] crate::DatabaseError),
    #[error(transparent)]
    Lock(#[from] LockError),
    #[error(transparent)]
    Workload(#[from] WorkloadError),
    #[error(transparent)]
    Platform(#[from] PlatformError),
    #[error(transparent)]
    Illegal(#[from] Illegal),
    #[error(transparent)]
    Export(#[from] ExportError),
}

impl Build {
    /// Takes the winners from a database, which must exist.
    #[cfg(feature = "sqlite")]
    pub fn from_database(path: impl Into<PathBuf>) -> Self {
        Self::new(Input::Database(path.into()))
    }

    /// Takes the winners from a lock file, which must exist.
    pub fn from_lock(path: impl Into<PathBuf>) -> Self {
        Self::new(Input::Lock(path.into()))
    }

    fn new(input: Input) -> Self {
        let (workloads, targets, cache, misses, folder) = Default::default();
        Self { input, workloads, targets, threads: 1, cache, is_exact: false, misses, folder }
    }

    /// Adds a CSV file, a shape, a problem's text or a built-in workload.
    pub fn workload(mut self, source: impl AsRef<OsStr>) -> Self {
        self.workloads.push(source.as_ref().to_owned());
        self
    }

    /// Adds a machine, an instruction set, or both as `MACHINE:ISA`. Those of other architectures
    /// are passed over. Without any, the targets are all machines that have results.
    pub fn target(mut self, name: impl Into<String>) -> Self {
        self.targets.push(name.into());
        self
    }

    /// Asks for kernels whose parts this many threads share. The default is 1.
    pub fn threads(self, threads: u32) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Says whether calls find their weights in the caches. By default they do.
    pub fn cache(self, cache: CacheMode) -> Self {
        Self { cache, ..self }
    }

    /// Fails the build, in place of a warning, if an answer is inexact or stale.
    pub fn exact(self, is_exact: bool) -> Self {
        Self { is_exact, ..self }
    }

    /// Appends the problems whose answers are inexact or stale to this workload file.
    pub fn misses(self, path: impl Into<PathBuf>) -> Self {
        Self { misses: Some(path.into()), ..self }
    }

    /// Writes to this folder within `OUT_DIR`, so that a crate can have several modules.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Writes the module, or fails the build with a message.
    pub fn generate(self) {
        if let Err(error) = self.try_generate() {
            tell_cargo("error", error);
        }
    }

    /// Writes the module.
    pub fn try_generate(self) -> Result<(), BuildError> {
        let folder = Path::new(&variable("OUT_DIR")?).join(&self.folder);
        let winners = self.input.read()?;
        let workload = self.read_workload()?;
        let (mut members, mut shortcomings) = (Vec::new(), Vec::new());
        for platform in self.platforms(&winners)? {
            let query = Query { platform, threads: self.threads, cache: self.cache };
            let answers = workload
                .items()
                .iter()
                .map(|item| winners.answer(&item.problem, &query).map(|answer| answer.named(item)));
            let answers = answers.collect::<Result<Vec<_>, _>>()?;
            shortcomings.extend(winners.shortcomings(&query, &answers));
            members.push(Member { platform: query.platform, answers });
        }
        self.note_misses(&workload, &members)?;
        if self.is_exact && !shortcomings.is_empty() {
            return Err(BuildError::Inexact(shortcomings));
        }
        shortcomings.iter().for_each(|sentence| tell_cargo("warning", sentence));
        Ok(export_rust(&members, "")?.write(&folder)?)
    }

    fn read_workload(&self) -> Result<Workload, BuildError> {
        if self.workloads.is_empty() {
            return Err(BuildError::NoWorkload);
        }
        self.workloads.iter().filter(|source| is_file(source)).for_each(watch);
        Ok(Workload::read(&self.workloads, |warning| tell_cargo("warning", warning))?)
    }

    fn platforms(&self, winners: &Winners) -> Result<Vec<Platform>, BuildError> {
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let (os, name) = (text("CARGO_CFG_TARGET_OS")?, text("CARGO_CFG_TARGET_ARCH")?);
        let Some(architecture) = name.parse().ok().filter(|_| os == "linux") else {
            return Err(BuildError::Unsupported { os, architecture: name });
        };
        if self.targets.is_empty() {
            return Ok(winners.fleet(architecture));
        }
        let mut platforms = winners.platforms(&self.targets)?;
        platforms.retain(|platform| platform.target.isa.architecture() == architecture);
        if platforms.is_empty() { Err(BuildError::NoTarget(architecture)) } else { Ok(platforms) }
    }

    fn note_misses(&self, workload: &Workload, members: &[Member]) -> Result<(), WorkloadError> {
        let Some(mut journal) = self.misses.as_deref().map(Journal::new) else { return Ok(()) };
        let pairs = members.iter().flat_map(|member| workload.items().iter().zip(&member.answers));
        pairs
            .filter(|(_, named)| named.answer.is_miss())
            .try_for_each(|(item, _)| journal.add(item))
    }
}

impl Input {
    fn read(&self) -> Result<Winners, BuildError> {
        match self {
            #[cfg(feature = "sqlite")]
            Self::Database(path) => {
                watch(path);
                // A running or killed tuner has its latest winners in the write-ahead log. Watch
                // the log only if it exists, since Cargo reruns the script whenever a path is
                // missing.
                let mut log = path.canonicalize().unwrap_or_default().into_os_string();
                log.push("-wal");
                Some(log).filter(|log| Path::new(log).exists()).into_iter().for_each(watch);
                Ok(Winners::from_database(path)?)
            }
            Self::Lock(path) => {
                watch(path);
                Ok(Winners::from_lock(path)?)
            }
        }
    }
}

fn variable(name: &'static str) -> Result<OsString, BuildError> {
    env::var_os(name).ok_or(BuildError::Variable(name))
}

fn watch(path: impl AsRef<Path>) {
    tell_cargo("rerun-if-changed", path.as_ref().display());
}

/// A line break in a user's text would start another instruction.
fn tell_cargo(instruction: &str, text: impl Display) {
    println!("cargo::{instruction}={}", text.to_string().replace(char::is_control, " "));
}
