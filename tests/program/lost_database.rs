//! A database that is deleted, replaced or locked under a run, or named as an output.

use std::{fs, path::PathBuf, process};

use rusqlite::Connection;
use rustix::process::Signal;
use tilewright_results::Database;

use crate::support::{
    Outcome, Sandbox,
    background::{Background, wait_until},
    records::trials,
};

const DATABASE: &str = "tilewright.db";
const ENDLESS: &str = "tune 31x47x23 --trials 100000000 --verbose";

/// A sandbox with `other.db`, and a run that has logged some trials.
fn running(options: &str) -> (Sandbox, Background) {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 2 --db other.db");
    fs::create_dir(sandbox.path("folder")).unwrap();
    let mut command = sandbox.command(&format!("{ENDLESS} {options}"));
    let tuner = sandbox.start(command.env("TMPDIR", sandbox.path("")), "log");
    sandbox.wait_for("log", ": trial ", 5);
    (sandbox, tuner)
}

/// Checks that the run fails with this cause, and names a file with its winner and every trial that
/// it logged.
#[track_caller]
fn assert_rescued(sandbox: &Sandbox, mut tuner: Background, cause: &str) -> PathBuf {
    assert_eq!(tuner.status(), Some(1), "{}", sandbox.read("log"));
    let log = sandbox.read("log");
    let said = format!("{cause} while in use; the trials are saved in ");
    let copy = log.split_once(&said).and_then(|(_, rest)| rest.split_once(','));
    let copy = PathBuf::from(copy.unwrap_or_else(|| panic!("{log}")).0);
    Outcome::of(sandbox.command("merge --db merged.db").arg(&copy), 0);
    sandbox.run("query 31x47x23 --exact --db merged.db");
    let merged = Database::open(sandbox.path("merged.db")).unwrap();
    let saved = merged.trials(&merged.keys().unwrap()[0].key).unwrap();
    assert_eq!(saved.len(), log.matches(": trial ").count());
    copy
}

fn has_log(sandbox: &Sandbox) -> bool {
    ["-wal", "-shm"].iter().any(|suffix| sandbox.path(&format!("{DATABASE}{suffix}")).exists())
}

#[test]
fn the_trials_of_a_deleted_database_are_saved() {
    let (sandbox, tuner) = running("");
    fs::remove_file(sandbox.path(DATABASE)).unwrap();
    assert_rescued(&sandbox, tuner, "the database was deleted or moved");
    assert!(!sandbox.path(DATABASE).exists() && !has_log(&sandbox));
}

#[test]
fn the_trials_of_a_deleted_log_are_saved() {
    let (sandbox, tuner) = running("");
    fs::remove_file(sandbox.path("tilewright.db-wal")).unwrap();
    assert_rescued(&sandbox, tuner, "write-ahead log was deleted");
    sandbox.run("tune 8x8x8 --trials 2");
}

#[test]
fn the_trials_of_a_deleted_folder_go_to_the_temporary_one() {
    let (sandbox, tuner) = running("--db folder/night.db");
    tuner.signal(Signal::STOP);
    fs::remove_dir_all(sandbox.path("folder")).unwrap();
    tuner.signal(Signal::CONT);
    let copy = assert_rescued(&sandbox, tuner, "deleted or moved");
    assert_eq!(copy.parent().unwrap(), sandbox.path(""));
}

#[test]
fn a_replacement_stays_as_it_is_and_the_trials_are_saved() {
    for (tool, cause) in [("mv", "was replaced"), ("cp", "was overwritten")] {
        let (sandbox, tuner) = running("");
        let replacement = fs::read(sandbox.path("other.db")).unwrap();
        Outcome::of(&mut sandbox.tool(tool, "other.db tilewright.db"), 0);
        assert_rescued(&sandbox, tuner, cause);
        assert!(fs::read(sandbox.path(DATABASE)).unwrap() == replacement && !has_log(&sandbox));
    }
}

#[test]
fn a_new_run_never_takes_over_the_log_of_a_lost_database() {
    for (tool, arguments, known) in [("rm", DATABASE, 0), ("mv", "other.db tilewright.db", 2)] {
        let (sandbox, tuner) = running("");
        tuner.signal(Signal::STOP);
        Outcome::of(&mut sandbox.tool(tool, arguments), 0);
        sandbox.run("tune 9x9x9 --trials 3");
        tuner.signal(Signal::CONT);
        assert_rescued(&sandbox, tuner, "was replaced");
        assert_eq!(trials(&sandbox).len(), known + 3);
    }
}

