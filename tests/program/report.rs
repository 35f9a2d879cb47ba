//! `report`, on a database whose figures can be worked out by hand.

use std::{collections::HashMap, fs::File};

use parquet::{file::reader::SerializedFileReader, record::Field};
use serde_json::{Value as Json, json};
use tilewright_kernels::{Knob, Packing, Problem, Target, default_config};
use tilewright_results::{
    Machine,
    internal::{ProductKey, Status, Timing, Trial, Winner, Writer},
};

use crate::support::{
    Outcome, Sandbox,
    records::{edit, host_key, set_winner, slow_config, tile, timing, winner},
};

fn trial(status: Status, tile_m: u32) -> Trial {
    let mut config = tile(tile_m, 1);
    config.pack_b = Packing::Block;
    let timing = (status == Status::Ok).then(|| timing(1e-4));
    let config = config.to_compact_json();
    Trial { config, code_hash: 0xab, generator: 1, status, detail: String::new(), timing }
}

/// 100x100x100 is 2 MFLOP, and takes 50 µs: 40 GFLOP/s. 200x100x100 takes 200 µs: 20 GFLOP/s.
fn tuned() -> Sandbox {
    let sandbox = Sandbox::new();
    let database = Writer::open(sandbox.path("tilewright.db")).unwrap();
    let run = database.begin_run("random", 0).unwrap();
    let [small, large] = [100, 200].map(|m| host_key(Problem::new(m, 100, 100)));
    database.describe(&small.stored(), "small", &json!(small.problem)).unwrap();
    let statuses = [Status::Ok, Status::Wrong, Status::TimedOut, Status::Wrong];
    for (status, tile_m) in statuses.into_iter().zip(1..) {
        database.record(run, &small.stored(), &trial(status, tile_m)).unwrap();
    }
    database.record(run, &large.stored(), &trial(Status::Ok, 1)).unwrap();
    database
        .record(
            run,
            &ProductKey { threads: 2, ..large.clone() }.stored(),
            &trial(Status::Crashed, 1),
        )
        .unwrap();
    for (key, seconds, default_seconds, read_seconds) in
        [(small, 50e-6, 150e-6, 5e-6), (large, 200e-6, 220e-6, 120e-6)]
    {
        let default = default_config(&key.problem, &Target::new(key.isa, key.machine.caches));
        let (ratio, reference_hash) =
            (seconds / default_seconds, winner(&key, default, 0.0).code_hash);
        let raced = Winner {
            timing: Timing { ratio, reference_hash, ..timing(seconds) },
            interval: Some((seconds * 0.5, seconds * 2.0)),
            ratio_interval: Some((ratio * 0.99, ratio * 1.02)),
            default_seconds: Some(default_seconds),
            peak_flops: Some(80e9),
            read_seconds: Some(read_seconds),
            ..winner(&key, default_config(&key.problem, &Target::typical(key.isa)), seconds)
        };
        set_winner(&database, run, &key, &raced);
    }
    sandbox
}

/// In one more run, 50x50x50 gets these trials, each a `tile_m` and a ratio. The last one wins.
fn searched(sandbox: &Sandbox, database: &str, trials: &[(u32, f64)]) {
    let database = Writer::open(sandbox.path(database)).unwrap();
    let (run, key) = (database.begin_run("random", 0).unwrap(), host_key(Problem::new(50, 50, 50)));
    let timed = |ratio| Timing { ratio, ..timing(ratio * 1e-5) };
    for &(tile_m, ratio) in trials {
        let trial = Trial { timing: Some(timed(ratio)), ..trial(Status::Ok, tile_m) };
        database.record(run, &key.stored(), &trial).unwrap();
    }
    let (tile_m, ratio) = trials[trials.len() - 1];
    let interval = Some((ratio * 0.5e-5, ratio * 2e-5));
    let config = tile(tile_m, slow_config().tile_n);
    let ratio_interval = Some((ratio * 0.97, ratio * 1.03));
    let raced =
        Winner { timing: timed(ratio), interval, ratio_interval, ..winner(&key, config, 0.0) };
    set_winner(&database, run, &key, &raced);
}

