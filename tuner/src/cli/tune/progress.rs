//! What a run shows while it works: a bar in a terminal, and plain lines in a log.

use std::{
    cell::RefCell,
    collections::HashSet,
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant, SystemTime},
};

use indicatif::{ProgressBar, ProgressStyle};
use tilewright_results::internal::Trial;

use crate::{
    cli::output,
    provider::Disturbance,
    tune::{Event, Limits, Standing},
    units,
};

/// The resolution of the bar.
const STEPS: u64 = 1000;

/// A log gets the status this often, however long a trial or a race takes.
const HEARTBEAT: Duration = Duration::from_secs(30);

/// This many of the last lines that a failed command printed are shown.
const FAILURE_LINES: usize = 10;

pub struct Progress {
    bar: ProgressBar,
    gauge: Arc<Gauge>,
    /// Beats until this is dropped.
    _heart: Option<Sender<()>>,
    is_verbose: bool,
    warnings: RefCell<HashSet<&'static str>>,
}

/// How far the run has come.
struct Gauge {
    start: Instant,
    budget: Option<Duration>,
    trial_limit: Option<u64>,
    trials: AtomicU64,
}

impl Progress {
    pub fn new(limits: Limits, problems: usize, is_verbose: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:20} {prefix}  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(STEPS).with_style(style);
        let gauge = Arc::new(Gauge {
            start: Instant::now(),
            budget: limits.budget,
            trial_limit: limits.trials.map(|trials| trials.saturating_mul(problems as u64)),
            trials: AtomicU64::new(0),
        });
        let watched = gauge.clone();
        let _heart = bar.is_hidden().then(|| repeat(HEARTBEAT, move || log(watched.status())));
        Self { bar, gauge, _heart, is_verbose, warnings: RefCell::default() }
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Trial(standing, trial) => self.advance(standing, trial),
            Event::Improved(standing) => self.say(best_so_far(standing)),
            Event::Stale(Standing { label, .. }) => self.bar.suspend(|| {
                log(format_args!("{label}: the winner is stale, so it has to win again"));
            }),
            Event::Racing => self.say("racing the finalists".to_owned()),
            Event::Disturbed(Disturbance::SharedCores) => {
                self.warn_once("too few physical cores are free, so threads or tuners share them");
            }
            Event::Disturbed(Disturbance::WallClock) => self.warn_once(
                "run prints no line that starts with seconds=, so its wall time counts, start-up \
                 included",
            ),
            Event::Disturbed(Disturbance::MixedClocks) => self.warn_once(
                "some runs print no seconds= line, so their wall time competes with reported times",
            ),
            Event::Disturbed(Disturbance::Busy) => {
                self.warn_once("the machine is busy, so times will be less certain");
            }
        }
    }

    pub fn end(self, standings: &[Standing]) {
        self.bar.finish_and_clear();
        let (trials, seconds) = (self.gauge.trials(), self.gauge.start.elapsed().as_secs_f64());
        let choosing = standings.iter().fold(0.0, |sum, standing| sum + standing.choosing_seconds);
        let (rate, share) = (trials as f64 / seconds, 100.0 * choosing / seconds);
        output::note(format_args!(
            "trials: {trials} in {seconds:.1} s, {rate:.1} a second; choosing them took {share:.0}% of the time"
        ));
    }

    fn advance(&self, Standing { label, trials, failures, .. }: &Standing, trial: &Trial) {
        self.gauge.trials.fetch_add(1, Ordering::Relaxed);
        self.bar.set_position((self.gauge.done() * STEPS as f64) as u64);
        self.bar.set_prefix(self.gauge.status());
        if self.is_verbose {
            let outcome =
                trial.timing.map_or(trial.status.to_string(), |it| units::seconds(it.seconds));
            let config = &trial.config;
            self.bar.suspend(|| log(format_args!("{label}: trial {trials}: {outcome} {config}")));
        }
        // A mistake in a command fails every config alike, so the first failure says the most.
        if trial.timing.is_none() && (*failures == 1 || self.is_verbose) {
            self.bar.suspend(|| show_failure(label, trial));
        }
    }

    fn say(&self, text: String) {
        if self.bar.is_hidden() {
            log(text);
        } else {
            self.bar.set_message(output::printable(&text));
        }
    }

    fn warn_once(&self, text: &'static str) {
        if self.warnings.borrow_mut().insert(text) {
            self.bar.suspend(|| output::warn(text));
        }
    }
}

impl Gauge {
    fn trials(&self) -> u64 {
        self.trials.load(Ordering::Relaxed)
    }

    fn done(&self) -> f64 {
        let by_time = self.budget.map_or(0.0, |it| self.start.elapsed().div_duration_f64(it));
        let by_trials = self.trial_limit.map_or(0.0, |limit| self.trials() as f64 / limit as f64);
        by_trials.max(by_time).min(1.0)
    }

    fn status(&self) -> String {
        let (trials, done) = (self.trials(), self.done());
        if done == 0.0 {
            return format!("{trials} trials");
        }
        let left = self.start.elapsed().as_secs_f64() * (1.0 / done - 1.0);
        let left = humantime::format_duration(Duration::from_secs(left as u64));
        format!("{trials} trials, {left} left")
    }
}

/// Calls `beat` once in each period, until the result is dropped.
fn repeat(period: Duration, beat: impl Fn() + Send + 'static) -> Sender<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        while receiver.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
            beat();
        }
    });
    sender
}

fn log(text: impl Display) {
    output::note(format_args!("{} {text}", output::timestamp(SystemTime::now())));
}

fn show_failure(label: &str, Trial { config, status, detail, .. }: &Trial) {
    output::warn(format_args!("{label}: {status}: {config}"));
    let lines = Vec::from_iter(detail.lines());
    let (cause, printed) = lines.split_at(lines.len().min(1));
    let shown = cause.iter().chain(&printed[printed.len().saturating_sub(FAILURE_LINES)..]);
    shown.for_each(|line| output::note(format_args!("    {line}")));
}

fn best_so_far(Standing { label, work, winner, trials, .. }: &Standing) -> String {
    let seconds = winner.as_ref().map_or(f64::NAN, |winner| winner.timing.seconds);
    let speed = work.map(|work| format!("{:.1} GFLOP/s", work.gflops(seconds)));
    let speed = speed.unwrap_or_else(|| units::seconds(seconds));
    format!("{label}: best so far {speed}, at trial {trials}")
}
