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
    assert!(sandbox.read("night.html").contains("mm_31x47x23"));
}

#[test]
fn bad_input_ends_a_script_before_it_starts_anything() {
    let sandbox = Sandbox::new();
    for (name, arguments, cause) in [
        ("overnight", "--budget 1s", "usage"),
        ("overnight", "8x0x8", "not a size"),
        ("overnight", "8x8x8 --set tile=4", "tile_m"),
        ("slurm", "8x8x8 --shards 2 --space quik", "quik"),
        ("slurm", "8x8x8", "usage"),
        ("slurm", "8x8x8 --shards 0", "usage"),
        ("slurm", "8x8x8 --shards 2 --budget soon", "--budget"),
    ] {
        let outcome = Outcome::of(&mut script(&sandbox, name, arguments), 2);
        assert!(outcome.stderr.contains(cause), "{name} {arguments}: {}", outcome.stderr);
        assert!(sandbox.files().is_empty(), "{name} {arguments}");
    }
}

/// Submits to stand-ins for Slurm's commands, which only note their arguments in `submitted`.
fn pretend_to_submit(sandbox: &Sandbox, arguments: &str) {
    let stand_ins = "sbatch() { echo \"$*\" >>submitted; echo 1; }; squeue() { :; }";
    sandbox.write("stand-ins", stand_ins);
    Outcome::of(script(sandbox, "slurm", arguments).env("BASH_ENV", sandbox.path("stand-ins")), 0);
}

#[test]
#[cfg(feature = "report")]
fn both_scripts_take_tuning_files() {
    let sandbox = Sandbox::new();
    let run = r#"run = ["echo", "seconds={{X}}"]"#;
    sandbox.write("own.toml", format!("version = 1\n[commands]\n{run}\n[knobs]\nX = [2, 1]\n"));
    Outcome::of(&mut script(&sandbox, "overnight", "own.toml --db night.db"), 0);
    assert!(sandbox.read("night.txt").contains("2.00x"));

    pretend_to_submit(&sandbox, "own.toml 8x8x8 --shards 2 --folder jobs");
    let job = |role: &str| script(&sandbox, "slurm", &format!("--as-{role} jobs tilewright.db 2"));
    for shard in ["0", "1"] {
        Outcome::of(job("task").args(["--trials", "2"]).env("SLURM_ARRAY_TASK_ID", shard), 0);
    }
    Outcome::of(&mut job("merge"), 0);
    sandbox.run("query own.toml 8x8x8 --exact");
}

#[test]
fn a_time_of_day_is_fixed_at_submission() {
    let sandbox = Sandbox::new();
    pretend_to_submit(&sandbox, "8x8x8 --shards=1 --until 7:00");
    let submitted = sandbox.read("submitted");
    let until = submitted.split_whitespace().find_map(|word| word.strip_prefix("--until="));
    let left = jiff::Timestamp::now().duration_until(until.unwrap().parse().unwrap());
    assert!(until.unwrap().contains("T07:00:00") && (0..=25).contains(&left.as_hours()));
}

#[test]
fn the_merge_job_names_bad_shards_and_spares_a_database_in_use() {
    let sandbox = Sandbox::new();
    pretend_to_submit(&sandbox, "93x47x23 62x47x23 31x47x23 --shards 3 --folder jobs");
    let job = |role: &str, options: &str| {
        script(&sandbox, "slurm", &format!("--as-{role} jobs tilewright.db 3 {options}"))
    };
    for shard in ["0", "1"] {
        Outcome::of(job("task", "--trials 2").env("SLURM_ARRAY_TASK_ID", shard), 0);
    }
    Outcome::of(job("task", "--threads 4096").env("SLURM_ARRAY_TASK_ID", "1"), 2);
    sandbox.write("jobs/2.db", "This was never a database. ".repeat(9));

    let outcome = Outcome::of(&mut job("merge", ""), 1);
    assert!(outcome.line("shard 1 did not finish").ends_with("mm_62x47x23"));
    assert!(outcome.line("shard 2 has a database that could not").ends_with("mm_31x47x23"));
    assert!(!outcome.stdout.contains("shard 0"));
    assert_distinct(&trials(&sandbox), 4);

    Outcome::of(job("task", "--trials 2").env("SLURM_ARRAY_TASK_ID", "2"), 0);
    assert!(sandbox.read("jobs/2.db.bad").starts_with("This was never"));
    Outcome::of(job("task", "--trials 2").env("SLURM_ARRAY_TASK_ID", "0"), 0);
    let _tuner = sandbox.start(&mut sandbox.command("tune 9x47x23 --trials 100000000"), "log");
    sandbox.wait_for("log", "best so far", 1);
    Outcome::of(&mut job("merge", ""), 1).line("tilewright.db is in use");
    assert!(sandbox.run("merge jobs/merged.db").stdout.contains(": 4 trials added"));
}

#[test]
fn the_merge_job_spares_a_database_that_is_opened_during_its_copy() {
    let sandbox = Sandbox::new();
    pretend_to_submit(&sandbox, "8x8x8 --shards 1 --folder jobs");
    let job = |role: &str| script(&sandbox, "slurm", &format!("--as-{role} jobs tilewright.db 1"));
    Outcome::of(job("task").args(["--trials", "2"]).env("SLURM_ARRAY_TASK_ID", "0"), 0);
    sandbox.write("stand-ins", "sync() { touch tilewright.db-wal; }");
    let outcome = Outcome::of(job("merge").env("BASH_ENV", sandbox.path("stand-ins")), 1);
    outcome.line("tilewright.db is in use");
    assert!(!sandbox.path("tilewright.db").exists() && sandbox.path("jobs/merged.db").exists());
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
