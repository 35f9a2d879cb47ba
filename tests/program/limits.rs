//! Input beyond each limit of the manual is refused, within a gibibyte of address space.

use std::{fs::File, iter};

use crate::support::{Outcome, Sandbox};

/// Runs a shell command, in which `$0` is the program.
#[track_caller]
fn in_little_memory(sandbox: &Sandbox, command: &str, status: i32) -> Outcome {
    let mut shell = sandbox.tool("timeout", "120 sh -c");
    shell.arg(format!("ulimit -v 1048576 && {command}")).arg(env!("CARGO_BIN_EXE_tilewright"));
    Outcome::of(&mut shell, status)
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    for (command, cause) in cases {
        let stderr = in_little_memory(sandbox, command, 2).stderr;
        assert!(stderr.contains(cause), "`{command}` said: {stderr}");
    }
    assert!(!sandbox.path("tilewright.db").exists());
}

fn npy(header: &str) -> Vec<u8> {
    let length = u32::try_from(header.len() + 1).unwrap().to_le_bytes();
    [b"\x93NUMPY\x02\0", &length[..], header.as_bytes(), b"\n"].concat()
}

#[test]
fn problems_and_configs_that_are_too_large() {
    let sandbox = Sandbox::new();
    sandbox.write("steps.csv", format!("m,n,k,epilogue\n8,8,8,relu{}", "+relu".repeat(16)));
    sandbox.write("far.csv", "m,n,k,lda\n8,8,8,4294967296");
    let long_code = r#"'{"tile_m":14,"tile_n":32,"tile_k":64,"unroll_k":128,"swizzle_b":"none"}'"#;
    assert_refused(
        &sandbox,
        &[
            ("$0 query 2147483648x1x1", "from 1 to 2147483647"),
            ("$0 query 2147483647x1x2147483647", "more than 16 TiB"),
            ("$0 query steps.csv", "at most 16 steps"),
            ("$0 tune 4096x4096x4096", "too large for memory"),
            ("$0 tune far.csv", "MiB of address space"),
            ("$0 tune '2000000x8x8 lda=100000 ldc=100000'", "too large for memory"),
            (&format!("$0 explain 99x99x99999 --target avx512 --config {long_code}"), "200000"),
            ("$0 space 8x8x8 --set tile_m=$(seq -s, 257)", "at most 256 values"),
        ],
    );
    in_little_memory(&sandbox, "$0 tune 256x256x256 --trials 3", 0);
}

#[test]
fn the_gaps_that_huge_strides_leave_take_no_memory() {
    let sandbox = Sandbox::new();
    // The first spans 5 GB, and the second more than a machine has.
    let rows = "140,48,120,f64,2500000,2500000\n40,48,30,f64,1000000000,1000000000";
    sandbox.write("far.csv", format!("m,n,k,dtype,ldb,ldc\n{rows}"));
    for cache in ["hot", "cold"] {
        let outcome = sandbox.run(&format!("tune far.csv --trials 5 --cache {cache}"));
        for name in ["mm_140x48x120", "mm_40x48x30"] {
            let line = outcome.line(name);
            assert_eq!(Vec::from_iter(line.split(' ').skip(1).take(2)), ["5", "0"], "{line}");
        }
    }
}

#[test]
fn files_that_are_too_long_or_never_end() {
    let sandbox = Sandbox::new();
    let rows = (1..=100_001).map(|m| format!("{m},1,1\n"));
    sandbox.write("rows.csv", String::from_iter(iter::once("m,n,k\n".to_owned()).chain(rows)));
    sandbox.write("huge.npy", npy("{'descr':'<f4','fortran_order':False,'shape':(99999,99999)}"));
    sandbox.write("long.npy", npy(&" ".repeat(10_000)));
    let pack = r#"out.npy --encoding '{"inner_dims_pos":[0],"inner_tiles":[2]}'"#;
    assert_refused(
        &sandbox,
        &[
            ("$0 workload rows.csv", "line 100002: a workload may have at most 100000 distinct"),
            ("yes 1,1,1 | $0 workload -", "at most 16 MiB"),
            ("$0 workload /dev/zero", "not a text file"),
            ("head -c 9999999 /dev/zero | tr '\\0' y | $0 query - --json", "shorter than 1 MiB"),
            ("$0 query 8x8x8 --lock /dev/zero", "at most 64 MiB"),
            ("$0 query 8x8x8 --db /dev/zero", "not a database"),
            ("$0 space 8x8x8 --space /dev/zero", "at most 256 KiB"),
            ("$0 replay /dev/zero", "500 MiB"),
            (&format!("$0 pack /dev/zero {pack}"), "not a .npy file"),
            (
                &format!("cat huge.npy /dev/zero | $0 pack /dev/stdin {pack}"),
                "too large for memory",
            ),
            (&format!("$0 pack long.npy {pack}"), "more than 10000 bytes"),
        ],
    );
}

