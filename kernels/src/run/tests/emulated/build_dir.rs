//! A temporary folder in which the runner is built and an emulator runs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/run/tests/emulated/runner");

/// Far more than a batch takes, so that only a kernel that hangs meets it.
const TIME_LIMIT: &str = "180s";

pub struct BuildDir(TempDir);

impl BuildDir {
    /// Compiles `runner.c` and a platform's sources into the file `runner`.
    pub fn with_runner(compiler: &str, flags: &[&str], platform: &[&str]) -> Self {
        let build_dir = Self(TempDir::new().unwrap());
        let output = Command::new(compiler)
            .current_dir(SOURCES)
            .args(["-O3", "-Wall", "-Wextra", "-static", "runner.c", "-o"])
            .arg(build_dir.path("runner"))
            .args(flags)
            .args(platform)
            .output()
            .unwrap_or_else(|why| panic!("{compiler}: {why}; scripts/test installs it"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        build_dir
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, emulator: &str) -> Command {
        let mut command = Command::new("timeout");
        command.current_dir(&self.0).args(["--foreground", "--verbose", "--signal=KILL"]);
        command.args([TIME_LIMIT, emulator]);
        command
    }
}
