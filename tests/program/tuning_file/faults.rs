//! Commands that fail, hang, flood or are interrupted.

use std::{fs, process::Command};

use rustix::process::Signal;
use serde_json::json;
use tilewright_results::internal::Status;

use super::{edit_file, fields, scripted};
use crate::support::{Outcome, Sandbox, background::wait_until, records::trials};

/// `tune`, with its candidates in the sandbox's folder `tmp`.
fn tune(sandbox: &Sandbox) -> Command {
    fs::create_dir_all(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.command("tune t.toml");
    command.env("TMPDIR", sandbox.path("tmp"));
    command
}

/// Whether no process works in the sandbox, and no candidate is left.
fn is_clean(sandbox: &Sandbox) -> bool {
    let folder = sandbox.path("").canonicalize().unwrap();
    let mut folders = fs::read_dir("/proc").unwrap().flatten().map(|it| it.path().join("cwd"));
    folders.all(|cwd| fs::read_link(cwd).ok().as_ref() != Some(&folder))
        && fs::read_dir(sandbox.path("tmp")).unwrap().next().is_none()
}

#[test]
fn each_kind_of_failure_costs_one_trial_and_keeps_the_end_of_the_output() {
    let script = r#"seq 100000; echo "$1 said" >&2; echo seconds=1e-6
        case $1 in
            good) echo seconds=1 ;;
            wrong) exit 3 ;;
            crash) ulimit -c 0; kill -SEGV $$ ;;
            hang) sleep 1000 & sleep 1000 ;;
            flood) tr '\0' y </dev/zero ;;
            zero) echo seconds=0 ;;
            unit) echo seconds=5 ms ;;
        esac"#;
    let build = r#"build = ["sh", "-c", "echo unbuilt said; [ {{X}} != unbuilt ]"]"#;
    let values = r#"["good", "unbuilt", "wrong", "crash", "hang", "flood", "zero", "unit"]"#;
    let sandbox = scripted(values, script, &format!("{build}\ntimeout = \"2s\""));
    // A gigabyte of address space is soon full of a flood that is kept.
    let mut limited = sandbox.tool("sh", "-c");
    limited.args(["ulimit -v 1000000; exec \"$0\" tune t.toml", env!("CARGO_BIN_EXE_tilewright")]);
    Outcome::of(limited.envs(tune(&sandbox).get_envs().filter_map(|(k, v)| Some((k, v?)))), 0);

    let trials = trials(&sandbox);
    for (value, status, detail) in [
        ("unbuilt", Status::NotGenerated, "build: exit status: 1; its output ends: unbuilt said"),
        ("wrong", Status::Wrong, "wrong said"),
        ("crash", Status::Crashed, "SIGSEGV"),
        ("hang", Status::TimedOut, "hang said"),
        ("flood", Status::TimedOut, "yyyy"),
        ("zero", Status::ImplausibleTime, "seconds=0"),
        ("unit", Status::ImplausibleTime, "seconds=5 ms"),
    ] {
        let trial = trials.iter().find(|trial| trial.config.contains(value)).unwrap();
        assert!(trial.status == status && trial.detail.contains(detail), "{trial:?}");
    }
    assert_eq!(
        (trials.len(), fields(&sandbox, "t.toml", &["config"])),
        (8, json!([[{"X": "good"}]]))
    );
    wait_until("all is cleaned up", || is_clean(&sandbox));
}

#[test]
fn no_signal_leaves_a_process_or_a_folder_or_blames_a_config() {
    for (signal, status) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(130)), (Signal::KILL, None)]
    {
        let script = "touch $2/file; [ $1 = 1 ] && exit; sleep 1000 & echo asleep >log; wait";
        let sandbox = scripted("[1, 2]", script, "");
        let mut tuner = sandbox.start(&mut tune(&sandbox), "tuner.log");
        sandbox.wait_for("log", "asleep", 1);
        assert!(!is_clean(&sandbox));
        tuner.signal(signal);
        assert_eq!(tuner.status(), status);
        wait_until("all is cleaned up", || is_clean(&sandbox));
        assert_eq!(Vec::from_iter(trials(&sandbox).iter().map(|it| it.status)), [Status::Ok]);
        sandbox.run("query t.toml --exact");
    }
}