#[test]
fn nesting_that_is_too_deep() {
    let (sandbox, deep) = (Sandbox::new(), "[".repeat(5000));
    sandbox.write("deep.toml", format!("version = 1\n[knobs]\ntile_m = {deep}"));
    sandbox.write("deep.lock", format!("{{\"tilewright_lock\":1}}\n{deep}"));
    sandbox.write("deep.json", format!(r#"{{"cache":{{"1":{{"time":{deep}"#));
    sandbox.write("deep.npy", npy(&format!("{{'descr':{deep}")));
    let pack = r#"out.npy --encoding '{"inner_dims_pos":[],"inner_tiles":[]}'"#;
    assert_refused(
        &sandbox,
        &[
            (&format!(r#"$0 explain 8x8x8 --config '{{"variants":{deep}'"#), "recursion limit"),
            ("$0 space 8x8x8 --space deep.toml", "recurs"),
            ("$0 query 8x8x8 --lock deep.lock", "recursion limit"),
            ("$0 replay deep.json", "recursion limit"),
            (&format!("$0 pack deep.npy {pack}"), "of records is not supported"),
        ],
    );
}

#[test]
fn input_within_the_limits_that_does_not_fit_in_memory() {
    let (sandbox, zeros) = (Sandbox::new(), "0,".repeat(20_000_000));
    sandbox.write("wide.lock", format!("{{\"tilewright_lock\":1}}\n[{zeros}0]"));
    sandbox.write("wide.json", format!(r#"{{"cache":{{"1":{{"times":[{zeros}0]}}}}}}"#));
    let cases = [
        ("$0 query 8x8x8 --lock wide.lock", "at most 65536 bytes"),
        ("$0 replay wide.json", "too large for memory"),
    ];
    assert_refused(&sandbox, &cases);
    let rows = String::from_iter((1..=3000).map(|m| format!("{m},?,?\n")));
    sandbox.write("rows.csv", format!("m,n,k\n{rows}"));
    assert_refused(
        &sandbox,
        &[("ulimit -v 230000 && $0 export rows.csv --out out", "too large for memory")],
    );
}

const TUNING_FILE: &str = "version = 1\n[commands]\nrun = ['true', '{{X}}']\n[knobs]\nX = [1, 2]\n";

#[test]
fn tuning_files_that_are_too_large() {
    let numbered = |count, line: &str| {
        String::from_iter((0..count).map(|at| line.replace('#', &format!("{at}"))))
    };
    let with = |more: String| format!("{TUNING_FILE}{more}");
    let parameter = |value: String| with(format!("[problems.p]\nn = {value}"));
    let words = TUNING_FILE.replace("'true', ", &"'true', ".repeat(4096));
    for (text, cause) in [
        (with("#\n".repeat(1 << 20)), "at most 2 MiB"),
        (with(numbered(256, "K# = [1]\n")), "at most 256 knobs"),
        (with(format!("Y = [{}]", numbered(4097, "#,"))), "more than 4096 values"),
        (with(format!("Y = ['{}']", "y".repeat(4097))), "more than 4096 bytes"),
        (with(numbered(10_001, "[problems.p#]\n")), "at most 10000 problems"),
        (parameter(format!("[{}]", "0,".repeat(1_000_000))), "at most 16384 bytes"),
        // Of all that fits in the file, this takes the most memory to parse.
        (parameter(format!("[{}]", "{a=1},".repeat(349_000))), "cannot be a table"),
        (format!("constraints = [{}]\n{TUNING_FILE}", "'X',".repeat(1025)), "at most 1024 const"),
        (words, "more than 4096 words"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("large.toml", text);
        assert_refused(&sandbox, &[("$0 tune large.toml", cause)]);
    }
}

#[test]
fn templates_that_are_too_large_or_never_end() {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", TUNING_FILE);
    let export = "$0 export t.toml --template t.j2 --out out";
    let in_loops =
        |body: &str| "{% for _ in range(9999) %}".repeat(2) + body + &"{% endfor %}".repeat(2);
    let branches = |count| format!("{{% if 0 %}}{}{{% endif %}}", "{%- elif 0 %}".repeat(count));
    for (text, cause) in [
        (" ".repeat((4 << 20) + 1), "at most 4 MiB"),
        (format!("\n{{{{ {} }}}}", "1".repeat(8192)), "line 2 does not end within 8192 bytes"),
        (
            format!("{{{{ {{'a': {{'b': 1}}}}.a.b{} }}}}", "+1".repeat(50_000)),
            "does not end within",
        ),
        (format!("{{{{ '}}}}'{} }}}}", "~1".repeat(50_000)), "does not end within"),
        (branches(1001), "at most 1000 elif"),
        ("{% if 1 %}".repeat(9999), "recursion limit"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}".into(), "recursion limit"),
        (in_loops(""), "more steps than the limit"),
        (in_loops(&"x".repeat(9999)), "at most 256 MiB"),
    ] {
        sandbox.write("t.j2", text);
        assert_refused(&sandbox, &[(export, cause)]);
        assert!(!sandbox.path("out").exists());
    }
    let long = "0,".repeat(5000);
    let raw = format!("{{% raw %}}{{{{{long}}}}}{{%- endraw %}}");
    for text in [branches(1000), raw, format!("{{# {{{{ #}}{long}")] {
        sandbox.write("t.j2", text);
        in_little_memory(&sandbox, export, 0);
    }
}

/// A model in which the message at this path of tags has one field so many times, each time empty.
fn model_with(path: &[u8], tag: u8, count: usize) -> Vec<u8> {
    let wrap = |inner: Vec<u8>, tag: &u8| {
        let length = [0, 7, 14, 21].map(|shift| (inner.len() >> shift) as u8 | 0x80);
        [&[tag << 3 | 2], &length[..], &[0], &inner].concat()
    };
    let graph = path.iter().rev().fold([tag << 3 | 2, 0].repeat(count), wrap);
    [b"\x08\x08\x42\x02\x10\x11", &graph[..]].concat()
}

#[test]
fn models_that_are_too_large() {
    let sandbox = Sandbox::new();
    sandbox.write("nodes.onnx", model_with(&[7], 1, 250_001));
    sandbox.write("branch.onnx", model_with(&[7, 1, 5, 6], 1, 9_000_000));
    sandbox.write("weights.onnx", model_with(&[7], 5, 9_000_000));
    sandbox.write("axes.onnx", model_with(&[7, 11, 2, 1, 2], 1, 9_000_000));
    sandbox.write("deep.onnx", model_with(&[vec![7], [1, 5, 6].repeat(40)].concat(), 1, 1));
    for (name, mebibytes) in [("long.onnx", 2048), ("large.onnx", 1500)] {
        File::create(sandbox.path(name)).unwrap().set_len(mebibytes << 20).unwrap();
    }
    assert_refused(
        &sandbox,
        &[
            ("$0 workload nodes.onnx", "at most 250000 nodes"),
            ("$0 workload branch.onnx", "at most 250000 nodes"),
            ("$0 workload weights.onnx", "at most 256 MiB"),
            ("$0 workload axes.onnx", "at most 256 MiB"),
            ("$0 workload deep.onnx", "nested too deeply"),
            ("$0 workload long.onnx", "less than 2 GiB"),
            ("$0 workload large.onnx", "out of memory"),
        ],
    );
}

#[test]
fn repeated_rows_do_not_count() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", format!("name,m,n,k\n{}", "sum,2,3,4\n".repeat(120_000)));
    let printed = in_little_memory(&sandbox, "$0 workload trace.csv", 0);
    assert!(printed.line("sum,").ends_with(",120000"));
}
