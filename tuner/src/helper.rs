//! Helper processes: this same program, started in another role.

use std::{
    ffi::OsString,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

/// With this as its only argument, the program checks and times kernels for `tune`.
pub const AS_WORKER: &str = "--as-worker";

/// With this, it cleans up after the commands of tuning files.
pub const AS_JANITOR: &str = "--as-janitor";

/// How a helper is started.
#[derive(Clone, Debug)]
pub struct HelperCommand {
    /// The executable.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
}

impl HelperCommand {
    /// This very program, even if its file is replaced during the night.
    pub(crate) fn this_program(role: &str) -> Self {
        Self { program: "/proc/self/exe".into(), arguments: vec![role.into()] }
    }

    /// It takes its orders on standard input. In a group of its own, the user's Ctrl-C misses it.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).process_group(0).stdin(Stdio::piped()).stderr(Stdio::null());
        command
    }
}
