//! What a run shows while it works: a bar in a terminal, and plain lines in a log.

use std::time::{Duration, Instant, SystemTime};

use indicatif::{ProgressBar, ProgressStyle};

use super::output;
use crate::tune::{Event, Limits, Standing};

/// The resolution of the bar.
const STEPS: u64 = 1000;

/// A log gets a line at least this often.
const HEARTBEAT: Duration = Duration::from_secs(60);

pub struct Progress {
    bar: ProgressBar,
    start: Instant,
    last_line: Instant,
    budget: Option<Duration>,
    trial_limit: Option<u64>,
    trials: u64,
    has_warned: bool,
}

impl Progress {
    pub fn new(limits: Limits, problems: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:20} {prefix}  {wide_msg}")
            .expect("the template is valid");
        Self {
            bar: ProgressBar::new(STEPS).with_style(style),
            start: Instant::now(),
            last_line: Instant::now(),
            budget: limits.budget,
            trial_limit: limits.trials.map(|trials| trials.saturating_mul(problems as u64)),
            trials: 0,
            has_warned: false,
        }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Trial => self.advance(),
            Event::Improved(standing) => self.say(best_so_far(standing)),
            Event::Racing => self.say("racing the finalists".to_owned()),
            Event::Busy if !std::mem::replace(&mut self.has_warned, true) => {
                self.bar
                    .suspend(|| output::warn("the machine is busy, so times will be less certain"));
            }
            Event::Busy => {}
        }
    }

    pub fn end(self, standings: &[Standing]) {
        self.bar.finish_and_clear();
        let (trials, seconds) = (self.trials, self.start.elapsed().as_secs_f64());
        let choosing: Duration = standings.iter().map(|standing| standing.choosing).sum();
        let (rate, share) = (trials as f64 / seconds, 100.0 * choosing.as_secs_f64() / seconds);
        output::note(format_args!(
            "trials: {trials} in {seconds:.1} s, {rate:.1} a second; choosing them took {share:.0}% of the time"
        ));
    }

    fn advance(&mut self) {
        self.trials += 1;
        let elapsed = self.start.elapsed();
        let by_time = self.budget.map_or(0.0, |budget| elapsed.div_duration_f64(budget));
        let done = self
            .trial_limit
            .map_or(0.0, |limit| self.trials as f64 / limit as f64)
            .max(by_time)
            .clamp(1e-9, 1.0);
        let left = Duration::from_secs((elapsed.as_secs_f64() * (1.0 / done - 1.0)) as u64);
        let status = format!("{} trials, {} left", self.trials, humantime::format_duration(left));
        if self.bar.is_hidden() && self.last_line.elapsed() > HEARTBEAT {
            self.say(status.clone());
        }
        self.bar.set_position((done * STEPS as f64) as u64);
        self.bar.set_prefix(status);
    }

    fn say(&mut self, text: String) {
        if self.bar.is_hidden() {
            output::note(format_args!(
                "{} {text}",
                humantime::format_rfc3339_seconds(SystemTime::now())
            ));
            self.last_line = Instant::now();
        } else {
            self.bar.set_message(output::printable(&text));
        }
    }
}

fn best_so_far(Standing { item, winner, .. }: &Standing) -> String {
    let flops = item.problem.largest_sizes().flops();
    let gflops = winner.as_ref().map_or(0.0, |winner| flops / winner.timing.seconds / 1e9);
    format!("{}: best so far {gflops:.1} GFLOP/s", item.label)
}
