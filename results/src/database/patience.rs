//! How long this process waits for another one's lock on a database, and who hears of it.
//!
//! The setting covers the whole process, since any connection can be made to wait.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

/// A merge of millions of trials holds its lock for minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// Tuners that share a database wait for each other's commits all the time, but not for this long.
const SILENT_WAIT: Duration = Duration::from_millis(500);

/// The wait that is allowed even past the deadline, so that a run's last commits get their turn.
const LEAST_WAIT: Duration = Duration::from_secs(2);

/// Pauses grow with the wait, so that a long one does not disturb other tuners.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

static CURRENT: Mutex<Patience> = Mutex::new(Patience { deadline: None, announce: |_| {} });

/// The terms on which a process waits for locks.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Waits fail soon after this moment.
    pub deadline: Option<Instant>,
    /// Gets the database's path, once for each wait that a person would notice.
    pub announce: fn(&Path),
}

impl Patience {
    /// Applies these terms to every database of this process.
    pub fn adopt(self) {
        *CURRENT.lock().unwrap_or_else(PoisonError::into_inner) = self;
    }
}

/// One wait for one lock.
pub(super) struct Wait {
    path: PathBuf,
    start: Instant,
    is_announced: bool,
}

impl Wait {
    pub fn begin(path: &Path) -> Self {
        Self { path: path.to_owned(), start: Instant::now(), is_announced: false }
    }

    /// Sleeps until the next attempt. Returns false if it is time to give up.
    pub fn pause(&mut self) -> bool {
        let Patience { deadline, announce } =
            *CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.start.elapsed();
        if waited > SILENT_WAIT && !self.is_announced {
            self.is_announced = true;
            announce(&self.path);
        }
        thread::sleep((waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        let is_late = deadline.is_some_and(|deadline| Instant::now() > deadline);
        waited < if is_late { LEAST_WAIT } else { LONGEST_WAIT }
    }
}

/// A handler for `sqlite3_busy_handler`, which counts its calls for each lock from 0.
pub(super) fn busy_handler(path: &Path) -> impl FnMut(i32) -> bool + Send + use<> {
    let mut wait = Wait::begin(path);
    move |calls| {
        if calls == 0 {
            wait = Wait::begin(&wait.path);
        }
        wait.pause()
    }
}
