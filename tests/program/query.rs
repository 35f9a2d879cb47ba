//! `query` and `explain`.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use serde_json::{Value as Json, json};
use tilewright_kernels::Problem;
use tilewright_results::{
    CacheMode, Machine,
    internal::{ProductKey, Winner, Writer},
};

use crate::support::{
    Outcome, Sandbox,
    records::{host_key, other_machine, set_winner, tile, winner},
};

fn key() -> ProductKey {
    host_key(Problem::new(24, 32, 16))
}

fn legal_winner() -> Winner {
    winner(&key(), tile(3, 16), 2.5e-7)
}

fn with_winner(key: &ProductKey, winner: &Winner) -> Sandbox {
    let sandbox = Sandbox::new();
    let database = Writer::open(sandbox.path("tilewright.db")).unwrap();
    set_winner(&database, database.begin_run("random", 0).unwrap(), key, winner);
    sandbox
}

/// The source, staleness and time of the only answer.
fn verdict(sandbox: &Sandbox, arguments: &str) -> Json {
    let answers = sandbox.run(&format!("query --json {arguments}")).json();
    assert_eq!(answers.len(), 1);
    json!([answers[0]["source"], answers[0]["stale"], answers[0]["seconds"]])
}

#[test]
fn without_a_database_the_answer_is_the_default_and_says_so() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run("query 24x32x16");
    assert!(outcome.line("mm_24x32x16").contains(" default - tile_m="));
    assert!(outcome.stderr.contains("there is no tilewright.db"));
    assert!(sandbox.files().is_empty());
    sandbox.fails("query 24x32x16 --exact", 1, "mm_24x32x16");
}

#[test]
fn a_winner_is_the_exact_answer_under_any_name() {
    let sandbox = with_winner(&key(), &legal_winner());
    sandbox.write("model.csv", "name,m,n,k,lda,weight\nmy layer,24,32,16,16,7\n");
    let before = sandbox.files();
    let outcome = sandbox.run("query model.csv --exact --json");
    let answer = &outcome.json()[0];
    assert_eq!([&answer["name"], &answer["label"]], ["my_layer", "my layer"]);
    assert_eq!(answer["machine"], Machine::host().name());
    assert_eq!([&answer["problem"]["m"], &answer["config"]["tile_m"]], [24, 3]);
    assert_eq!(answer["encodings"], json!({"a": null, "b": null, "c": null}));
    assert_eq!(verdict(&sandbox, "24x32x16"), json!(["exact", false, 2.5e-7]));
    assert_eq!(outcome.stderr, "");
    assert!(sandbox.files() == before);
}

#[test]
fn a_winner_under_other_conditions_is_not_exact() {
    let machine = other_machine("Other CPU");
    let target = format!("--target {}", machine.name());
    let cases = [
        (ProductKey { threads: 2, ..key() }, "--threads 2"),
        (ProductKey { cache: CacheMode::Cold, ..key() }, "--cache cold"),
        (ProductKey { machine, ..key() }, &target),
    ];
    for (key, option) in cases {
        let sandbox = with_winner(&key, &legal_winner());
        assert_eq!(verdict(&sandbox, "24x32x16"), json!(["nearest", false, null]));
        assert_eq!(verdict(&sandbox, &format!("24x32x16 {option}"))[0], "exact");
    }
}

#[test]
fn a_winner_whose_code_has_changed_is_stale() {
    let sandbox = with_winner(&key(), &Winner { code_hash: 1, ..legal_winner() });
    assert_eq!(verdict(&sandbox, "24x32x16"), json!(["exact", true, null]));
    assert!(sandbox.run("query 24x32x16").stderr.contains("stale"));
    sandbox.fails("export 24x32x16 --exact --out out", 1, "stale");
    #[cfg(feature = "report")]
    assert!(sandbox.run("report").line("mm_").ends_with(" stale 24x32x16 f32"));
}

#[test]
fn a_winner_that_is_no_longer_legal_gives_way_to_the_default() {
    let config = r#"{"tile_m":24,"tile_n":32,"tile_k":3}"#.to_owned();
    let sandbox = with_winner(&key(), &Winner { config, ..legal_winner() });
    assert_eq!(verdict(&sandbox, "24x32x16"), json!(["default", true, null]));
}

#[test]
fn the_option_comes_before_the_variable() {
    let sandbox = with_winner(&key(), &legal_winner());
    let query = |variable, option, status| {
        let mut command = sandbox.command(&format!("query 24x32x16 --exact {option}"));
        Outcome::of(command.env("TILEWRIGHT_DB", variable), status)
    };
    assert!(query("other.db", "", 2).stderr.contains("other.db: no such database"));
    query("other.db", "--db tilewright.db", 0);
    query("", "", 0);
}

