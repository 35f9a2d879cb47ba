//! What happens to a run that is left alone: signals, lost terminals, and other tuners.

use std::{collections::HashSet, env, fs, process::Stdio, thread, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use rustix::{
    process::{Pid, Signal, kill_process},
    thread::sched_getaffinity,
};
use tilewright_results::internal::Status;

use crate::support::{
    Sandbox,
    background::{Background, wait_until},
    records::{assert_distinct, config, trials},
};

/// With a limit on trials, coming close to the peak does not end a run.
const ENDLESS: &str = "tune 31x47x23 --trials 100000000 --verbose";

/// The configs of the trials in a verbose log. A kill may have cut the last line short.
fn reported(log: &str) -> Vec<String> {
    let lines = log.split_inclusive('\n').filter(|line| line.contains(": trial "));
    lines.filter_map(|line| Some(line[line.find('{')?..].strip_suffix('\n')?.to_owned())).collect()
}

fn started(sandbox: &Sandbox, log: &str) -> Background {
    let tuner = sandbox.start(&mut sandbox.command(ENDLESS), log);
    sandbox.wait_for(log, "best so far", 1);
    tuner
}

fn wait_for_more_trials(sandbox: &Sandbox) {
    sandbox.wait_for("log", ": trial ", reported(&sandbox.read("log")).len() + 3);
}

/// On a copy, since SQLite would tidy up what the next run should find.
fn integrity(sandbox: &Sandbox) -> String {
    let copy = Sandbox::new();
    for name in ["tilewright.db", "tilewright.db-wal", "tilewright.db-shm"] {
        fs::read(sandbox.path(name)).into_iter().for_each(|bytes| copy.write(name, bytes));
    }
    let connection = rusqlite::Connection::open(copy.path("tilewright.db")).unwrap();
    connection.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_kill_at_any_moment_loses_no_reported_trial() {
    const KILLS_PER_DATABASE: u32 = 10;
    let kills = env::var("TILEWRIGHT_KILLS").map_or(20, |kills| kills.parse::<u32>().unwrap());
    let mut rng = StdRng::seed_from_u64(7);
    for first in (0..kills).step_by(KILLS_PER_DATABASE as usize) {
        let (sandbox, mut logs) = (Sandbox::new(), String::new());
        for kill in first..kills.min(first + KILLS_PER_DATABASE) {
            let mut tuner = sandbox.start(&mut sandbox.command(ENDLESS), "log");
            // Every other kill comes while the database is created, or the last kill made good.
            if kill % 2 == 1 {
                sandbox.wait_for("log", ": trial ", 1);
            }
            let longest = if kill % 2 == 1 { 400_000 } else { 100_000 };
            thread::sleep(Duration::from_micros(rng.random_range(0..longest)));
            tuner.signal(Signal::KILL);
            assert_eq!(tuner.status(), None, "{}", sandbox.read("log"));
            wait_until("the worker is gone", || sandbox.workers().is_empty());
            let log = sandbox.read("log");
            logs += &log[..log.rfind('\n').map_or(0, |end| end + 1)];
            if sandbox.path("tilewright.db").exists() || !logs.is_empty() {
                check_after_kill(&sandbox, &logs);
            }
        }
        let before = trials(&sandbox).len();
        sandbox.run("tune 31x47x23 --trials 3");
        assert_distinct(&trials(&sandbox), before + 3);
    }
}

fn check_after_kill(sandbox: &Sandbox, logs: &str) {
    assert_eq!(integrity(sandbox), "ok");
    let (files, trials) = (sandbox.files(), trials(sandbox));
    let stored = HashSet::<_>::from_iter(trials.iter().map(|it| it.config.clone()));
    assert!(reported(logs).iter().all(|config| stored.contains(config)), "{logs}");
    if logs.contains("best so far") {
        let answer = sandbox.run("query 31x47x23 --exact --json").json().remove(0);
        let trial =
            trials.iter().find(|trial| serde_json::json!(config(trial)) == answer["config"]);
        assert_eq!(trial.unwrap().status, Status::Ok);
    }
    assert!(sandbox.files() == files, "reading changed a file");
}

fn four_tuners_and_a_reader(budget: &str) {
    let sandbox = Sandbox::new();
    // Two of them are after the same problem, and all race to create the database.
    let mut tuners = Vec::from_iter([21, 21, 22, 23].into_iter().enumerate().map(|(seed, m)| {
        let limits = format!("--trials 100000000 --budget {budget}");
        let command = format!("tune {m}x47x23 {limits} --seed {seed} --verbose");
        sandbox.start(&mut sandbox.command(&command), &format!("{seed}.log"))
    }));
    while tuners.iter_mut().any(|tuner| tuner.0.try_wait().unwrap().is_none()) {
        sandbox.run("query 21x47x23 22x47x23");
        sandbox.run("list problems");
        if cfg!(feature = "report") {
            sandbox.run("report");
        }
        if sandbox.path("tilewright.db").exists() {
            sandbox.run("merge tilewright.db --db copy.db");
        }
    }
    let logs: String = (0..4).map(|seed| sandbox.read(&format!("{seed}.log"))).collect();
    assert!(tuners.iter_mut().all(|tuner| tuner.status() == Some(0)), "{logs}");
    let mut stored = Vec::from_iter(trials(&sandbox).iter().map(|it| it.config.clone()));
    let mut reported = reported(&logs);
    stored.sort();
    reported.sort();
    assert!(stored == reported, "{} stored, {} reported", stored.len(), reported.len());
    assert_eq!(integrity(&sandbox), "ok");

    sandbox.run("merge tilewright.db --db copy.db");
    let [original, copy] = ["tilewright.db", "copy.db"]
        .map(|name| sandbox.run(&format!("list problems --json --db {name}")).stdout);
    assert_eq!(original, copy);
}

#[test]
fn four_tuners_and_a_reader_share_a_database() {
    four_tuners_and_a_reader("6s");
}

#[test]
#[ignore = "takes a minute"]
fn four_tuners_and_a_reader_share_a_database_for_a_minute() {
    four_tuners_and_a_reader("1m");
}

#[test]
fn two_tuners_take_different_cores_or_say_that_none_is_free() {
    let sandbox = Sandbox::new();
    // The second goes on from the first one's winner, which it may never beat.
    let _tuners =
        [started(&sandbox, "first"), sandbox.start(&mut sandbox.command(ENDLESS), "second")];
    sandbox.wait_for("second", ": trial ", 1);
    let cores = |worker: &Pid| sched_getaffinity(Some(*worker)).unwrap();
    let cores = Vec::from_iter(sandbox.workers().iter().map(cores));
    assert!(cores.len() == 2 && cores.iter().all(|cores| cores.count() == 1));
    // The tuners of other tests hold cores too.
    let logs = sandbox.read("first") + &sandbox.read("second");
    assert!(cores[0] != cores[1] || logs.contains("too few physical cores are free"), "{logs}");
}

#[test]
fn a_signal_ends_the_run_with_its_table_and_everything_saved() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::new();
        let mut tuner = started(&sandbox, "log");
        tuner.signal(signal);
        assert_eq!(tuner.status(), Some(130));
        let log = sandbox.read("log");
        assert!(log.contains("over default"), "{log}");
        assert_eq!(trials(&sandbox).len(), reported(&log).len());
        wait_until("the worker is gone", || sandbox.workers().is_empty());
        sandbox.run("query 31x47x23 --exact");
    }
}

