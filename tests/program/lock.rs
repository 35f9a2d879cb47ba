//! `lock`, and builds from what it writes.

use serde_json::json;
use tilewright_kernels::{Problem, Target, default_config};
use tilewright_results::internal::{ProductKey, Writer};

use crate::support::{
    Sandbox,
    records::{host_key, other_machine, set_winner, winner},
};

/// Gives the key a winner that differs from the default config.
pub fn add_winner(sandbox: &Sandbox, key: &ProductKey, seconds: f64) {
    let mut config = default_config(&key.problem, &Target::typical(key.isa));
    config.prefetch_c ^= true;
    let database = Writer::open(sandbox.path("tilewright.db")).unwrap();
    let run = database.begin_run("random", 0).unwrap();
    set_winner(&database, run, key, &winner(key, config, seconds));
}

fn keys() -> [ProductKey; 3] {
    let [small, large] = [24, 128].map(|m| host_key(Problem::new(m, 32, 16)));
    let machine = other_machine("Other */ \"CPU\"\n");
    [large.clone(), ProductKey { machine, ..large }, small]
}

fn locked() -> Sandbox {
    let sandbox = Sandbox::new();
    keys().iter().for_each(|key| add_winner(&sandbox, key, 1.1e-7 / 3.0));
    sandbox.run("lock 128x32x16 24x32x16 --out a.lock");
    sandbox
}

#[test]
fn a_lock_answers_as_its_database_does() {
    let sandbox = locked();
    let export = "export 24x32x16 128x32x16 120x32x24 500x500x500 --out out";
    let outputs = |options: &str| {
        sandbox.run(&format!("{export} {options}"));
        let mut files = sandbox.files();
        files.retain(|path, _| path.starts_with(sandbox.path("out")));
        files
    };
    let from_database = outputs("");
    sandbox.write("tilewright.db", "not needed");
    assert!(outputs("--lock a.lock") == from_database);
    let answers = sandbox.run("query 24x32x16 120x32x24 500x500x500 --lock a.lock --json").json();
    let sources: Vec<_> = answers.iter().map(|answer| &answer["source"]).collect();
    assert_eq!(sources, ["exact", "nearest", "default"]);
}

#[test]
fn the_text_is_sorted_and_keeps_other_entries() {
    let (sandbox, other) = (locked(), Sandbox::new());
    keys().iter().rev().for_each(|key| add_winner(&other, key, 1.1e-7 / 3.0));
    other.run("lock 128x32x16 --out a.lock");
    assert!(
        other.run("lock 24x32x16 8x8x8 --out a.lock").stderr.contains("no winner for mm_8x8x8")
    );
    let text = sandbox.read("a.lock");
    assert_eq!(other.read("a.lock"), text);
    assert_eq!(text.lines().count(), 1 + 2 + 3);
    assert!(text.find("\"24x32x16 f32\"").unwrap() < text.find("\"128x32x16 f32\"").unwrap());

    add_winner(&sandbox, &keys()[2], 5e-7);
    sandbox.run("lock 24x32x16 --out a.lock");
    assert_eq!(sandbox.read("a.lock"), text, "a new time alone is no change");
}

#[test]
fn editors_may_respell_it() {
    let sandbox = locked();
    let text = sandbox.read("a.lock");
    sandbox.write("a.lock", format!("\u{feff}# Ours\r\n{}", text.replace('\n', " \r\n\r\n")));
    sandbox.run("query 24x32x16 --lock a.lock --exact");
}

#[test]
fn after_an_upgrade_entries_warn_or_fall_back() {
    let sandbox = locked();
    let text = sandbox.read("a.lock");
    for (from, to, source, warning) in [
        ("\"code_hash\":\"", "\"code_hash\":\"1\",\"was\":\"", "exact", "a stale config"),
        ("\"config\":{", "\"config\":{\"gone\":1,", "default", "no longer legal"),
        ("\"config\":{", "\"config\":{\"tile_k\":3},\"was\":{", "default", "no longer legal"),
    ] {
        sandbox.write("a.lock", text.replace(from, to));
        let outcome = sandbox.run("query 24x32x16 --lock a.lock --json");
        let answer = &outcome.json()[0];
        let verdict = json!([answer["source"], answer["stale"], answer["seconds"]]);
        assert_eq!(verdict, json!([source, true, null]));
        assert!(outcome.stderr.contains(warning), "{}", outcome.stderr);
        sandbox.fails("export 24x32x16 --lock a.lock --exact --out out", 1, warning);
    }
}

#[test]
fn a_broken_lock_is_refused_with_its_line() {
    let sandbox = locked();
    let text = sandbox.read("a.lock");
    let last = text.lines().last().unwrap();
    for (broken, cause) in [
        (format!("{text}<<<<<<< HEAD\n=======\n>>>>>>> theirs\n"), "line 7: a merge conflict"),
        (format!("{text}{last}\n"), "line 7: the same problem and target is on line 6"),
        (text[..text.len() - 9].to_owned(), "line 6: EOF"),
        (text.replace("24x32x16", "24x32"), "line 4: problem: a shape is MxNxK"),
        (text.replace("\"hot\"", "\"warm\""), "line 4: cache"),
        (format!("{{\"tilewright_lock\":1}}\n{last}"), "line 2: no line above describes"),
        (text.replace("_lock\":1", "_lock\":3"), "line 1: the lock file has format 3"),
        ("m,n,k\n".to_owned(), "line 1: this is not a lock file"),
    ] {
        sandbox.write("a.lock", broken);
        sandbox.refuses("export 8x8x8 --lock a.lock --out out", &format!("a.lock, {cause}"));
        sandbox.refuses("lock 24x32x16 --out a.lock", cause);
    }
    sandbox.refuses("query 8x8x8 --lock none.lock", "none.lock: no such lock file");
    sandbox.refuses("lock 8x8x8 --out tilewright.db", "not a lock file");
    sandbox.refuses("lock 8x8x8 --out b.lock --db none.db", "no such database");
}

#[test]
fn commands_at_the_same_time_keep_each_others_entries() {
    let (sandbox, sizes) = (Sandbox::new(), 1..=12);
    sizes.clone().for_each(|m| add_winner(&sandbox, &host_key(Problem::new(m, 8, 8)), 1e-6));
    let start = |m| sandbox.command(&format!("lock {m}x8x8 --out all.lock")).spawn().unwrap();
    for mut command in Vec::from_iter(sizes.map(start)) {
        assert!(command.wait().unwrap().success());
    }
    assert_eq!(sandbox.read("all.lock").matches("code_hash").count(), 12);
}
