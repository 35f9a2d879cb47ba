//! What a run tells its user.

use std::time::Duration;

use tilewright_results::internal::{Trial, Winner};
use tilewright_spaces::workload::Item;

/// Something that has just happened.
pub enum Event<'a> {
    /// A trial was recorded.
    Trial(&'a Standing, &'a Trial),
    /// A problem's winner is stale, and about to be timed again.
    Stale(&'a Standing),
    /// A problem has a new best config.
    Improved(&'a Standing),
    /// The final races begin.
    Racing,
    /// Something else is using the machine.
    Busy,
    /// Other tuners left too few cores free.
    SharesCores,
}

/// How far one problem has come.
#[derive(Clone, Debug)]
pub struct Standing {
    /// The problem.
    pub item: Item,
    /// The trials of this run.
    pub trials: u64,
    /// Those that failed.
    pub failures: u64,
    /// The time that went into choosing them.
    pub choosing: Duration,
    /// The best checked config.
    pub winner: Option<Winner>,
}

impl Standing {
    pub(super) fn new(item: Item) -> Self {
        Self { item, trials: 0, failures: 0, choosing: Duration::ZERO, winner: None }
    }
}