#[test]
fn a_signal_ends_a_run_that_waits_for_a_lock() {
    let sandbox = Sandbox::new();
    let mut tuner = started(&sandbox, "log");
    let other = rusqlite::Connection::open(sandbox.path("tilewright.db")).unwrap();
    wait_until("the lock is taken", || other.execute_batch("BEGIN IMMEDIATE").is_ok());
    thread::sleep(Duration::from_millis(500));
    tuner.signal(Signal::INT);
    assert_eq!(tuner.status(), Some(130));
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.tool("nohup", "");
    command.arg(env!("CARGO_BIN_EXE_tilewright")).args(ENDLESS.split(' '));
    let tuner = sandbox.start(&mut command, "log");
    sandbox.wait_for("log", "best so far", 1);
    tuner.signal(Signal::HUP);
    wait_for_more_trials(&sandbox);
}

#[test]
fn a_worker_that_is_killed_from_outside_costs_no_trial() {
    let sandbox = Sandbox::new();
    let _tuner = started(&sandbox, "log");
    for signal in [Signal::TERM, Signal::KILL] {
        kill_process(sandbox.workers()[0], signal).unwrap();
        wait_for_more_trials(&sandbox);
    }
    assert!(trials(&sandbox).iter().all(|trial| trial.status != Status::Crashed));
}

#[test]
fn closed_pipes_do_not_end_a_run() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("tune 31x47x23 --trials 8 --verbose");
    let mut tuner = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop((tuner.stdout.take(), tuner.stderr.take()));
    assert!(tuner.wait().unwrap().success());
    assert_eq!(trials(&sandbox).len(), 8);
}

#[test]
fn a_log_has_plain_lines_with_their_times() {
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", "name,m,n,k\n\x1b[31mred,31,47,23\n");
    let outcome = sandbox.run("tune w.csv --trials 3");
    assert!(!(outcome.stdout + &outcome.stderr).contains(['\x1b', '\r']));
    let line = outcome.stderr.lines().find(|line| line.contains("best so far")).unwrap();
    line.split(' ').next().unwrap().parse::<jiff::Timestamp>().unwrap();
}
