//! The scripts for a night on one machine, and on a cluster.

use std::process::Command;

use crate::support::{
    Outcome, Sandbox,
    background::wait_until,
    records::{assert_distinct, trials},
    slurm::Cluster,
};

fn script(sandbox: &Sandbox, name: &str, arguments: &str) -> Command {
    let path = format!("{}/../scripts/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut command = sandbox.tool(path, arguments);
    command.env("TILEWRIGHT", env!("CARGO_BIN_EXE_tilewright"));
    command
}

#[test]
#[cfg(feature = "report")]
fn a_night_that_is_cut_short_still_ends_with_a_report() {
    use rustix::process::Signal;

    let sandbox = Sandbox::new();
    let mut command = script(&sandbox, "overnight", "31x47x23 --trials 100000000 --db night.db");
    let mut night = sandbox.start(&mut command, "terminal");
    sandbox.wait_for("night.log", "best so far", 1);
    night.signal(Signal::HUP);
    night.signal(Signal::TERM);
    assert_eq!(night.status(), Some(130));
    assert!(sandbox.read("night.txt").contains("mm_31x47x23"));
}

#[test]
fn bad_input_ends_a_script_before_it_starts_anything() {
    let sandbox = Sandbox::new();
    for (name, arguments, cause) in [
        ("overnight", "--budget 1s", "usage"),
        ("overnight", "8x0x8", "not a size"),
        ("slurm", "8x8x8", "usage"),
        ("slurm", "8x8x8 --shards 0", "usage"),
        ("slurm", "8x8x8 --shards 2 --budget soon", "--budget"),
    ] {
        let outcome = Outcome::of(&mut script(&sandbox, name, arguments), 2);
        assert!(outcome.stderr.contains(cause), "{name} {arguments}: {}", outcome.stderr);
        assert!(sandbox.files().is_empty(), "{name} {arguments}");
    }
}

#[test]
#[ignore = "needs Slurm and MUNGE"]
fn a_cluster_resumes_a_requeued_task_and_names_a_cancelled_one() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    sandbox.run("tune 8x8x8 --trials 2");
    let arguments = "93x47x23 62x47x23 31x47x23 --shards 3 --trials 100000000 --budget 8s -v";
    let mut submit = script(&sandbox, "slurm", arguments);
    submit.env("TILEWRIGHT_SAVE_SECONDS", "1");
    let array = Outcome::of(cluster.attach(&mut submit), 0).line("array").replace("array ", "");

    // The node runs one task at a time.
    cluster.run("scancel", &format!("{array}_2"));
    sandbox.wait_for("tilewright.shards/0.log", "best so far", 1);
    wait_until("the task saves its work", || sandbox.path("tilewright.shards/0.db").exists());
    cluster.run("scontrol", &format!("requeue {array}_0"));
    sandbox.wait_for("tilewright.shards/0.log", "interrupted", 1);
    // Slurm would hold a requeued task back for two minutes.
    wait_until("the task is queued again", || {
        cluster.run("squeue", &format!("--noheader --format %T --job {array}_0")) == "PENDING\n"
    });
    cluster.run("scontrol", &format!("update JobId={array}_0 StartTime=now"));
    wait_until("every job has ended", || cluster.run("squeue", "--noheader").is_empty());

    let log = |name: &str| sandbox.read(&format!("tilewright.shards/{name}.log"));
    let summary = log("merge");
    let missing = Vec::from_iter(summary.lines().filter(|line| line.starts_with("shard")));
    assert_eq!(missing, ["shard 2 left no database; its problems: mm_31x47x23"], "{summary}");
    assert_distinct(&trials(&sandbox), 2 + (log("0") + &log("1")).matches(": trial ").count());
    assert_eq!(sandbox.run("list runs --json").json().len(), 4);
    sandbox.run("query 8x8x8 93x47x23 62x47x23 --exact");
}
