//! A helper process that cleans up after the tuner, however that ends.
//!
//! The janitor makes the folder that holds all candidates, and is told which process group is
//! running. When its standard input closes, which even a SIGKILL of the tuner brings about, it
//! kills that group and removes the folder.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Write},
    path::{self, Path, PathBuf},
    process::{Child, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::helper::HelperCommand;

/// A killed process may go on making files for a moment.
const REMOVAL_ATTEMPTS: usize = 20;
const REMOVAL_PAUSE: Duration = Duration::from_millis(25);

/// The tuner's side.
pub(super) struct Janitor {
    process: Child,
    /// It is absolute, and valid UTF-8.
    pub folder: PathBuf,
}

impl Janitor {
    pub fn start(command: &HelperCommand) -> io::Result<Self> {
        let mut process = command.command().stdout(Stdio::piped()).spawn()?;
        let mut reply = String::new();
        process.stdout.take().map(|it| BufReader::new(it).read_line(&mut reply)).transpose()?;
        match serde_json::from_str::<Result<PathBuf, String>>(&reply)? {
            Ok(folder) => Ok(Self { process, folder }),
            Err(cause) => process.wait().and(Err(io::Error::other(cause))),
        }
    }

    /// Names the process group that is running, if any.
    pub fn watch(&self, group: Option<Pid>) {
        // A stopped janitor is woken, or its pipe would fill up.
        let _ = kill_process(Pid::from_child(&self.process), Signal::CONT);
        // If someone has killed the janitor, the tuner still cleans up after itself.
        let line = format!("{}\n", Pid::as_raw(group));
        let _ = self.process.stdin.as_ref().map(|mut input| input.write_all(line.as_bytes()));
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        remove(&self.folder);
        // It has nothing left to do, and would never exit if someone had stopped it.
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// The janitor's side.
pub fn serve() -> io::Result<()> {
    // A scheduler sends these to every process of a job, and this one must be the last to go.
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let parent = path::absolute(env::temp_dir())?;
    let folder = tempfile::Builder::new().prefix("tilewright-").tempdir_in(parent);
    let reply = folder.as_ref().map_err(ToString::to_string).and_then(|folder| {
        folder.path().to_str().ok_or_else(|| "the path in TMPDIR is not UTF-8".to_owned())
    });
    writeln!(io::stdout(), "{}", serde_json::to_string(&reply)?)?;

    let last = io::stdin().lock().lines().map_while(Result::ok).last();
    let group = last.and_then(|line| line.parse().ok()).filter(|&group| group > 1);
    if let Some(group) = group.and_then(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    folder.map(|folder| remove(folder.path()))
}

fn remove(folder: &Path) {
    for _ in 0..REMOVAL_ATTEMPTS {
        if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        thread::sleep(REMOVAL_PAUSE);
    }
}
