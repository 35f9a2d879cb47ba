//! Runs `iree-compile`, for the host's CPU unless the user's flags name a target.

use std::{
    ffi::{OsStr, OsString},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use crate::cli::{Failure, output};

/// The releases that the export is tested with, without their patch numbers.
const TESTED: [&str; 1] = ["3.14"];

/// Flags that target the host. Each is dropped if a user's flag has one of the prefixes beside it.
const DEFAULT_FLAGS: [(&str, &[&str]); 3] = [
    ("--iree-hal-target-device=local", &["--iree-hal-target-"]),
    (
        "--iree-hal-local-target-device-backends=llvm-cpu",
        &["--iree-hal-target-backends", "--iree-hal-local-target-"],
    ),
    (HOST_CPU, &["--iree-llvmcpu-target-"]),
];

const HOST_CPU: &str = "--iree-llvmcpu-target-cpu=host";

/// The weights' values are most of a model's text, and a failure would print all of it.
const BRIEF_FLAGS: [&str; 3] = [
    "--mlir-elide-elementsattrs-if-larger=16",
    "--mlir-elide-resource-strings-if-larger=64",
    "--mlir-print-op-on-diagnostic=false",
];

pub struct Compiler {
    program: PathBuf,
    flags: Vec<OsString>,
}

impl Compiler {
    /// Warns of an untested version.
    pub fn new(program: PathBuf, mut flags: Vec<OsString>) -> Result<Self, Failure> {
        let is_given =
            |start: &&str| flags.iter().any(|it| it.to_string_lossy().starts_with(start));
        let defaults = DEFAULT_FLAGS.iter().filter(|(_, prefixes)| !prefixes.iter().any(is_given));
        flags.extend(Vec::from_iter(defaults.map(|(flag, _)| OsString::from(flag))));
        let compiler = Self { program, flags };
        let banner = compiler.call(["--version"])?.stdout;
        let banner = String::from_utf8_lossy(&banner);
        let version =
            banner.split_once("compiler version").and_then(|(_, it)| it.split_whitespace().next());
        let is_tested =
            |it: &str| TESTED.iter().any(|tested| it.starts_with(&format!("{tested}.")));
        if !version.is_some_and(is_tested) {
            let (version, tested) = (version.unwrap_or("of an unknown version"), TESTED.join(", "));
            output::warn(format_args!(
                "this is IREE {version}; the export is tested with {tested}"
            ));
        }
        Ok(compiler)
    }

    pub fn is_for_host(&self) -> bool {
        self.flags.iter().any(|flag| flag == HOST_CPU)
    }

    /// Compiles the model, and forwards IREE's diagnostics to standard error.
    pub fn compile(&self, model: &Path, extra: &[OsString], to: &Path) -> Result<(), Failure> {
        let flags = self.flags.iter().map(OsString::as_os_str).chain(BRIEF_FLAGS.map(OsStr::new));
        let files = ["-o".as_ref(), to.as_os_str(), "--".as_ref(), model.as_os_str()];
        let Output { status, stderr, .. } =
            self.call(flags.chain(extra.iter().map(OsString::as_os_str)).chain(files))?;
        let _ = io::stderr().write_all(&stderr);
        if status.success() {
            return Ok(());
        }
        let model = model.display();
        Err(Failure::failed(format_args!(
            "IREE cannot compile {model} ({status}); its message is above"
        )))
    }

    fn call(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output, Failure> {
        let outcome = Command::new(&self.program).args(arguments).stdin(Stdio::null()).output();
        outcome.map_err(|error| {
            let (program, version) = (self.program.display(), TESTED[TESTED.len() - 1]);
            Failure::BadInput(match error.kind() {
                ErrorKind::NotFound => format!(
                    "{program} was not found; install it with `pip install \
                     'iree-base-compiler=={version}.*'`, or give its path with --iree-compile"
                ),
                _ => format!("cannot run {program}: {error}"),
            })
        })
    }
}
