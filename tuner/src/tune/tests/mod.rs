//! Whole runs, against simulated providers on a made-up clock.

mod figures;
mod scheduling;
mod searching;

use std::{cell::Cell, time::Duration};

use tempfile::TempDir;

use super::*;
use crate::{
    provider::simulated::{Simulated, Time, x_of},
    race::statistics::Sample,
    search::StrategyKind,
};

/// A database, and the runs made on it.
struct Night {
    database: Writer,
    _folder: TempDir,
    strategy: StrategyKind,
    /// The run is interrupted once it has made this many trials.
    interrupt_after: u64,
    seed: u64,
}

impl Night {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let database = Writer::open(folder.path().join("test.db")).unwrap();
        Self {
            database,
            _folder: folder,
            strategy: StrategyKind::Random,
            interrupt_after: u64::MAX,
            seed: 0,
        }
    }

    /// Tunes weighted problems. Gives their standings, and the seconds that the run took.
    fn tune(&self, problems: &[(&Simulated, f64)], limits: Limits) -> (Vec<Standing>, f64) {
        let time = Time::default();
        let job = |(name, (it, weight)): (usize, &(&Simulated, f64))| {
            it.job(&format!("p{name}"), *weight, &time)
        };
        let jobs = Vec::from_iter(problems.iter().enumerate().map(job));
        (self.tune_jobs(&jobs, &time, limits), time.get())
    }

    fn tune_jobs(&self, jobs: &[Job], time: &Time, limits: Limits) -> Vec<Standing> {
        let (interrupt, trials) = (AtomicBool::new(false), Cell::new(0));
        let observe = |event: Event| {
            trials.update(|trials| trials + u64::from(matches!(event, Event::Trial(..))));
            interrupt.store(trials.get() >= self.interrupt_after, Ordering::Relaxed);
        };
        let options = Options { strategy: self.strategy, seed: self.seed, limits };
        tune_by(&|| time.get(), jobs, options, &self.database, &interrupt, &observe).unwrap()
    }

    /// The configs of the first problem's trials.
    fn tried(&self) -> Vec<usize> {
        let trials = self.database.trials(&self.database.keys().unwrap()[0].key).unwrap();
        trials.iter().map(|trial| x_of(&trial.config)).collect()
    }
}

fn budget(seconds: u64) -> Limits {
    Limits { budget: Some(Duration::from_secs(seconds)), trials: None }
}

fn trials(count: u64) -> Limits {
    Limits { budget: None, trials: Some(count) }
}

/// A build takes a second. The best config, at 70% of the range, takes `seconds`, and the default
/// about twice that.
fn valley(count: usize, seconds: f64) -> Simulated {
    let time = move |x| seconds * (1.0 + (x as f64 / count as f64 - 0.7).abs() / 0.7);
    let mut provider = Simulated::new(count, time);
    provider.build_seconds = 1.0;
    provider
}

fn winner(standing: &Standing) -> usize {
    x_of(&standing.winner.as_ref().unwrap().config)
}