#[test]
fn the_budget_ends_a_command_that_would_outlast_it() {
    let sandbox = scripted("1", "sleep 1000", "timeout = \"1h\"");
    let log = Outcome::of(tune(&sandbox).args(["--budget", "1s"]), 1).stderr;
    assert!(log.contains("the budget left no trial for t"), "{log}");
    assert!(log.contains(r#"t: the run ended while trying {"X":1}"#), "{log}");
    wait_until("all is cleaned up", || is_clean(&sandbox));
}

#[test]
fn what_a_command_leaves_in_the_background_is_ended_and_not_waited_for() {
    let sandbox = scripted("1", "sleep 1000 & echo seconds=2", "");
    assert_eq!(Outcome::of(&mut tune(&sandbox), 0).line("t "), "t 1 0 2.00 s 1.00x");
    wait_until("all is cleaned up", || is_clean(&sandbox));
}

#[test]
fn a_winner_that_is_wrong_only_now_and_then_is_withdrawn() {
    let script = "echo seconds=$1; [ $1 != 1 ] || { echo >>count; [ $(wc -l <count) != 20 ]; }";
    let sandbox = scripted("[3, 1, 2]", script, "");
    let log = sandbox.run("tune t.toml").stderr;
    assert!(log.contains("best so far 1.00 s") && log.contains("wrong: {\"X\":1}"), "{log}");
    assert_eq!(fields(&sandbox, "t.toml --exact", &["config"]), json!([[{"X": 2}]]));
}

#[test]
fn failures_are_tried_again_once_the_environment_or_the_timeout_is_mended() {
    let script = "cat library || exit; [ $1 = 2 ] || sleep $(cat pause); echo seconds=$1";
    let sandbox = scripted("[2, 1]", script, "timeout = \"1s\"");
    let log = Outcome::of(&mut tune(&sandbox), 1).stderr;
    assert!(log.contains("library: No such file") && log.contains("no config passed"), "{log}");

    sandbox.write("library", "");
    sandbox.write("pause", "1000");
    assert_eq!(sandbox.run("tune t.toml").line("t "), "t 2 1 2.00 s 1.00x");
    sandbox.write("pause", "0");
    assert_eq!(sandbox.run("tune t.toml").line("t "), "t 0 0 2.00 s 1.00x");
    edit_file(&sandbox, "t.toml", "1s", "1m");
    assert_eq!(sandbox.run("tune t.toml").line("t "), "t 1 0 1.00 s 2.00x");
}

/// `X` takes as many seconds, unless the file `broken` exists. `X` = 5 makes it if `trap` does.
const FRAGILE: &str =
    "[ $1 = 5 ] && [ -e trap ] && touch broken; [ ! -e broken ] && echo seconds=$1";

#[test]
fn a_run_in_a_broken_environment_costs_no_winner_and_no_config() {
    let sandbox = scripted("[6, 1, 2, 3, 4, 5]", FRAGILE, "");
    sandbox.run("tune t.toml --set X=6,3");
    sandbox.write("broken", "");
    assert_eq!(Outcome::of(&mut tune(&sandbox), 1).line("t "), "t 6 6 - -");
    assert_eq!(fields(&sandbox, "t.toml --exact", &["config"]), json!([[{"X": 3}]]));
    fs::remove_file(sandbox.path("broken")).unwrap();
    assert_eq!(sandbox.run("tune t.toml").line("t "), "t 4 0 1.00 s 6.00x");
}

#[test]
fn an_outage_during_a_run_ends_the_search_and_bans_no_config() {
    let sandbox = scripted("[1, 2, 3, 4, 5, 6, 7]", FRAGILE, "");
    sandbox.write("trap", "");
    Outcome::of(tune(&sandbox).args(["--strategy", "exhaustive"]), 1);
    assert!(trials(&sandbox).iter().all(|trial| trial.config != r#"{"X":7}"#));
    ["broken", "trap"].iter().for_each(|file| fs::remove_file(sandbox.path(file)).unwrap());
    assert_eq!(sandbox.run("tune t.toml").line("t "), "t 3 0 1.00 s 1.00x");
}

#[test]
fn a_typo_in_a_source_that_is_undone_loses_nothing() {
    let sandbox = super::tuned_bowl();
    edit_file(&sandbox, "time.sh", "echo", "ehco");
    Outcome::of(&mut sandbox.command("tune bowl.toml"), 1);
    edit_file(&sandbox, "time.sh", "ehco", "echo");
    sandbox.run("query bowl.toml --exact");
    assert_eq!(sandbox.run("tune bowl.toml").line("small"), "small 0 0 3.00 ms 6.00x");
}

#[test]
fn a_default_that_failed_is_not_run_again_and_gives_no_speed_up() {
    let sandbox = scripted("[9, 2, 1]", "echo $1 >>log; [ $1 != 9 ] && echo seconds=$1", "");
    for _ in 0..2 {
        assert!(sandbox.run("tune t.toml").line("t ").ends_with(" 1.00 s -"));
    }
    assert_eq!(sandbox.read("log").matches('9').count(), 1);
}

#[test]
fn wall_times_beside_reported_ones_get_a_warning() {
    let sandbox = scripted("[1, 2]", "[ $1 = 2 ] || echo seconds=9", "");
    assert!(sandbox.run("tune t.toml").stderr.contains("some runs print no seconds= line"));
}