#[test]
fn explain_shows_the_code_of_the_config() {
    let sandbox = with_winner(&key(), &legal_winner());
    let tuned = sandbox.run("explain 24x32x16").stdout;
    assert!(tuned.contains(r#"config (exact): {"tile_m":3,"#) && tuned.contains("vfmadd"));
    let given = &sandbox.run(r#"explain 24x32x16 --json --config {"tile_m":2}"#).json()[0];
    assert_eq!(json!([given["source"], given["config"]["tile_m"]]), json!(["given", 2]));
    assert!(!tuned.contains(given["explanation"].as_str().unwrap()));
}

#[test]
fn bad_input_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "not a database");
    for command in ["query", "explain", "export --out out"] {
        let refuses = |arguments, cause| sandbox.refuses(&format!("{command} {arguments}"), cause);
        refuses("8x8", "a shape is MxNxK");
        refuses("8x8x8 --db missing.db", "missing.db: no such database");
        refuses("8x8x8 --db notes.txt", "notes.txt: this is not a database");
        refuses("8x8x8 --db .", "this is not a database");
        refuses("8x8x8 --target avx3", "unknown target \"avx3\"; did you mean avx2?");
        refuses("8x8x8 --threads 0", "--threads");
        refuses("8x8x8 --cache warm", "hot, cold");
    }
    for command in ["explain 64x64x64", "export 64x64x64 --out out"] {
        let refuses = |json, cause| sandbox.refuses(&format!("{command} --config {json}"), cause);
        refuses("tile_m=4", "a config is a JSON object");
        refuses(r#"{"tilem":4}"#, "did you mean tile_m?");
        refuses(r#"{"pack_b":"some"}"#, "none, panel, block, whole");
        refuses(r#"{"tile_m":32,"tile_n":64}"#, "registers");
        refuses("{} --exact", "cannot be used with");
    }
}

#[test]
fn a_given_value_without_effect_is_pointed_out() {
    let outcome =
        Sandbox::new().run(r#"explain 16x16x16 --config {"fuse_pad":true,"tile_m":4,"tile_n":16}"#);
    assert!(outcome.stderr.contains("fuse_pad true gives the same kernel as false"));
    assert!(!outcome.stderr.contains("tile_m"));
}

#[test]
fn a_near_problem_says_whose_config_it_got() {
    let sandbox = Sandbox::new();
    crate::lock::add_winner(&sandbox, &key(), 1e-7);
    let outcome = sandbox.run("query 48x32x24 --json");
    let answer = &outcome.json()[0];
    assert_eq!(json!([answer["source"], answer["origin"]["problem"]["m"]]), json!(["nearest", 24]));
    assert!(outcome.stderr.contains(&format!("nearest config, from {}", Machine::host().name())));
    sandbox.fails("query 48x32x24 --exact", 1, "nearest");
}

#[test]
fn each_line_is_answered_before_the_next_is_read() {
    let sandbox = with_winner(&key(), &legal_winner());
    let mut command = sandbox.command("query - --json");
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = piped.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut ask = |text: &str| -> Json {
        writeln!(input, "{text}").unwrap();
        lines.next().unwrap().unwrap().parse().unwrap()
    };
    assert_eq!(ask("name,m,n,k\nfirst,24,32,16")["source"], "exact");
    assert_eq!(ask("bad,24,x,16")["line"], 3);
    assert_eq!(ask("third,500,500,500")["name"], "third");
    drop(input);
    assert_eq!(child.wait().unwrap().code(), Some(2));
}

#[test]
fn a_long_conversation_stops_warning() {
    let sandbox = with_winner(&key(), &legal_winner());
    sandbox.write("questions", "2x2x2\n".repeat(50));
    let questions = std::fs::File::open(sandbox.path("questions")).unwrap();
    let outcome = Outcome::of(sandbox.command("query - --json").stdin(questions), 0);
    assert_eq!((outcome.json().len(), outcome.stderr.lines().count()), (50, 20));
}

#[test]
fn misses_are_a_workload_for_the_next_run() {
    let sandbox = with_winner(&key(), &legal_winner());
    sandbox.run("query 24x32x16 --misses misses.csv");
    assert!(!sandbox.path("misses.csv").exists());
    sandbox.write("model.csv", "name,m,n,k,const_b,epilogue\nlayer,1..4,8,8,1,bias\n");
    sandbox.run("query 24x32x16 24x32x20 model.csv --misses misses.csv");
    Outcome::of(
        &mut sandbox.command("export 5x5x5 model.csv --exact --out o --misses misses.csv"),
        1,
    );
    let workload = |sources| sandbox.run(&format!("workload {sources}")).stdout;
    assert_eq!(workload("misses.csv"), workload("24x32x20 model.csv 5x5x5"));
    assert_eq!(sandbox.read("misses.csv").lines().count(), 4);
    sandbox.run("tune misses.csv --trials 2");
    sandbox.run("query 24x32x20 model.csv 5x5x5 --exact");
    sandbox.write("scaled.csv", "m,n,k,lda,alpha\n2,2,2,?,-1\n");
    sandbox.run("query scaled.csv --misses misses.csv");
    assert_eq!(workload("misses.csv"), workload("24x32x20 model.csv 5x5x5 scaled.csv"));
}

#[test]
fn misses_keep_to_the_columns_of_their_file() {
    let sandbox = with_winner(&key(), &legal_winner());
    sandbox.write("misses.csv", "K;note;M;N\r\n1;mine;2;3");
    sandbox.run("query 4x5x6 --misses misses.csv");
    assert_eq!(sandbox.read("misses.csv"), "K;note;M;N\r\n1;mine;2;3\n6;;4;5\n");
    sandbox.refuses("query 2x4x5x6 --misses misses.csv", "its columns cannot express the problem");
    sandbox.refuses("query 4x5x6 --misses tilewright.db", "not a text file");
}

#[test]
fn parallel_builds_share_a_file_of_misses() {
    let sandbox = Sandbox::new();
    let query = |m| sandbox.run(&format!("query {m}x2x2 9x9x9 --misses misses.csv"));
    std::thread::scope(|scope| (1..=8).for_each(|m| drop(scope.spawn(move || query(m)))));
    assert_eq!(sandbox.read("misses.csv").lines().count(), 1 + 8 + 1);
}
