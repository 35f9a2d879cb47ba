//! Runs `iree-compile`.

use std::{
    ffi::{OsStr, OsString},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use crate::cli::{Failure, output};

/// The releases that the export is tested with, without their patch numbers.
const TESTED: [&str; 1] = ["3.14"];

const HOST_FLAGS: [&str; 3] = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
];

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
    /// Warns of an untested version. Without flags, it compiles for this machine.
    pub fn new(program: PathBuf, mut flags: Vec<OsString>) -> Result<Self, Failure> {
        if flags.is_empty() {
            flags.extend(HOST_FLAGS.map(OsString::from));
        }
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

    /// Passes on whatever IREE has to say.
    pub fn compile(&self, model: &Path, extra: &[&OsStr], to: &Path) -> Result<(), Failure> {
        let flags = self.flags.iter().map(OsString::as_os_str).chain(BRIEF_FLAGS.map(OsStr::new));
        let files = ["-o".as_ref(), to.as_os_str(), "--".as_ref(), model.as_os_str()];
        let Output { status, stderr, .. } =
            self.call(flags.chain(extra.iter().copied()).chain(files))?;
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
