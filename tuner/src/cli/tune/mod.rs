//! `tilewright tune`: turns the workload into jobs, runs them, and prints the winners. It checks
//! its input before it creates the database, so bad input leaves no file behind.

mod deadline;
mod plan;
mod progress;
mod settings;
mod shard;
mod standings;

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use clap::{Args, ValueHint, builder::NonEmptyStringValueParser, value_parser};
use jiff::Timestamp;
use tilewright_results::Machine;

use self::{plan::Plan, progress::Progress, shard::Shard};
use super::{
    Failure,
    inputs::WorkloadOptions,
    lock_waits, models,
    options::{CallOptions, DatabaseOptions, TargetOptions},
    output,
    search_options::{SearchOptions, SpaceOptions},
    signals::Signals,
};
use crate::{
    generator::Generator,
    helper::{AS_JANITOR, HelperCommand},
    provider::Job,
    tune::{self, Limits, Options, TuneError},
    tuning_file::{self, FileProblem},
};

const DEFAULT_BUDGET: Duration = Duration::from_secs(600);

/// Searches for the fastest config for each problem, and records every trial
#[derive(Args)]
#[command(after_help = "Examples:
  tilewright tune bert-base --budget 1m
  tilewright tune shapes.csv --until 07:00 --shard 0/4
  tilewright tune 128x768x768 shapes.csv --trials 500 --set tile_m=4,6
  tilewright tune shapes.csv --library libopenblas.so
  tilewright tune sgemm.toml --budget 5m")]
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

    /// Split the workload into N shards of equal cost, and tune only shard I, counted from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Also race this BLAS library, so that --format blas passes on the calls at which it is faster
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, value_parser = NonEmptyStringValueParser::new())]
    library: Option<String>,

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
    pub fn run(mut self) -> Result<(), Failure> {
        self.workload.blas |= self.library.is_some();
        let start = Instant::now();
        let signals = Signals::catch().map_err(Failure::failed)?;
        lock_waits::wait_until(
            self.time_left(start).and_then(|left| Instant::now().checked_add(left)),
        );
        let plan = self.plan()?;
        if self.list {
            return self.list(plan);
        }
        let jobs = self.jobs(plan)?;
        if jobs.is_empty() {
            output::warn("there are more shards than problems, so this one has none");
            return self.database.create().map(drop);
        }
        let database = self.database.create()?;
        let interrupt = signals.defer();

        let limits = Limits { budget: self.time_left(start), trials: self.trials };
        let options = Options { strategy: self.search.strategy, seed: self.search.seed, limits };
        let progress = Progress::new(limits, jobs.len(), self.verbose);
        let outcome = tune::tune(&jobs, options, &database, interrupt, |it| progress.show(it));
        progress.end(outcome.as_deref().unwrap_or_default());
        database.check_in_place()?;
        let outcome = outcome?;
        let printed = standings::print(&outcome);
        // After a hangup there may be no terminal to print to.
        if interrupt.load(Ordering::Relaxed) {
            return Err(Failure::Interrupted);
        }
        printed.and_then(|()| standings::conclude(&outcome))
    }

    fn plan(&mut self) -> Result<Plan, Failure> {
        let inputs = self.workload.read()?;
        if self.call.choose_cache_for(&inputs.models) {
            output::note("note: the model's weights exceed a core's caches, so --cache is cold");
        }
        for model in &inputs.models {
            // This warns of the layers that an export will leave, before a night is spent on them.
            models::replaceable(model, &[self.target.resolve(&self.database)?.target.isa]);
        }
        let (items, problems) = (inputs.products.distinct(), inputs.distinct_problems());
        let (settings, overrides) = self.space.settings(!items.is_empty(), &problems)?;
        let overrides = problems.iter().map(FileProblem::text).zip(overrides).collect();
        Ok(Plan { items, settings, problems, overrides })
    }

    /// This may run on a login node, so the target, the threads and the programs need not fit it.
    fn list(&self, mut plan: Plan) -> Result<(), Failure> {
        if !plan.items.is_empty() {
            let target = self.call.cache().apply_to(self.target.resolve(&self.database)?.target);
            self.space.preset(&plan.settings, &plan.items, (&target, self.call.threads))?;
        }
        plan.check_files(false)?;
        plan.keep(self.shard);
        let labels = plan.items.iter().map(|item| &item.label);
        let mut labels = labels.chain(plan.problems.iter().map(|problem| &problem.name));
        labels.try_for_each(|label| output::line(output::printable(label)))
    }

    /// All is checked before the split, so that every shard takes or refuses the same input.
    fn jobs(&self, mut plan: Plan) -> Result<Vec<Job>, Failure> {
        let settings = self.generator_settings(&plan)?;
        plan.check_files(true)?;
        plan.keep(self.shard);
        let mut jobs = Vec::new();
        if let Some(settings) = settings {
            settings.check_memory(&plan.items).map_err(Failure::bad_input)?;
            jobs = Generator::jobs(settings, plan.items);
        }
        let with_overrides = |problem: FileProblem| {
            let overrides = plan.overrides.remove(&problem.text()).unwrap_or_default();
            (problem, overrides)
        };
        let problems = plan.problems.into_iter().map(with_overrides).collect();
        let janitor = HelperCommand::this_program(AS_JANITOR);
        jobs.extend(tuning_file::jobs(problems, &Machine::host(), janitor));
        Ok(jobs)
    }

    /// The time since `start`, which went into reading and checking, counts against the budget.
    fn time_left(&self, start: Instant) -> Option<Duration> {
        let is_unlimited = self.until.is_none() && self.trials.is_none();
        let budget = self.budget.or(is_unlimited.then_some(DEFAULT_BUDGET));
        let budget = budget.map(|budget| budget.saturating_sub(start.elapsed()));
        budget.into_iter().chain(self.until.map(deadline::time_left)).min()
    }
}

impl From<TuneError> for Failure {
    fn from(error: TuneError) -> Self {
        match error {
            TuneError::Database(error) => error.into(),
            TuneError::EmptySpace(..) => Self::bad_input(error),
            TuneError::Provider(_) => Self::failed(error),
        }
    }
}
