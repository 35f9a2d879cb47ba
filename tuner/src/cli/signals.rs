//! The signals that end a run with everything saved.

use std::{
    fs, io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    flag,
};

use super::failure::INTERRUPTED;

pub struct Signals {
    has_nothing_to_save: Arc<AtomicBool>,
    received: Arc<AtomicBool>,
}

impl Signals {
    /// For now, a signal ends the process at once.
    pub fn catch() -> io::Result<Self> {
        let signals = Self { has_nothing_to_save: Arc::new(true.into()), received: Arc::default() };
        for signal in [SIGINT, SIGTERM].into_iter().chain((!ignores_hangup()).then_some(SIGHUP)) {
            let at_once = signals.has_nothing_to_save.clone();
            flag::register_conditional_shutdown(signal, INTERRUPTED.into(), at_once)?;
            flag::register(signal, signals.received.clone())?;
        }
        Ok(signals)
    }

    /// From now on, a signal only sets this flag.
    pub fn defer(&self) -> &AtomicBool {
        self.has_nothing_to_save.store(false, Ordering::SeqCst);
        &self.received
    }
}

/// As under `nohup`, whose run must outlive the terminal.
fn ignores_hangup() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}