fn lock(sandbox: &Sandbox, sql: &str) -> Connection {
    let other = Connection::open(sandbox.path(DATABASE)).unwrap();
    wait_until("the lock is taken", || other.execute_batch(sql).is_ok());
    other
}

const LOCKS: [&str; 3] =
    ["BEGIN; CREATE TEMP TABLE seen AS SELECT * FROM runs", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"];

#[test]
fn a_lock_at_the_start_is_announced_and_waited_for() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 2");
    for (sql, m) in LOCKS.into_iter().zip(9..) {
        let other = lock(&sandbox, sql);
        let mut command = sandbox.command(&format!("tune {m}x9x9 --trials 2"));
        let mut tuner = sandbox.start(&mut command, "log");
        sandbox.wait_for("log", "to unlock", 1);
        drop(other);
        assert_eq!(tuner.status(), Some(0));
        let log = sandbox.read("log");
        // Some file systems give the table of locks other device numbers than they give `stat`.
        let holders = [format!("process {} (", process::id()), "another program".to_owned()];
        assert!(holders.iter().any(|it| log.starts_with(&format!("waiting for {it}"))), "{log}");
    }
}

#[test]
fn a_replacement_during_the_wait_for_a_lock_stays_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 2");
    sandbox.run("tune 7x7x7 --trials 2 --db other.db");
    let replacement = fs::read(sandbox.path("other.db")).unwrap();
    let other = lock(&sandbox, LOCKS[0]);
    let mut tuner = sandbox.start(&mut sandbox.command("tune 9x9x9 --trials 2"), "log");
    sandbox.wait_for("log", "to unlock", 1);
    fs::rename(sandbox.path("other.db"), sandbox.path(DATABASE)).unwrap();
    drop(other);
    assert_eq!(tuner.status(), Some(1), "{}", sandbox.read("log"));
    assert!(sandbox.read("log").contains("the database was replaced"));
    assert!(fs::read(sandbox.path(DATABASE)).unwrap() == replacement && !has_log(&sandbox));
}

#[test]
fn the_budget_ends_a_wait_for_a_lock() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 2");
    for sql in LOCKS {
        let _other = lock(&sandbox, sql);
        let mut tuner = sandbox.start(&mut sandbox.command("tune 9x9x9 --budget 1s"), "log");
        assert_eq!(tuner.status(), Some(1));
        assert!(sandbox.read("log").contains("another process keeps the database locked"));
    }
}

#[test]
fn the_budget_ends_a_wait_for_a_lock_that_is_taken_during_the_run() {
    let sandbox = Sandbox::new();
    // The command holds the run back until the lock is taken.
    let run = r#"["sh", "-c", "echo waits >state; until [ -e locked ]; do sleep 0.05; done"]"#;
    sandbox.write("t.toml", format!("version = 1\n[commands]\nrun = {run}\n[knobs]\nX = 1\n"));
    let mut tuner = sandbox.start(&mut sandbox.command("tune t.toml --budget 8s"), "log");
    sandbox.wait_for("state", "waits", 1);
    let _other = lock(&sandbox, "BEGIN IMMEDIATE");
    sandbox.write("locked", "");
    assert_eq!(tuner.status(), Some(1));
    let log = sandbox.read("log");
    assert!(log.contains("to unlock") && log.contains("keeps the database locked"), "{log}");
}

#[test]
fn no_output_overwrites_a_database() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 2");
    fs::copy(sandbox.path(DATABASE), sandbox.path("night.db")).unwrap();
    let before = fs::read(sandbox.path("night.db")).unwrap();
    let mut commands = vec![
        "trace --out night.db -- true",
        r#"pack in.npy night.db --encoding {"inner_dims_pos":[0],"inner_tiles":[2]}"#,
    ];
    if cfg!(feature = "report") {
        commands.extend(["report --csv night.db", "report --html night.db"]);
    }
    for command in commands {
        sandbox.refuses(command, "night.db: this is a database");
    }
    assert_eq!(fs::read(sandbox.path("night.db")).unwrap(), before);
}
