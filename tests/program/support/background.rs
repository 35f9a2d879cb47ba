//! Programs that run while a test goes on.

use std::{
    fs::{self, File},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use super::Sandbox;

/// Far more than anything takes, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(180);

/// A process that ends with the test at the latest.
pub struct Background(pub Child);

impl Background {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Waits for its exit status, which is `None` after a kill.
    pub fn status(&mut self) -> Option<i32> {
        wait_until("the process ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Sandbox {
    /// Starts the command, with both its outputs going to a new file.
    pub fn start(&self, command: &mut Command, log: &str) -> Background {
        let log = File::create(self.path(log)).unwrap();
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Background(command.spawn().unwrap())
    }

    /// Waits until the file has this text this many times.
    #[track_caller]
    pub fn wait_for(&self, file: &str, text: &str, times: usize) {
        wait_until(&format!("{file} says {text:?}"), || {
            fs::read_to_string(self.path(file)).is_ok_and(|it| it.matches(text).count() >= times)
        });
    }

    /// The worker processes that run in the folder.
    pub fn workers(&self) -> Vec<Pid> {
        let folder = self.path("").canonicalize().unwrap();
        let processes = fs::read_dir("/proc").unwrap().filter_map(|entry| {
            let path = entry.ok()?.path();
            let is_worker = fs::read_link(path.join("cwd")).ok()? == folder
                && fs::read(path.join("cmdline")).ok()?.ends_with(b"\0--as-worker\0");
            Pid::from_raw(path.file_name()?.to_str()?.parse().ok().filter(|_| is_worker)?)
        });
        processes.collect()
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
