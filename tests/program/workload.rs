//! `workload`, and what every command shares with it.

use std::{fs::File, io};

use crate::support::{Outcome, Sandbox};

#[test]
fn sources_of_every_kind_make_one_table_that_reads_back() {
    let sandbox = Sandbox::new();
    sandbox.write("file.csv", "K;M;N;Name;Notes\r\n3;1;2;layer.0;hot\r\n");
    sandbox.write("piped.csv", "m,n,k,dtype\n?,5,6,double\n");
    let mut command = sandbox.command("workload 2x7x8x9 file.csv - bert-base 2x7x8x9");
    let outcome = Outcome::of(command.stdin(File::open(sandbox.path("piped.csv")).unwrap()), 0);

    let rows: Vec<&str> = outcome.stdout.lines().skip(1).take(4).collect();
    let expected = [
        "mm_2x7x8x9,2,7,8,9,0,0,,,,,,,f32,f32,0,none,0,none,2",
        "layer_0,1,1,2,3,0,0,,,,,,,f32,f32,0,none,0,none,1",
        "mm_1to512x5x6,1,1..512,5,6,0,0,,,,,,,f64,f64,0,none,0,none,1",
        "bert_projection,1,128,768,768,0,0,,,,,,,f32,f32,1,none,0,bias,48",
    ];
    assert_eq!(rows, expected);
    assert_eq!(outcome.stderr, "warning: file.csv, line 1: ignored column \"Notes\"\n");
    sandbox.write("clean.csv", &outcome.stdout);
    assert_eq!(sandbox.run("workload clean.csv").stdout, outcome.stdout);
}

#[test]
fn bad_workloads_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("short.csv", "name,m,n\na,1,2\n");
    sandbox.write("negative.csv", "m,n,k\n1,2,3\n4,-5,6\n");
    sandbox.refuses("workload", "WORKLOAD");
    sandbox.refuses("workload 64x64", "64x64: a shape is MxNxK or BxMxNxK");
    sandbox.refuses("workload 8x0x8", "\"0\" is not a size");
    sandbox.refuses("workload 8x99999999999999999999x8", "is not a size");
    sandbox.refuses("workload 2000000000x2000000000x8", "more than 16 TiB");
    sandbox.refuses("workload bert", "bert: no such file; a workload is");
    sandbox.refuses("workload .", "Is a directory");
    sandbox.refuses("workload -", "standard input: there are no problems in it");
    sandbox.refuses("workload short.csv", "short.csv, line 1: the header has no column k");
    sandbox.refuses("workload 8x8x8 negative.csv", "negative.csv, line 3: column n: \"-5\"");
}

#[test]
fn a_closed_pipe_is_no_failure_but_a_full_disk_is() {
    let sandbox = Sandbox::new();
    let (_, closed) = io::pipe().unwrap();
    assert_eq!(Outcome::of(sandbox.command("workload bert-base").stdout(closed), 0).stderr, "");
    let full = File::options().write(true).open("/dev/full").unwrap();
    let outcome = Outcome::of(sandbox.command("workload bert-base").stdout(full), 1);
    assert!(outcome.stderr.contains("No space left"));
}
