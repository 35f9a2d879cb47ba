//! A tuning run: one budget, shared among the problems of a workload.
//!
//! Every problem gets its default config measured first. Then time goes, a slice at a time, to the
//! problem that is furthest behind its share. The run ends with a race among each problem's best.

mod bands;
mod contest;
mod events;
mod fronts;
mod history;
mod limits;
mod options;
mod search;
mod seeds;
mod session;
mod task;

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use indexmap::IndexSet;
use tilewright_kernels::GENERATOR_VERSION;
use tilewright_results::{
    DatabaseError,
    internal::{Key, Writer},
};
use tilewright_spaces::{kernel::EmptySpace, workload::Item};

pub use self::{
    events::{Event, Standing},
    limits::Limits,
    options::Options,
};
use self::{
    limits::Clock,
    session::{Failure, Halt, Session},
    task::Task,
};
use crate::{
    measure::{Client, Cores},
    memory::Shortage,
};

/// A problem keeps the worker at least this long, so that its operands stay in the caches.
const SLICE: Duration = Duration::from_millis(60);

/// How often the peak is measured again, which also shows whether the machine is busy.
const PROBE_PERIOD: Duration = Duration::from_millis(7300);

/// Why a run cannot go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TuneError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("the worker process failed: {0}")]
    Worker(String),
    #[error("{0} is too large for memory: {1}")]
    TooLarge(String, Shortage),
    #[error("{0}: {1}")]
    Space(String, EmptySpace),
}

/// Tunes distinct problems, and records every trial. Setting `interrupt` ends the run at once,
/// with all that was measured saved.
pub fn tune(
    problems: Vec<Item>,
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
    let places: HashMap<_, usize> = problems.iter().map(|it| it.problem.clone()).zip(0..).collect();
    let mut standings = work_through(problems, &mut session)?;
    standings.sort_by_key(|standing| places[&standing.item.problem]);
    Ok(standings)
}

fn work_through(
    mut problems: Vec<Item>,
    session: &mut Session,
) -> Result<Vec<Standing>, TuneError> {
    let Session { options, database, .. } = *session;
    let mut known: IndexSet<Key> = database.cases()?.into_iter().map(|case| case.key).collect();
    let stored = known.len();
    known.extend(problems.iter().map(|item| options.key(item)));
    // One large problem must not use up a short budget before the small ones have a result.
    problems.sort_by_key(|item| item.problem.largest_sizes().flops() as u64);
    let (mut waiting, mut tasks) = (problems.into_iter(), Vec::new());
    let outcome = begin_all(&mut waiting, &known, &mut tasks, session)
        .and_then(|()| search(&mut tasks, session))
        .and_then(|()| race(&mut tasks, session));
    if let Err(Halt::Failed(error)) = outcome {
        return Err(error);
    }
    let unreached = waiting.map(|item| {
        let key = options.key(&item);
        let is_stored = known.get_index_of(&key).is_some_and(|index| index < stored);
        let winner = if is_stored { database.winner(&key)? } else { None };
        let winner = winner.filter(|winner| winner.generator == GENERATOR_VERSION);
        Ok(Standing { winner, ..Standing::new(item) })
    });
    tasks.into_iter().map(|task| Ok(task.into_standing())).chain(unreached).collect()
}

/// Turns the waiting problems into tasks, as far as the time goes.
fn begin_all(
    waiting: &mut impl Iterator<Item = Item>,
    known: &IndexSet<Key>,
    tasks: &mut Vec<Task>,
    session: &mut Session,
) -> Result<(), Halt> {
    while !(session.must_stop)() && session.clock.seconds_left() > 0.0 {
        let Some(item) = waiting.next() else { return Ok(()) };
        let mut task = Task::new(item, session.options, known).map_err(Halt::Failed)?;
        let begun = task.begin(session);
        tasks.push(task);
        begun?;
    }
    Err(Halt::Stopped)
}

/// Gives slices of time to the most urgent task, until only the time for the races is left.
fn search(tasks: &mut [Task], session: &mut Session) -> Result<(), Halt> {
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
            return Ok(());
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
}

fn race(tasks: &mut [Task], session: &mut Session) -> Result<(), Halt> {
    (session.observe)(Event::Racing);
    let mut least_of_all: f64 = tasks.iter().map(Task::least_race_seconds).sum();
    for task in tasks {
        if (session.must_stop)() {
            return Err(Halt::Stopped);
        }
        let least = task.least_race_seconds();
        task.finish(session, session.clock.race_seconds(least, least_of_all.max(least)))?;
        least_of_all -= least;
    }
    Ok(())
}
