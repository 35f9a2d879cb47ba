//! A tuning run: one budget, shared among the problems of a workload.
//!
//! Every problem gets its default config measured first. Then time goes, a slice at a time, to the
//! problem that is furthest behind its share. The run ends with a race among each problem's best.

mod bands;
mod contest;
mod fronts;
mod history;
mod limits;
mod search;
mod seeds;
mod task;

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use tilewright_kernels::{Caches, ElementType, GENERATOR_VERSION, Target, run::Case};
use tilewright_results::{CacheMode, DatabaseError, Key, Machine, RunId, Trial, Winner, Writer};
use tilewright_spaces::{
    kernel::{KernelSpace, Preset},
    workload::Item,
};

pub use self::limits::Limits;
use self::{limits::Clock, task::Task};
use crate::{
    measure::{Client, Cores, Setup, Trouble, WorkerCommand, usable_memory},
    search::StrategyKind,
};

/// A problem keeps the worker at least this long, so that its operands stay in the caches.
const SLICE: Duration = Duration::from_millis(60);

/// How often the peak is measured again, which also shows whether the machine is busy.
const PROBE_PERIOD: Duration = Duration::from_millis(7300);

/// How a workload is tuned.
pub struct Options {
    /// This machine.
    pub machine: Machine,
    /// Its instruction set and caches.
    pub target: Target,
    /// Threads that share the parts of a call.
    pub threads: u32,
    /// Where calls find their operands.
    pub cache: CacheMode,
    /// The values that the knobs may take.
    pub preset: Preset,
    /// How the next config is chosen.
    pub strategy: StrategyKind,
    /// Seeds the strategy.
    pub seed: u64,
    /// When the run ends.
    pub limits: Limits,
    /// The process that runs the kernels.
    pub worker: WorkerCommand,
}

/// What a run tells its user as it goes.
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
    fn new(item: Item) -> Self {
        Self { item, trials: 0, failures: 0, choosing: Duration::ZERO, winner: None }
    }
}

/// Why a run cannot go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TuneError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("the worker process failed: {0}")]
    Worker(String),
    #[error(
        "{label} is too large for memory: tuning it takes about {needed:.1} GiB, and {usable:.1} GiB are free"
    )]
    TooLarge { label: String, needed: f64, usable: f64 },
}

/// Why a step ends early.
enum Halt {
    Stopped,
    Failed(TuneError),
}

impl From<DatabaseError> for Halt {
    fn from(error: DatabaseError) -> Self {
        Self::Failed(error.into())
    }
}

/// What all problems of a run share.
struct Session<'a> {
    options: &'a Options,
    database: &'a Writer,
    run: RunId,
    client: Client<'a>,
    clock: &'a Clock,
    must_stop: &'a dyn Fn() -> bool,
    /// How long each problem may take to go through its earlier trials.
    recall_time: Duration,
    observe: &'a mut dyn FnMut(Event),
    peaks: HashMap<ElementType, f64>,
    /// The time of reading one byte, by the size of the stretch that is read.
    byte_seconds: HashMap<u64, f64>,
}

impl<'a> Session<'a> {
    /// Holds while a recall that starts now may go on.
    fn recall_timer(&self) -> impl Fn() -> bool + use<'a> {
        let (start, limit, must_stop) = (Instant::now(), self.recall_time, self.must_stop);
        move || start.elapsed() < limit && !must_stop()
    }

    /// Separates a kernel's own failure, which is a result, from the reasons to halt.
    fn outcome<T>(result: Result<T, Trouble>) -> Result<Result<T, contest::Failure>, Halt> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Trouble::Kernel(status, detail)) => Ok(Err(contest::Failure { status, detail })),
            Err(Trouble::Stopped) => Err(Halt::Stopped),
            Err(Trouble::Worker(cause)) => Err(Halt::Failed(TuneError::Worker(cause))),
        }
    }

    /// The most operations a second that all threads have been seen to manage.
    fn peak(&mut self, setup: &Setup, measure_again: bool) -> Result<f64, Halt> {
        let known = self.peaks.get(&setup.problem.dtype).copied();
        if let Some(peak) = known.filter(|_| !measure_again) {
            return Ok(peak);
        }
        let Ok(rounds) = Self::outcome(self.client.peak(setup))? else { return Err(Halt::Stopped) };
        if rounds.is_disturbed() {
            (self.observe)(Event::Busy);
        }
        let peak = known.unwrap_or(0.0).max(setup.threads as f64 / rounds.least(0));
        self.peaks.insert(setup.problem.dtype, peak);
        Ok(peak)
    }

    /// The time of merely reading the operands, from where a call finds them.
    fn read_seconds(&mut self, setup: &Setup, measure_again: bool) -> Result<f64, Halt> {
        let [a, b, c] = setup.problem.operand_bytes();
        let is_cold = self.options.cache == CacheMode::Cold;
        let bytes = if is_cold && setup.problem.const_b { b } else { a + b + c };
        let each = bytes.div_ceil(setup.threads as u64);
        // Rounding down errs towards a limit that holds, and lets problems share a measurement.
        let far = self.options.far_bytes();
        let stretch = if is_cold || each >= far { far } else { 1 << each.max(4096).ilog2() };
        let mut fastest = self.byte_seconds.get(&stretch).copied().unwrap_or(f64::INFINITY);
        if measure_again || fastest.is_infinite() {
            let rounds = Self::outcome(self.client.bandwidth(setup, stretch as usize))?;
            fastest = fastest.min(rounds.map_err(|_| Halt::Stopped)?.least(0));
            self.byte_seconds.insert(stretch, fastest);
        }
        Ok(fastest * each as f64)
    }
}

