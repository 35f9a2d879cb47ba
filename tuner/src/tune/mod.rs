//! A tuning run: one budget, shared among problems of any providers.
//!
//! Every problem gets its default config measured first. Then time goes, a slice at a time, to the
//! problem that is furthest behind its share. The run ends with a playoff among each problem's best.
//!
//! Each trial is committed before anyone hears of it, and each new champion is stored at once, with
//! figures from races that did not choose it. So a run may be killed at any moment.

mod clock;
mod contest;
mod events;
mod history;
mod rating;
mod searches;
mod session;
mod task;
#[cfg(test)]
mod tests;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use indexmap::IndexSet;
use tilewright_results::internal::{Key, Writer};

use self::{
    clock::Clock,
    session::{Halt, Session},
    task::Task,
};
pub use self::{
    clock::Limits,
    events::{Event, Standing},
    session::{Options, TuneError},
};
use crate::provider::{Job, Supervisor};

/// A problem is searched for at least this long at a time, so that its operands stay in the caches.
const SLICE_SECONDS: f64 = 0.06;

/// How often a runner looks at the machine's state.
const PROBE_SECONDS: f64 = 7.3;

/// The share of the final playoffs' time that may go into the winners' figures.
const FIGURE_SHARE: f64 = 0.3;

/// Tunes jobs with distinct keys, and gives their standings in the same order. Setting `interrupt`
/// ends the run at once, with all that was measured saved.
pub fn tune(
    jobs: &[Job],
    options: Options,
    database: &Writer,
    interrupt: &AtomicBool,
    observe: impl Fn(Event),
) -> Result<Vec<Standing>, TuneError> {
    let start = Instant::now();
    tune_by(&|| start.elapsed().as_secs_f64(), jobs, options, database, interrupt, &observe)
}

/// The same, by any clock.
fn tune_by(
    elapsed: &dyn Fn() -> f64,
    jobs: &[Job],
    options: Options,
    database: &Writer,
    interrupt: &AtomicBool,
    observe: &dyn Fn(Event),
) -> Result<Vec<Standing>, TuneError> {
    let clock = &Clock::new(elapsed, options.limits);
    let must_stop = &|| interrupt.load(Ordering::Relaxed) || clock.is_overdue();
    let warn = &|disturbance| observe(Event::Disturbed(disturbance));
    let session = Session {
        run: database.begin_run(&options.strategy.to_string(), options.seed)?,
        supervisor: Supervisor { must_stop, warn },
        recall_seconds: clock.recall_seconds(jobs.len()),
        clock,
        observe,
        options,
        database,
    };
    work_through(jobs, &session)
}

fn work_through<'a>(jobs: &'a [Job], session: &'a Session) -> Result<Vec<Standing>, TuneError> {
    let dates = session.database.winner_dates()?;
    let last_win = |Job { key, provider, .. }: &Job| {
        dates.get(key).filter(|(_, version)| *version == provider.version()).map(|(date, _)| *date)
    };
    // Problems without a winner come first, then those that have waited longest. Among equals, one
    // large problem must not use up a short budget before the small ones have a result.
    let mut order = Vec::from_iter(0..jobs.len());
    order.sort_by_cached_key(|&at| {
        (last_win(&jobs[at]), jobs[at].work.map_or(u64::MAX, |work| work.flops as u64))
    });
    let mut known: IndexSet<Key> = session.database.keys()?.into_iter().map(|it| it.key).collect();
    known.extend(jobs.iter().map(|job| job.key.clone()));

    let mut tasks = Vec::new();
    let waiting = order.iter().map(|&at| (&jobs[at], last_win(&jobs[at]).is_some()));
    let outcome = begin_all(waiting, &known, &mut tasks, session)
        .and_then(|()| search(&mut tasks, session))
        .and_then(|()| finish(&mut tasks, session));
    if let Err(Halt::Failed(error)) = outcome {
        return Err(error);
    }
    let mut standings = Vec::from_iter(jobs.iter().map(Standing::new));
    for &at in order[tasks.len()..].iter().filter(|&&at| last_win(&jobs[at]).is_some()) {
        standings[at].winner = session.database.winner(&jobs[at].key)?;
    }
    order.into_iter().zip(tasks).for_each(|(at, task)| standings[at] = task.into_standing());
    Ok(standings)
}

