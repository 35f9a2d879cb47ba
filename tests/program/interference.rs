//! Workers that others kill or stop, again and again.

use std::collections::HashSet;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{
    Sandbox,
    background::{Background, wait_until},
    records::trials,
};

/// Its operands take long enough to make that no request ends before a test has found the worker.
const PROBLEM: &str = "500x500x500";

fn started() -> (Sandbox, Background) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("tune {PROBLEM} --trials 100000000 --verbose"));
    let tuner = sandbox.start(&mut command, "log");
    sandbox.wait_for("log", "best so far", 1);
    (sandbox, tuner)
}

/// Sends the signal to each of the next workers as soon as it appears.
fn signal_workers(sandbox: &Sandbox, signal: Signal, count: usize) -> HashSet<Pid> {
    let mut hit = HashSet::new();
    wait_until("the workers are hit", || {
        hit.extend(sandbox.workers().into_iter().filter(|&it| kill_process(it, signal).is_ok()));
        hit.len() >= count
    });
    hit
}

fn assert_nothing_is_blamed(sandbox: &Sandbox) {
    let failed = Vec::from_iter(trials(sandbox).into_iter().filter(|it| it.timing.is_none()));
    assert!(failed.is_empty(), "{failed:?}");
    sandbox.run(&format!("query {PROBLEM} --exact"));
}

#[test]
fn a_series_of_signals_to_the_worker_costs_no_config() {
    let (sandbox, _tuner) = started();
    for signal in [Signal::KILL, Signal::USR1, Signal::STOP] {
        signal_workers(&sandbox, signal, 3);
        sandbox.wait_for("log", ": trial ", sandbox.read("log").matches(": trial ").count() + 3);
    }
    assert_nothing_is_blamed(&sandbox);
}

#[test]
fn kills_that_go_on_end_the_run_with_their_cause_and_leave_the_winner() {
    let (sandbox, mut tuner) = started();
    wait_until("the run ends", || {
        sandbox.workers().into_iter().for_each(|worker| _ = kill_process(worker, Signal::KILL));
        tuner.0.try_wait().unwrap().is_some()
    });
    let log = sandbox.read("log");
    assert_eq!(tuner.status(), Some(1), "{log}");
    assert!(log.contains("the worker process was killed from outside, by SIGKILL"), "{log}");
    assert_nothing_is_blamed(&sandbox);
}

#[test]
fn a_worker_that_is_stopped_while_it_makes_operands_is_replaced() {
    let sandbox = Sandbox::new();
    let mut tuner =
        sandbox.start(&mut sandbox.command(&format!("tune {PROBLEM} --trials 1")), "log");
    let stopped = signal_workers(&sandbox, Signal::STOP, 1);
    assert_eq!(tuner.status(), Some(0), "{}", sandbox.read("log"));
    assert!(sandbox.workers().iter().all(|worker| !stopped.contains(worker)));
    assert_nothing_is_blamed(&sandbox);
}