impl Options {
    /// What passes through the caches between two uses of a cold operand.
    fn cold_bytes(&self) -> u64 {
        if self.cache == CacheMode::Cold { self.far_bytes() } else { 0 }
    }

    /// So much that no cache holds a useful share of it.
    fn far_bytes(&self) -> u64 {
        let Caches { l2, l3, .. } = self.target.caches;
        3 * l3.max(l2)
    }

    fn key(&self, item: &Item) -> Key {
        let (problem, machine) = (item.problem.clone(), self.machine.clone());
        Key { problem, machine, isa: self.target.isa, threads: self.threads, cache: self.cache }
    }
}

/// Refuses problems whose operands would not fit in memory.
pub fn check_memory(items: &[Item], options: &Options) -> Result<(), TuneError> {
    let gibibytes = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    let usable = gibibytes(usable_memory());
    for Item { label, problem, .. } in items {
        // Each size has a case for timing and one for verifying.
        let cases = bands::all_sizes(problem)
            .into_iter()
            .map(|sizes| 2 * Case::memory_bytes(problem, sizes) + options.cold_bytes());
        let needed = cases.map(gibibytes).sum::<f64>();
        if needed > usable {
            return Err(TuneError::TooLarge { label: label.clone(), needed, usable });
        }
    }
    Ok(())
}

/// Tunes distinct problems, each in its space, and records every trial. Setting `interrupt` ends
/// the run at once, with all that was measured saved.
pub fn tune(
    mut problems: Vec<(Item, KernelSpace)>,
    options: &Options,
    database: &Writer,
    interrupt: &AtomicBool,
    mut observe: impl FnMut(Event),
) -> Result<Vec<Standing>, TuneError> {
    let clock = Clock::start(options.limits);
    let must_stop = || interrupt.load(Ordering::Relaxed) || clock.is_overdue();
    let cores = Cores::claim(options.threads as usize);
    let cores = cores.map_err(|error| TuneError::Worker(error.to_string()))?;
    if cores.are_shared {
        observe(Event::SharesCores);
    }
    let mut session = Session {
        run: database.begin_run(&options.strategy.to_string(), options.seed)?,
        client: Client::new(&options.worker, cores, &must_stop),
        clock: &clock,
        must_stop: &must_stop,
        recall_time: clock.recall_time(problems.len()),
        observe: &mut observe,
        peaks: HashMap::new(),
        byte_seconds: HashMap::new(),
        options,
        database,
    };
    let known = seeds::known_keys(database, problems.iter().map(|(item, _)| options.key(item)))?;
    let places = problems.iter().zip(0..).map(|((item, _), place)| (item.problem.clone(), place));
    let places: HashMap<_, usize> = places.collect();
    // One large problem must not use up a short budget before the small ones have a result.
    problems.sort_by_key(|(item, _)| item.problem.largest_sizes().flops() as u64);
    let mut waiting = problems.into_iter();
    let mut tasks = Vec::new();
    let begun = begin_all(&mut waiting, &known, &mut tasks, &mut session);
    if let Err(Halt::Failed(error)) = begun.and_then(|()| search_and_race(&mut tasks, &mut session))
    {
        return Err(error);
    }
    let unreached = waiting.map(|(item, _)| {
        let winner = database.winner(&options.key(&item))?;
        let winner = winner.filter(|winner| winner.generator == GENERATOR_VERSION);
        Ok(Standing { winner, ..Standing::new(item) })
    });
    let standings = tasks.into_iter().map(|task| Ok(task.into_standing())).chain(unreached);
    let mut standings = standings.collect::<Result<Vec<_>, TuneError>>()?;
    standings.sort_by_key(|standing| places[&standing.item.problem]);
    Ok(standings)
}

/// Turns the waiting problems into tasks, as far as the time goes.
fn begin_all(
    waiting: &mut impl Iterator<Item = (Item, KernelSpace)>,
    known: &[Key],
    tasks: &mut Vec<Task>,
    session: &mut Session,
) -> Result<(), Halt> {
    while !(session.must_stop)() && session.clock.seconds_left() > 0.0 {
        let Some((item, space)) = waiting.next() else { return Ok(()) };
        let mut task = Task::new(item, space, session.options, known);
        let begun = task.begin(session);
        tasks.push(task);
        begun?;
    }
    Err(Halt::Stopped)
}

fn search_and_race(tasks: &mut [Task], session: &mut Session) -> Result<(), Halt> {
    let must_stop = session.must_stop;
    let mut last_probe = Instant::now();
    loop {
        let least_for_races: f64 = tasks.iter().map(Task::least_race_seconds).sum();
        let has_time = || {
            session.clock.seconds_left() > session.clock.race_reserve(least_for_races)
                && !must_stop()
        };
        let open = tasks.iter_mut().filter(|task| task.is_open(session.options.limits));
        let Some(task) =
            open.max_by(|a, b| a.urgency().total_cmp(&b.urgency())).filter(|_| has_time())
        else {
            break;
        };
        let start = Instant::now();
        while start.elapsed() < SLICE && task.is_open(session.options.limits) {
            task.step(session)?;
        }
        if last_probe.elapsed() > PROBE_PERIOD {
            session.peak(task.setup(), true)?;
            last_probe = Instant::now();
        }
    }
    (session.observe)(Event::Racing);
    for index in 0..tasks.len() {
        if must_stop() {
            return Err(Halt::Stopped);
        }
        let least: Vec<f64> = tasks[index..].iter().map(Task::least_race_seconds).collect();
        let seconds = session.clock.race_seconds(least[0], least.iter().sum());
        tasks[index].finish(session, seconds)?;
    }
    Ok(())
}
