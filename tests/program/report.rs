//! `report`, on a database whose figures can be worked out by hand.

use std::collections::HashMap;

use tilewright_kernels::{Config, Knob, Packing, Problem, Target, default_config};
use tilewright_results::{Key, Status, Trial, Winner, Writer};

use crate::support::{
    Sandbox,
    records::{host_key, timing, winner},
};

fn trial(status: Status, tile_m: u32) -> Trial {
    let config = Config { tile_m, pack_b: Packing::Block, ..Config::default() };
    let timing = (status == Status::Ok).then(|| timing(1e-4));
    Trial { config, code_hash: 0xab, generator: 1, status, detail: String::new(), timing }
}

/// 100x100x100 is 2 MFLOP, and takes 50 µs: 40 GFLOP/s. 200x100x100 takes 200 µs: 20 GFLOP/s.
fn tuned() -> Sandbox {
    let sandbox = Sandbox::new();
    let database = Writer::open(sandbox.path("tilewright.db")).unwrap();
    let run = database.begin_run("random", 0).unwrap();
    let [small, large] = [100, 200].map(|m| host_key(Problem::new(m, 100, 100)));
    database.name_problem(&small.problem, "small").unwrap();
    let statuses = [Status::Ok, Status::Wrong, Status::TimedOut, Status::Wrong];
    for (status, tile_m) in statuses.into_iter().zip(1..) {
        database.record(run, &small, &trial(status, tile_m)).unwrap();
    }
    database.record(run, &large, &trial(Status::Ok, 1)).unwrap();
    database.record(run, &Key { threads: 2, ..large.clone() }, &trial(Status::Crashed, 1)).unwrap();
    for (key, seconds, default_seconds) in [(small, 50e-6, 150e-6), (large, 200e-6, 220e-6)] {
        let raced = Winner {
            interval: Some((seconds * 0.99, seconds * 1.02)),
            default_seconds: Some(default_seconds),
            peak_flops: Some(80e9),
            ..winner(&key, default_config(&key.problem, &Target::typical(key.isa)), seconds)
        };
        database.set_winner(run, &key, &raced).unwrap();
    }
    sandbox
}

#[test]
fn the_summary_has_the_figures_of_each_winner() {
    let outcome = tuned().run("report");
    assert_eq!(
        outcome.line("small"),
        "small 100x100x100 f32 1 50.0 µs 3.0% 40.0 3.00x 50% 4 2 wrong, 1 timed out"
    );
    assert_eq!(
        outcome.line("mm_"),
        "mm_200x100x100 200x100x100 f32 1 200 µs 3.0% 20.0 1.10x 25% 1"
    );
    let (_, two_threads) = outcome.stdout.split_once("threads 2").unwrap();
    assert!(two_threads.contains("1 crashed") && !two_threads.contains("small"));
}

#[test]
fn a_workload_gives_the_names_and_weights() {
    let sandbox = tuned();
    let rows = "a\x1b[2J,100,100,100,6\nb,200,100,100,2.5\nc,100,100,100,4\nnew,1,1,1,1";
    sandbox.write("model.csv", format!("name,m,n,k,weight\n{rows}"));
    let outcome = sandbox.run("report model.csv");
    assert!(outcome.line(r"a\u{1b}[2J").contains("f32 10 50.0 µs"));
    assert_eq!(
        outcome.line("Weighted"),
        "Weighted time: 2.05 ms with default configs, 1.00 ms tuned (2.05x)"
    );
    assert_eq!(outcome.stderr, "warning: new was never tuned, and is left out\n");
}

#[test]
fn the_csv_has_a_row_a_trial_and_a_column_a_knob() {
    let sandbox = tuned();
    sandbox.write("model.csv", "name,m,n,k\n\"=SUM(A1,\"\"ö\"\")\",100,100,100\nb,200,100,100\n");
    sandbox.run("report model.csv --csv trials.csv");
    let mut reader = csv::Reader::from_path(sandbox.path("trials.csv")).unwrap();
    let rows: Vec<HashMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    let column = |name: &str| rows.iter().map(|row| row[name].as_str()).collect::<Vec<_>>();
    assert_eq!(column("status"), ["ok", "wrong", "timed_out", "wrong", "ok", "crashed"]);
    assert_eq!(column("tile_m"), ["1", "2", "3", "4", "1", "1"]);
    assert_eq!(column("gflops"), ["20.0", "", "", "", "40.0", ""]);
    assert_eq!(column("name")[0], "'=SUM(A1,\"ö\")");
    assert_eq!([column("pack_b")[0], column("pack_c")[0]], ["block", "false"]);
    assert!(Knob::all().all(|knob| rows[0].contains_key(knob.name())));
}

#[test]
fn having_nothing_to_report_is_said() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("report").stdout.contains("there is no tilewright.db"));
    Writer::open(sandbox.path("tilewright.db")).unwrap();
    assert!(sandbox.run("report").stdout.contains("tilewright.db has no results"));
    tuned().fails("report 7x7x7 --csv out.csv", 1, "has no results for this workload");
}

#[test]
fn bad_input_is_refused() {
    let sandbox = tuned();
    sandbox.write("model.csv", "m,n,k\n100,100,100\n");
    sandbox.refuses("report --db other.db", "other.db: no such database");
    sandbox.refuses("report --db model.csv", "model.csv: this is not a database");
    sandbox.refuses("report --csv nowhere/trials.csv", "nowhere/trials.csv: No such file");
    sandbox.refuses("report --csv ./tilewright.db", "would overwrite");
    sandbox.refuses("report model.csv --csv model.csv", "would overwrite");
}
