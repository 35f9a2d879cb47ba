//! `tilewright tune`

use std::{
    num::NonZero,
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant},
};

use clap::{Args, value_parser};
use jiff::Timestamp;
use tilewright_kernels::Target;
use tilewright_results::{CacheMode, internal::listed};
use tilewright_spaces::workload::Item;

use super::{
    AS_WORKER, Failure, deadline,
    options::{CallOptions, DatabaseOptions, TargetOptions, WorkloadOptions},
    output,
    progress::Progress,
    search_options::{SearchOptions, SpaceOptions},
    shard::Shard,
    signals::Signals,
};
use crate::{
    measure::WorkerCommand,
    tune::{self, Limits, Options, Standing, TuneError},
    units,
};

const DEFAULT_BUDGET: Duration = Duration::from_secs(600);

const TITLES: [&str; 7] =
    ["name", "trials", "failed", "time", "GFLOP/s", "over default", "of limit"];

/// Searches for the fastest kernel for each problem, and records every trial
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright tune bert-base --budget 1m
  tilewright tune shapes.csv --until 07:00 --shard 0/4
  tilewright tune 128x768x768 shapes.csv --trials 500 --set tile_m=4,6")]
pub struct Arguments {
    #[command(flatten)]
    workload: WorkloadOptions,

    /// Wall time for the whole run, such as 90s, 10m or 8h [default without another limit: 10m]
    #[arg(long, value_name = "TIME", value_parser = budget)]
    budget: Option<Duration>,

    /// End by this local time, such as 07:00 or 2030-01-31T07:00
    #[arg(long, value_name = "TIME", value_parser = deadline::parse)]
    until: Option<Timestamp>,

    /// New trials for each problem
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    trials: Option<u64>,

    /// Tune only share I, from 0, of the workload in N shares of equal cost
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Only print the names of the problems that would be tuned
    #[arg(long)]
    list: bool,

    /// Log every trial, once it is saved
    #[arg(long, short)]
    verbose: bool,

    #[command(flatten)]
    search: SearchOptions,

    #[command(flatten)]
    space: SpaceOptions,

    #[command(flatten)]
    target: TargetOptions,

    #[command(flatten)]
    call: CallOptions,

    #[command(flatten)]
    database: DatabaseOptions,
}

fn budget(text: &str) -> Result<Duration, String> {
    let budget = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if budget.is_zero() { Err("the budget must be above zero".to_owned()) } else { Ok(budget) }
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let start = Instant::now();
        let signals = Signals::catch().map_err(Failure::failed)?;
        let items = self.workload.read()?.distinct();
        if self.list {
            return self.list(items);
        }
        // Before the split, so that every shard takes or refuses the same input.
        let mut options = self.options(&items)?;
        if options.cache == CacheMode::Hot {
            suggest_cold(&items, &options.target);
        }
        let items = self.share(items);
        if items.is_empty() {
            output::warn("there are more shards than problems, so this one has none");
            return self.database.create().map(drop);
        }
        options.check_memory(&items).map_err(Failure::bad_input)?;
        let database = self.database.create()?;
        let interrupt = signals.defer();

        options.limits.budget = self.time_left(start);
        let mut progress = Progress::new(options.limits, items.len(), self.verbose);

        let standings =
            tune::tune(items, &options, &database, interrupt, |event| progress.show(event));
        progress.end(standings.as_deref().unwrap_or_default());
        let standings = standings.map_err(|error| match error {
            TuneError::Database(error) => error.into(),
            TuneError::Space(..) => Failure::bad_input(error),
            other => Failure::failed(other),
        })?;
        let printed = output::table(&TITLES, standings.iter().map(row));
        // After a hangup there may be no terminal to print to.
        if interrupt.load(Ordering::Relaxed) {
            return Err(Failure::Interrupted);
        }
        printed.and_then(|()| conclude(&standings))
    }

    /// This may run on a login node, so the target and the threads need not fit the host.
    fn list(&self, items: Vec<Item>) -> Result<(), Failure> {
        let target = self.target.resolve(&self.database)?.target;
        self.space.preset(&items, &target, self.call.threads)?;
        self.share(items).iter().try_for_each(|item| output::line(output::printable(&item.label)))
    }

    /// The items of this shard.
    fn share(&self, items: Vec<Item>) -> Vec<Item> {
        let Some(members) = self.shard.map(|shard| shard.members(&items)) else { return items };
        items.into_iter().zip(0..).filter(|(_, at)| members.contains(at)).map(|it| it.0).collect()
    }

    /// The time since `start`, which went into reading and checking, counts against the budget.
    fn time_left(&self, start: Instant) -> Option<Duration> {
        let is_unlimited = self.until.is_none() && self.trials.is_none();
        let budget = self.budget.or(is_unlimited.then_some(DEFAULT_BUDGET));
        let budget = budget.map(|budget| budget.saturating_sub(start.elapsed()));
        budget.into_iter().chain(self.until.map(deadline::time_left)).min()
    }

    fn options(&self, items: &[Item]) -> Result<Options, Failure> {
        let (machine, target) = self.target.resolve_on_host(&self.database)?;
        let (threads, cores) =
            (self.call.threads, thread::available_parallelism().map_or(1, NonZero::get));
        if threads as usize > cores {
            return Err(Failure::BadInput(format!(
                "--threads is {threads}, but this process may use {cores} cores"
            )));
        }
        Ok(Options {
            machine,
            target,
            threads,
            cache: self.call.cache,
            preset: self.space.preset(items, &target, threads)?,
            strategy: self.search.strategy,
            seed: self.search.seed,
            limits: Limits { budget: None, trials: self.trials },
            // This path stays this very program, even if its file is replaced during the night.
            worker: WorkerCommand {
                program: "/proc/self/exe".into(),
                arguments: vec![AS_WORKER.into()],
            },
        })
    }
}

