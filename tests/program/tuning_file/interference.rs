//! Commands that are killed or stopped. The scripts send the signals themselves, which the tuner
//! cannot tell from anyone else's.

use std::{thread, time::Duration};

use rustix::process::Signal;
use serde_json::json;
use tilewright_results::internal::Status;

use super::{fields, scripted};
use crate::support::{Outcome, Sandbox, records::trials};

fn statuses(sandbox: &Sandbox) -> Vec<Status> {
    trials(sandbox).iter().map(|trial| trial.status).collect()
}

/// Does `harm` in these runs, which count from 1.
fn harmed(runs: &str, harm: &str) -> Sandbox {
    let script =
        format!("echo >>count; case $(wc -l <count) in {runs}) {harm} ;; esac; echo seconds=$1");
    scripted("[2, 1]", &script, "timeout = \"1h\"")
}

#[test]
fn a_series_of_signals_to_a_command_or_its_child_costs_no_config() {
    for harm in
        ["kill -KILL $$", "sh -c 'kill -KILL $$' || exit", "kill -STOP $$", "sh -c 'kill -STOP $$'"]
    {
        let sandbox = harmed("1|2|9|10", harm);
        let mut tuner = sandbox.start(&mut sandbox.command("tune t.toml"), "log");
        assert_eq!((tuner.status(), statuses(&sandbox)), (Some(0), vec![Status::Ok; 2]), "{harm}");
        assert_eq!(fields(&sandbox, "t.toml --exact", &["config"]), json!([[{"X": 1}]]));
    }
}

#[test]
fn kills_that_go_on_end_the_run_with_their_cause_and_leave_the_winner() {
    let script = "[ $1 = 1 ] && touch killer; [ -e killer ] && kill -TERM $$; echo seconds=$1";
    let sandbox = scripted("[2, 1]", script, "");
    let log = Outcome::of(&mut sandbox.command("tune t.toml"), 1).stderr;
    assert!(log.contains("the command sh was killed from outside, by SIGTERM"), "{log}");
    assert_eq!(statuses(&sandbox), [Status::Ok]);
    assert_eq!(fields(&sandbox, "t.toml --exact", &["config"]), json!([[{"X": 2}]]));
}

#[test]
fn a_config_that_alone_is_always_killed_costs_one_trial_and_is_not_banned() {
    let script = "[ $1 = 1 ] && [ ! -e roomy ] && kill -KILL $$; echo seconds=$1";
    let sandbox = scripted("[3, 1, 2]", script, "");
    assert_eq!(sandbox.run("tune t.toml").line("t "), "t 3 1 2.00 s 1.50x");
    sandbox.write("roomy", "");
    assert_eq!(sandbox.run("tune t.toml").line("t "), "t 1 0 1.00 s 3.00x");
}

#[test]
fn a_job_that_is_suspended_for_longer_than_the_timeout_costs_no_config() {
    let script = "[ -e resumed ] || { echo started >state; sleep 1000; }; echo seconds=1";
    let sandbox = scripted("1", script, "timeout = \"3s\"");
    let mut tuner = sandbox.start(&mut sandbox.command("tune t.toml"), "log");
    sandbox.wait_for("state", "started", 1);
    tuner.signal(Signal::STOP);
    thread::sleep(Duration::from_millis(3200));
    sandbox.write("resumed", "");
    tuner.signal(Signal::CONT);
    assert_eq!((tuner.status(), statuses(&sandbox)), (Some(0), vec![Status::Ok]));
}