#[test]
fn the_summary_has_the_figures_of_each_winner() {
    let outcome = tuned().run("report");
    assert_eq!(
        outcome.line("small"),
        "small 100x100x100 f32 1 50.0 µs 40.0 50% compute 3.00x 2.94-3.03x 20% 4 2 wrong, 1 timed out"
    );
    assert_eq!(
        outcome.line("mm_"),
        "mm_200x100x100 200x100x100 f32 1 200 µs 20.0 60% memory 1.10x 1.08-1.11x 80% 1"
    );
    // 25 µs of computing and 120 µs of reading, out of 250 µs.
    assert!(
        outcome
            .line("The time goes")
            .ends_with("small 20%. At the machine's limits it would be 42% less.")
    );
    let (_, two_threads) = outcome.stdout.split_once("threads 2").unwrap();
    let (two_threads, side_by_side) = two_threads.split_once("Side by side").unwrap();
    assert!(two_threads.contains("1 crashed") && !two_threads.contains("small"));
    assert!(side_by_side.contains("threads 1") && side_by_side.contains("50.0 µs"));
}

#[test]
fn filters_choose_problems_conditions_and_runs() {
    let sandbox = tuned();
    searched(&sandbox, "tilewright.db", &[(1, 0.5)]);
    let shapes = |filter: &str| {
        let text = sandbox.run(&format!("report {filter}")).stdout;
        ["100x100x100", "200x100x100", "50x50x50"].map(|shape| text.contains(shape))
    };
    assert_eq!(shapes("--problem SMALL --problem 50x"), [true, false, true]);
    assert_eq!(shapes("--threads 2"), [false, true, false]);
    assert_eq!(shapes("--run 2"), [false, false, true]);
    assert_eq!(shapes(&format!("--machine {}", Machine::host().name())), [true; 3]);
    for filter in ["--machine pdp-11", "--cache cold"] {
        assert!(sandbox.run(&format!("report {filter}")).stdout.contains("that the filters admit"));
    }
}

#[test]
fn a_baseline_counts_its_fastest_library() {
    let sandbox = tuned();
    let rows = "small,BLIS,90\nsmall,MKL,75\n200x100x100,MKL,330\n200x100x100,Tilewright,300\n200x100x100,Tilewright,900\nx,MKL,1";
    sandbox.write("blas.csv", format!("name,library,us\n{rows}"));
    sandbox.refuses("report --baseline blas.csv", "use --machine");
    let outcome = sandbox.run("report --baseline blas.csv --threads 1");
    assert!(
        outcome.line("small").contains("MKL 1.50x") && outcome.line("mm_").contains("MKL 1.10x")
    );
    assert!(outcome.stdout.contains("405 µs with the baseline, 350 µs tuned (1.16x)"));
    assert!(outcome.stderr.ends_with("fits the baseline's x\n"));
}

#[test]
fn knobs_and_progress_give_no_trial_more_credit_than_the_winner() {
    let sandbox = Sandbox::new();
    let (losers, lucky) = ([(1, 1.0); 200], (2, 0.1));
    searched(&sandbox, "tilewright.db", &[&losers[..], &[(3, 0.8), lucky, (4, 0.4)]].concat());
    let outcome = sandbox.run("report --knobs --progress");
    assert_eq!(outcome.line("tile_m"), "tile_m 4* 100%, 2 100%, 3 50%?, 1 40%");
    assert!(outcome.stdout.contains("150.0%  still gaining"), "{}", outcome.stdout);
    assert!(outcome.line("More tuning").contains("is likely to help"));

    searched(&sandbox, "tilewright.db", &[(4, 0.4); 300]);
    assert!(sandbox.run("report --progress").line("More tuning").contains("is unlikely to help"));
}

#[test]
fn a_difference_is_real_only_beyond_the_noise() {
    let sandbox = Sandbox::new();
    for (database, tile_m, ratio) in
        [("old", 1, 0.5), ("near", 2, 0.53), ("slow", 2, 0.6), ("same", 1, 0.9)]
    {
        searched(&sandbox, database, &[(tile_m, ratio)]);
    }
    let verdict = |arguments: &str, status| {
        let stdout =
            Outcome::of(&mut sandbox.command(&format!("report {arguments}")), status).stdout;
        let row = stdout.lines().rfind(|line| line.starts_with("mm_")).unwrap();
        Vec::from_iter(row.rsplit("µs").next().unwrap().split_whitespace()).join(" ")
    };
    // Two intervals of 3% each way make 4.2%, and ratios vary by 3% more.
    assert_eq!(
        verdict("--db near --against old --fail-slower 0", 0),
        "ratios +6.0% 7.2% within noise"
    );
    assert_eq!(verdict("--db slow --against old --fail-slower 5", 1), "ratios +20.0% 7.2% slower");
    assert_eq!(verdict("--db slow --against old --fail-slower 25", 0), "ratios +20.0% 7.2% slower");
    assert_eq!(verdict("--db old --against slow --fail-slower 0", 0), "ratios -16.7% 7.2% faster");
    assert_eq!(verdict("--db same --against old", 0), "same code +0.0% 0.0% within noise");
    searched(&sandbox, "old", &[(2, 0.25)]);
    assert_eq!(verdict("--db old --run 2 --against-run 1", 0), "ratios -50.0% 7.2% faster");
}