fn suggest_cold(items: &[Item], target: &Target) {
    let weight_bytes = |item: &Item| item.weight * item.problem.operand_bytes()[1] as f64;
    let total: f64 = items.iter().filter(|item| item.problem.const_b).map(weight_bytes).sum();
    let cache = target.caches.l3.max(target.caches.l2) as f64;
    if total > cache {
        let [total, cache] = [total, cache].map(|bytes| bytes / f64::from(1 << 20));
        output::note(format_args!(
            "note: the weights take {total:.0} MiB and the last-level cache holds {cache:.0}; \
             --cache cold tunes for weights that come from memory"
        ));
    }
}

fn conclude(standings: &[Standing]) -> Result<(), Failure> {
    let unraced =
        standings.iter().filter_map(|it| it.winner.as_ref()).filter(|it| it.interval.is_none());
    if let count @ 1.. = unraced.count() {
        output::warn(format_args!(
            "the budget ended before the final race of {count} of the winners"
        ));
    }
    let idle = standings.iter().filter(|it| it.winner.is_some() && it.trials == 0);
    let idle = Vec::from_iter(idle.map(|standing| standing.item.label.as_str()));
    output::warn_of("there was no new trial for", &idle);
    let names = |had_trials: bool| {
        let lacking =
            standings.iter().filter(|it| it.winner.is_none() && (it.trials > 0) == had_trials);
        listed(&Vec::from_iter(lacking.map(|standing| standing.item.label.as_str())))
    };
    let faults = [
        ("the budget left no trial for", names(false)),
        ("no config passed its check for", names(true)),
    ];
    let faults = faults.into_iter().filter_map(|(what, names)| Some(format!("{what} {}", names?)));
    let faults = Vec::from_iter(faults);
    if faults.is_empty() { Ok(()) } else { Err(Failure::Failed(faults.join("; "))) }
}

fn row(Standing { item, trials, failures, winner, .. }: &Standing) -> Vec<String> {
    let figures = winner.as_ref().map_or([const { None }; 4], |winner| {
        let seconds = winner.timing.seconds;
        let flops = item.problem.largest_sizes().flops() / seconds;
        [
            Some(units::seconds(seconds)),
            Some(format!("{:.1}", flops / 1e9)),
            Some(format!("{:.2}x", 1.0 / winner.timing.ratio)),
            winner.limit_seconds(&item.problem).map(|it| format!("{:.0}%", 100.0 * it / seconds)),
        ]
    });
    let facts = [item.label.clone(), trials.to_string(), failures.to_string()];
    facts
        .into_iter()
        .chain(figures.map(|figure| figure.unwrap_or_else(|| "-".to_owned())))
        .collect()
}
