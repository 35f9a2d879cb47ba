//! `tilewright tune`

use std::{
    num::NonZero,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use clap::{Args, value_parser};
use tilewright_kernels::{Sizes, Target};
use tilewright_results::CacheMode;
use tilewright_spaces::workload::Item;

use super::{
    Failure,
    options::{CallOptions, DatabaseOptions, TargetOptions, WorkloadOptions},
    output,
    progress::Progress,
    search_options::{SearchOptions, SpaceOptions},
};
use crate::{
    measure::WorkerCommand,
    tune::{self, Limits, Options, Standing, TuneError},
};

const DEFAULT_BUDGET: Duration = Duration::from_secs(600);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Searches for the fastest kernel for each problem, and records every trial
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright tune bert-base --budget 1m
  tilewright tune 128x768x768 shapes.csv --trials 500 --set tile_m=4,6")]
pub struct Arguments {
    #[command(flatten)]
    workload: WorkloadOptions,

    /// Wall time for the whole run, such as 90s, 10m or 8h [default without --trials: 10m]
    #[arg(long, value_name = "TIME", value_parser = budget)]
    budget: Option<Duration>,

    /// New trials for each problem
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    trials: Option<u64>,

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
        let items = self.workload.read()?.distinct();
        let options = self.options()?;
        let spaces = self.space.spaces(&items, &options.target, options.threads)?;
        tune::check_memory(&items, &options).map_err(Failure::bad_input)?;
        if options.cache == CacheMode::Hot {
            suggest_cold(&items, &options.target);
        }
        let database = self.database.create()?;
        ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))
            .map_err(Failure::failed)?;

        let mut progress = Progress::new(options.limits, items.len());
        let problems = items.into_iter().zip(spaces).collect();
        let standings =
            tune::tune(problems, &options, &database, &INTERRUPTED, |event| progress.show(event));
        progress.end(standings.as_deref().unwrap_or_default());
        conclude(&standings.map_err(|error| match error {
            TuneError::Database(error) => error.into(),
            other => Failure::failed(other),
        })?)
    }

    fn options(&self) -> Result<Options, Failure> {
        let (machine, target) = self.target.resolve_on_host(&self.database)?;
        let (threads, cores) =
            (self.call.threads, thread::available_parallelism().map_or(1, NonZero::get));
        if threads as usize > cores {
            return Err(Failure::BadInput(format!(
                "--threads is {threads}, but this process may use {cores} cores"
            )));
        }
        let budget = self.budget.or(self.trials.is_none().then_some(DEFAULT_BUDGET));
        Ok(Options {
            machine,
            target,
            threads,
            cache: self.call.cache,
            preset: self.space.preset()?,
            strategy: self.search.strategy,
            seed: self.search.seed,
            limits: Limits { budget, trials: self.trials },
            // This path stays this very program, even if its file is replaced during the night.
            worker: WorkerCommand {
                program: "/proc/self/exe".into(),
                arguments: vec!["worker".into()],
            },
        })
    }
}

fn suggest_cold(items: &[Item], target: &Target) {
    let weight_bytes = |item: &Item| {
        let Sizes { batch, n, k, .. } = item.problem.largest_sizes();
        let members = if item.problem.stride_b == Some(0) { 1 } else { batch };
        item.weight * (members * n * k) as f64 * f64::from(item.problem.b_dtype.bytes())
    };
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
    let titles = ["name", "trials", "failed", "time", "GFLOP/s", "over default", "of peak"];
    output::table(&titles, standings.iter().map(row))?;
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Failure::Interrupted);
    }
    let unraced =
        standings.iter().filter_map(|it| it.winner.as_ref()).filter(|it| it.interval.is_none());
    if let count @ 1.. = unraced.count() {
        output::warn(format_args!(
            "the budget ended before the final race of {count} of the winners"
        ));
    }
    let names = |had_trials: bool| {
        let lacking =
            standings.iter().filter(|it| it.winner.is_none() && (it.trials > 0) == had_trials);
        lacking.map(|standing| standing.item.label.as_str()).collect::<Vec<_>>().join(", ")
    };
    let faults = [
        ("the budget left no trial for", names(false)),
        ("no config passed its check for", names(true)),
    ];
    let faults: Vec<String> = faults
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what} {names}"))
        .collect();
    if faults.is_empty() { Ok(()) } else { Err(Failure::Failed(faults.join("; "))) }
}

fn row(Standing { item, trials, failures, winner, .. }: &Standing) -> Vec<String> {
    let figures = winner.as_ref().map_or([const { None }; 4], |winner| {
        let seconds = winner.timing.seconds;
        let flops = item.problem.largest_sizes().flops() / seconds;
        [
            Some(output::seconds(seconds)),
            Some(format!("{:.1}", flops / 1e9)),
            Some(format!("{:.2}x", 1.0 / winner.timing.ratio)),
            winner.peak_flops.map(|peak| format!("{:.0}%", 100.0 * flops / peak)),
        ]
    });
    let facts = [item.label.clone(), trials.to_string(), failures.to_string()];
    facts
        .into_iter()
        .chain(figures.map(|figure| figure.unwrap_or_else(|| "-".to_owned())))
        .collect()
}