/// Turns the jobs into tasks, as far as the time goes. Each comes with whether it has a winner.
/// Timing those again finds nothing new, so it must leave time for the search.
fn begin_all<'a>(
    jobs: impl Iterator<Item = (&'a Job, bool)>,
    known: &'a IndexSet<Key>,
    tasks: &mut Vec<Task<'a>>,
    session: &'a Session,
) -> Result<(), Halt> {
    let (clock, mut last_seconds) = (session.clock, 0.0);
    for (job, has_winner) in jobs {
        if session.must_stop() || clock.seconds_left() <= 0.0 {
            return Err(Halt::Stopped);
        } else if has_winner && !tasks.is_empty() && !clock.may_retime(last_seconds) {
            break;
        }
        let (start, mut task) = (clock.now(), Task::new(job, known, session)?);
        let begun = task.begin();
        tasks.push(task);
        begun?;
        last_seconds = clock.now() - start;
    }
    Ok(())
}

/// Gives slices of time to the most urgent task, until only the time for the playoffs is left.
fn search(tasks: &mut [Task], session: &Session) -> Result<(), Halt> {
    let clock = session.clock;
    let mut next_probe = clock.now() + PROBE_SECONDS;
    loop {
        let reserve = clock.playoff_reserve(tasks.iter().map(Task::least_playoff_seconds).sum());
        let has_time = clock.seconds_left() > reserve && !session.must_stop();
        let open = tasks.iter_mut().filter(|task| has_time && task.is_open());
        let Some(task) = open.max_by(|a, b| a.urgency().total_cmp(&b.urgency())) else {
            return Ok(());
        };
        let end = clock.now() + SLICE_SECONDS;
        while clock.now() < end && task.is_open() {
            task.step()?;
        }
        if clock.now() > next_probe {
            task.probe()?;
            next_probe = clock.now() + PROBE_SECONDS;
        }
    }
}

/// Shares the time that is left among the tasks' final playoffs, and then among their figures.
fn finish(tasks: &mut [Task], session: &Session) -> Result<(), Halt> {
    (session.observe)(Event::Racing);
    let (clock, start) = (session.clock, session.clock.now());
    let mut least_of_all: f64 = tasks.iter().map(Task::least_playoff_seconds).sum();
    let most = clock.playoff_stretch(least_of_all);
    let refreshes = tasks.iter().map(|it| it.final_refreshes() as f64 * it.refresh_seconds());
    let kept = refreshes.sum::<f64>().min(FIGURE_SHARE * clock.seconds_left());
    for task in &mut *tasks {
        let (least, left) = (task.least_playoff_seconds(), clock.seconds_left());
        // Each winner has its figures already.
        if session.must_stop() || left <= 0.0 {
            return Err(Halt::Stopped);
        }
        task.play_off(least * ((left - kept) / least_of_all.max(least)).min(most))?;
        least_of_all -= least;
    }
    // Playoffs among few finalists end early, which must not cut the figures short.
    let beside_playoffs = FIGURE_SHARE / (1.0 - FIGURE_SHARE) * (clock.now() - start);
    let end = clock.now() + beside_playoffs.max(FIGURE_SHARE * clock.earned_seconds());
    refresh_until(end, tasks, session)
}

/// The tasks take turns, so that each one's heats meet the machine at different moments.
fn refresh_until(end: f64, tasks: &mut [Task], session: &Session) -> Result<(), Halt> {
    for pass in 0..tasks.iter().map(Task::final_refreshes).max().unwrap_or(0) {
        for task in tasks.iter_mut().filter(|task| pass < task.final_refreshes()) {
            let left = session.clock.seconds_left().min(end - session.clock.now());
            if !session.must_stop() && task.refresh_seconds() < left {
                task.refresh()?;
            }
        }
    }
    Ok(())
}