#[test]
fn a_comparison_passes_over_nothing_in_silence() {
    let sandbox = tuned();
    std::fs::copy(sandbox.path("tilewright.db"), sandbox.path("old")).unwrap();
    searched(&sandbox, "old", &[(1, 0.5)]);
    // Another instruction set, which must not be held against the old winner that has its partner.
    edit(&sandbox, "tilewright.db", "UPDATE cases SET threads = 1, isa = 'neon' WHERE threads = 2");
    let compare = "report --against old --fail-slower 5";
    let outcome = sandbox.run(compare);
    assert!(outcome.stdout.contains("1 not compared") && outcome.stdout.contains("2 within noise"));
    assert_eq!(outcome.stderr, "warning: only the other side has mm_50x50x50\n");

    edit(&sandbox, "tilewright.db", "DELETE FROM winners WHERE seconds < 1e-4");
    assert!(
        Outcome::of(&mut sandbox.command(compare), 1).stderr.ends_with("without a winner: small\n")
    );
    sandbox.fails("report --db old --run 1 --against-run 1", 1, "nothing to compare");
}

#[test]
fn parquet_has_a_typed_column_a_knob() {
    let sandbox = tuned();
    sandbox.run("report --parquet trials.parquet");
    let file = SerializedFileReader::new(File::open(sandbox.path("trials.parquet")).unwrap());
    let rows = Vec::from_iter(file.unwrap().into_iter().map(Result::unwrap));
    let cell = |row: usize, name: &str| {
        rows[row].get_column_iter().find(|(title, _)| *title == name).unwrap().1.clone()
    };
    assert_eq!(rows.len(), 6);
    assert_eq!([cell(0, "gflops"), cell(1, "gflops")], [Field::Double(20.0), Field::Null]);
    assert_eq!([cell(2, "tile_m"), cell(2, "pack_c")], [Field::Long(3), Field::Bool(false)]);
    assert_eq!(cell(2, "pack_b"), Field::Str("block".into()));
}

#[test]
#[ignore = "needs Chromium, which scripts/test installs"]
fn the_page_sorts_plots_and_shows_names_as_text() {
    let sandbox = Sandbox::new();
    let names = ["<script>broken()</script>", "=SUM(A1)", r#"größe "1""#];
    let row = |(name, m): (&str, u32)| format!("\"{}\",{m},64,64,yes\n", name.replace('"', "\"\""));
    let rows: String = names.into_iter().zip([100, 9, 1000]).map(row).collect();
    sandbox.write("w.csv", format!("name,m,n,k,const_b\n{rows}"));
    sandbox.run("tune w.csv --trials 12");
    sandbox.run("report w.csv --html page.html");
    let probe = concat!("<script>", include_str!("report_probe.js"), "</script></body>");
    sandbox.write("page.html", sandbox.read("page.html").replace("</body>", probe));

    let mut browser = sandbox.tool("chromium", "--headless --enable-logging=stderr --dump-dom");
    // Chromium's sandbox does not start for root, as in a container.
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    browser.args(["--disable-background-networking", "--window-size=500,900"]);
    let log = Outcome::of(browser.arg(sandbox.path("page.html")), 0).stderr;
    let console = Vec::from_iter(log.lines().filter(|line| line.contains(":CONSOLE")));
    assert_eq!(console.len(), 1, "the page logged more than the probe: {console:?}");
    let (_, found) = console[0].split_once("found ").unwrap();
    let found: Json = serde_json::from_str(found.rsplit_once("\", source").unwrap().0).unwrap();
    let expected = json!({
        "ascending": [names[1], names[0], names[2]],
        "descending": [names[2], names[0], names[1]],
        "drawn": {"roofline": true, "curve": true, "heat": true, "knobs": true, "layout": true},
        "fitsWindow": true,
        "fetched": 0,
    });
    assert_eq!(found, expected);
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
    assert_eq!(outcome.stderr, "warning: there are no results for new\n");
    assert!(sandbox.run("report model.csv --problem c").stdout.contains("100x100x100"));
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
    sandbox.refuses("report --run 1 --run 3", "there is no run 3");
    sandbox.refuses("report --csv -", "name a file");
    sandbox.refuses("report --csv new --html ./new", "would overwrite");
    sandbox.refuses("report --csv ./tilewright.db", "would overwrite");
    sandbox.refuses("report model.csv --csv model.csv", "would overwrite");
}
