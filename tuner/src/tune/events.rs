//! What a run tells its user.

use tilewright_results::internal::{Trial, Winner};

use crate::provider::{Disturbance, Job, Work};

/// Something that has just happened.
pub enum Event<'a> {
    /// A trial was recorded.
    Trial(&'a Standing, &'a Trial),
    /// A problem's winner is stale, so its former winners are about to be timed again.
    Stale(&'a Standing),
    /// A problem has a new best config.
    Improved(&'a Standing),
    /// The final playoffs begin.
    Racing,
    /// Times will be less certain.
    Disturbed(Disturbance),
}

/// How far one problem has come.
#[derive(Clone, Debug)]
pub struct Standing {
    /// The problem's name.
    pub label: String,
    /// What one call of it does.
    pub work: Option<Work>,
    /// The trials of this run.
    pub trials: u64,
    /// Those that failed.
    pub failures: u64,
    /// The time that went into choosing them.
    pub choosing_seconds: f64,
    /// The best checked config.
    pub winner: Option<Winner>,
    /// The config that was being measured when the run ended.
    pub unfinished: Option<String>,
}

impl Standing {
    pub(super) fn new(job: &Job) -> Self {
        let (label, work) = (job.label.clone(), job.work);
        Self {
            label,
            work,
            trials: 0,
            failures: 0,
            choosing_seconds: 0.0,
            winner: None,
            unfinished: None,
        }
    }
}
