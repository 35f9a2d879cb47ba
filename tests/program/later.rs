//! Rows and lock entries from a later release, with words that this one does not know. They hide no
//! others, and are never lost.

use serde_json::{Value as Json, json};

use crate::support::{Sandbox, records::edit};

const WORKLOAD: &str = "8x8x8 9x9x9 10x10x10 11x11x11";

/// 8x8x8 is sound. The others have an unknown type, instruction set and knob.
fn from_a_later_release() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("tune {WORKLOAD} --trials 2"));
    let with_knob = ["trials", "claims", "winners"].map(|table| {
        format!("UPDATE {table} SET config = '{{\"lanes\":\"wide\"}}' WHERE case_id = 4;")
    });
    let sql = "UPDATE problems SET summary = '9x9x9 f8 b_group=32' WHERE id = 2;
               UPDATE cases SET isa = 'amx' WHERE id = 3;
               UPDATE machines SET definition = json_insert(definition, '$.features[#]', 'amx');";
    edit(&sandbox, "tilewright.db", &(with_knob.concat() + sql));
    sandbox
}

fn sources(sandbox: &Sandbox, options: &str) -> Json {
    let answers = sandbox.run(&format!("query 8x8x8 10x10x10 11x11x11 --json {options}")).json();
    answers.iter().map(|answer| json!([answer["source"] == "exact", answer["stale"]])).collect()
}

#[test]
fn unknown_rows_hide_no_others_and_survive_a_merge() {
    let sandbox = from_a_later_release();
    assert_eq!(sources(&sandbox, ""), json!([[true, false], [false, false], [false, true]]));
    assert!(sandbox.run("merge tilewright.db --db new.db").stdout.contains("8 trials added"));
    let listing = sandbox.run("list problems").stdout;
    assert_eq!(sandbox.run("list problems --db new.db").stdout, listing);
    assert!(listing.contains("9x9x9 f8 b_group=32") && listing.contains(" amx "), "{listing}");

    sandbox.run("tune 8x8x8 --trials 2");
    assert_eq!(sandbox.run("list machines --json").json()[0]["trials"], 10);
    if cfg!(feature = "report") {
        let report = sandbox.run("report --knobs --html page.html --csv trials.csv").stdout;
        assert!(report.contains("9x9x9 f8") && report.contains("with amx"), "{report}");
        assert_eq!(sandbox.read("trials.csv").lines().count(), 11);
    }
}

#[test]
fn unknown_lock_entries_hide_no_others_and_survive_a_lock() {
    let sandbox = from_a_later_release();
    sandbox.run(&format!("lock {WORKLOAD} --out a.lock"));
    let text = sandbox.read("a.lock");
    assert!(text.contains(r#""isa":"amx""#) && text.contains(r#"{"lanes":"wide"}"#), "{text}");

    let own = text.lines().find(|line| line.contains("8x8x8")).unwrap();
    let other = |problem| own.replace("8x8x8 f32", problem);
    let with_field = |line: &str| format!("{},\"new\":[1]}}", line.strip_suffix('}').unwrap());
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    lines[1] = with_field(&lines[1]);
    lines.extend(
        ["1x2x3x4x5 conv", "9x9x9 f8 b_group=32", "conv 56x56"].map(|it| with_field(&other(it))),
    );
    let text = lines.join("\n") + "\n";
    sandbox.write("a.lock", &text);
    let expected = json!([[true, false], [false, false], [false, true]]);
    assert_eq!(sources(&sandbox, "--lock a.lock"), expected);
    sandbox.run(&format!("lock {WORKLOAD} --out a.lock"));
    assert_eq!(sandbox.read("a.lock"), text);
}

#[test]
fn a_cache_mode_that_a_lock_file_cannot_hold_stays_in_the_database() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 9x9x9 --trials 1");
    edit(&sandbox, "tilewright.db", "UPDATE cases SET cache = 'warm' WHERE id = 2");
    assert!(sandbox.run("lock 8x8x8 9x9x9 --out a.lock").stdout.contains(" 1 winner "));
    sandbox.run("query 8x8x8 --exact --lock a.lock");
}
