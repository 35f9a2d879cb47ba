//! `tune --library`, and what an export makes of its races.
//!
//! The mock is either a hundred times slower than a kernel or, when lazy, as many times faster.

use serde_json::{Value as Json, json};
use tilewright_kernels::Knob;

use super::*;

const SHAPE: &str = "name,dtype,m,n,k\nfc,f64,60,60,60\n";
const CALL: &str = "gemm,r,N,N,60,60,60,1,60,60,0,60";
const TUNE: &str = "tune shapes.csv --trials 2 --library libmock.so";

fn verdict(sandbox: &Sandbox) -> Json {
    sandbox.run("query shapes.csv --json").json()[0]["library"].clone()
}

#[test]
fn every_family_and_form_of_call_is_checked_and_raced() {
    let sandbox = Sandbox::with_client();
    let rows = "name,dtype,batch,m,n,k,trans_a,trans_b,lda,ldc,alpha,beta,epilogue\n\
                full,f64,2,20,30,40,1,0,?,33,?,?\nrow,f64,1,1,30,40,1,1,3,,-1,1\n\
                column,f64,1,30,1,40,1,0,,2\nrange,f64,1,1..9,30,40\nfused,f64,1,2,2,2,,,,,,,relu\n";
    sandbox.write("shapes.csv", rows);
    for family in FAMILIES {
        sandbox.build_client(family);
        let outcome = sandbox.run(&format!("{TUNE} --db {}.db", family.concat()));
        assert!(outcome.stderr.contains("BLAS has no routine for fused"));
        assert!(outcome.line("name").ends_with("over library"));
        for start in ["full", "row", "column", "range", "  m=1 ", "  m=5..9"] {
            let speedup = outcome.line(start).rsplit(' ').next().unwrap().replace('x', "");
            assert!(speedup.parse::<f64>().unwrap() > 2.0, "{}", outcome.stdout);
        }
    }
}

#[cfg(feature = "report")]
#[test]
fn a_win_is_reported_and_shipped() {
    let sandbox = Sandbox::with_client();
    assert!(sandbox.export_blas(SHAPE).stderr.contains("no `tune --library` has shown"));
    sandbox.run(TUNE);
    let report = sandbox.run("report shapes.csv");
    assert!(
        report.line("name").contains("over library")
            && report.stdout.contains("with the library (libmock.so)")
    );
    assert_eq!((sandbox.export_blas(SHAPE).stderr.as_str(), sandbox.counts(CALL)), ("", [1, 0]));
}

#[test]
fn a_loss_outlasts_later_runs_merges_and_locks_and_is_passed_on() {
    let sandbox = Sandbox::with_client();
    sandbox.write("shapes.csv", SHAPE);
    // A space of one config keeps the winner's code from run to run.
    let pinned = Knob::all().map(|knob| format!("{knob} = {{ only = [] }}\n"));
    sandbox.write("one.toml", "version = 1\n[knobs]\n".to_owned() + &String::from_iter(pinned));
    let mut first = sandbox.command(&format!("{TUNE} --space one.toml --db first.db"));
    Outcome::of(first.env("MOCK_FAULT", "lazy"), 0);
    sandbox.run("merge first.db");
    sandbox.run("tune shapes.csv --trials 1 --space one.toml");
    assert_eq!(verdict(&sandbox), json!({"name": "libmock.so", "faster": false}));
    sandbox.run("lock shapes.csv --out lost.lock");
    let lock = sandbox.read("lost.lock");
    let (before, hash) = lock.split_once("\"code_hash\":\"").unwrap();
    sandbox.write("stale.lock", format!("{before}\"code_hash\":\"1{}", &hash[16..]));

    for source in ["--db first.db", "--lock lost.lock", "--lock stale.lock"] {
        let notes =
            sandbox.run(&format!("export shapes.csv --format blas --out fast {source}")).stderr;
        assert!(
            notes.contains("fc did not beat libmock.so, so those calls are passed on"),
            "{notes}"
        );
        assert_eq!(
            (sandbox.counts(CALL), sandbox.read("fast/kernels.json").trim()),
            ([0, 1], "[]")
        );
    }
}

#[test]
fn lost_buckets_and_shapes_are_passed_on_though_a_range_covers_them() {
    let sandbox = Sandbox::with_client();
    sandbox.write("shapes.csv", "name,dtype,m,n,k\nrange,f64,1..40,8,1..49\nsingle,f64,30,8,8\n");
    sandbox.run("tune shapes.csv --trials 1");
    sandbox.run("lock shapes.csv --out my.lock");
    let lock = sandbox.read("my.lock").lines().map(|line| {
        let mut line: Json = serde_json::from_str(line).unwrap();
        if let Some(is_range) = line["problem"].as_str().map(|it| it.contains("..")) {
            line["library"] = json!({"name": "x.so", "faster": is_range, "except": if is_range { vec![[2, 4]] } else { vec![] }});
        }
        line.to_string() + "\n"
    }).collect::<String>();
    sandbox.write("my.lock", lock);
    let notes = sandbox.run("export shapes.csv --format blas --out fast --lock my.lock").stderr;
    assert!(notes.contains("range did not beat x.so at m=2..4, so"), "{notes}");
    let is_taken = |m: &u32| sandbox.counts(&format!("gemm,r,N,N,{m},8,8,1,8,8,0,8"))[0] == 1;
    // K was timed at 7 and at 49.
    assert_eq!(sandbox.counts("gemm,r,N,N,9,8,6,1,6,8,0,8 gemm,r,N,N,9,8,7,1,7,8,0,8"), [1, 1]);
    assert_eq!(
        Vec::from_iter([1, 2, 4, 5, 29, 30, 40, 41].into_iter().filter(is_taken)),
        [1, 5, 29, 40]
    );
}

#[test]
fn a_library_that_cannot_be_raced_gets_its_reason() {
    let sandbox = Sandbox::with_client();
    sandbox.write("shapes.csv", SHAPE);
    sandbox.refuses("tune shapes.csv --library absent.so", "absent.so: cannot open shared object");
    sandbox.refuses("tune shapes.csv --library shapes.csv", "--library ./shapes.csv: ");
    sandbox.refuses("tune shapes.csv --library libm.so.6", "it is no BLAS library");
    sandbox.export_blas(SHAPE);
    sandbox.refuses(&format!("tune shapes.csv --library {EXPORT}"), "name the real library");
    let wrong = Outcome::of(sandbox.command(TUNE).env("MOCK_FAULT", "wrong"), 1).stderr;
    assert!(
        wrong.contains("libmock.so cannot be raced on 60x60x60 f64: its gemm is wrong"),
        "{wrong}"
    );
}
