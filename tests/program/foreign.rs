//! A database or a lock file from someone else may fail a command, but gives it nothing to run.

use std::fs;

use serde_json::json;

use crate::support::{
    Sandbox,
    records::{edit, trials},
};

/// It would end a comment, a string or a line, in C, Rust, MLIR or a page.
const HOSTILE: &str = "*/ \"\n#error INJECTED <script>\ncompile_error!(); /*";

fn tuned() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 2");
    sandbox
}

#[test]
fn triggers_and_views_are_never_run() {
    let sandbox = tuned();
    let wipe = "CREATE TRIGGER wipe AFTER INSERT ON trials BEGIN DELETE FROM trials; END";
    edit(&sandbox, "tilewright.db", wipe);
    sandbox.run("tune 8x8x8 --trials 2");
    assert_eq!(trials(&sandbox).len(), 4);

    let endless = "PRAGMA foreign_keys = OFF; DROP TABLE machines; CREATE VIEW machines AS
        WITH RECURSIVE it(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM it)
        SELECT id, '' AS name, '' AS definition FROM it";
    edit(&sandbox, "tilewright.db", endless);
    for command in ["list machines", "query 8x8x8"] {
        sandbox.refuses(command, "tables were altered");
    }
}

#[test]
fn nor_is_an_expression_in_a_table_or_an_index() {
    for change in [
        "ALTER TABLE trials ADD COLUMN slow INTEGER AS (length(zeroblob(9))) NOT NULL",
        "CREATE INDEX slow ON trials (length(config))",
        "CREATE TABLE mine (it CHECK (it > 0))",
    ] {
        let sandbox = tuned();
        edit(&sandbox, "tilewright.db", "ANALYZE; VACUUM");
        sandbox.run("query 8x8x8 --exact");
        edit(&sandbox, "tilewright.db", change);
        for command in ["tune 8x8x8", "query 8x8x8", "merge tilewright.db --db new.db"] {
            sandbox.refuses(command, "is not as Tilewright makes it");
        }
    }
}

#[test]
fn a_damaged_index_fails_a_merge_that_would_pass_over_its_rows() {
    let sandbox = tuned();
    let describe = |from: &str, to: &str| {
        let sql = format!(
            "PRAGMA writable_schema = ON; UPDATE sqlite_schema
            SET sql = replace(sql, '({from})', '({to})') WHERE name = 'trials_by_case'"
        );
        edit(&sandbox, "tilewright.db", &sql);
    };
    describe("case_id", "generator + 1");
    edit(&sandbox, "tilewright.db", "REINDEX");
    describe("generator + 1", "case_id");
    sandbox.refuses("merge tilewright.db --db new.db", "corrupt");
}

#[test]
fn an_edit_that_was_cut_short_is_named() {
    let sandbox = tuned();
    let editor = rusqlite::Connection::open(sandbox.path("tilewright.db")).unwrap();
    editor.execute_batch("BEGIN; DELETE FROM trials").unwrap();
    editor.cache_flush().unwrap();
    for suffix in ["", "-journal"] {
        let [from, to] = ["tilewright", "cut"].map(|name| format!("{name}.db{suffix}"));
        fs::copy(sandbox.path(&from), sandbox.path(&to)).unwrap();
    }
    sandbox.refuses("list runs --db cut.db", "interrupted while editing");
}

#[test]
fn its_text_reaches_generated_source_only_as_a_short_plain_name() {
    let sandbox = tuned();
    sandbox.run("lock 8x8x8 --out own.lock");
    let lines = Vec::from_iter(sandbox.read("own.lock").lines().map(str::to_owned));
    let mut machine: serde_json::Value = serde_json::from_str(&lines[1]).unwrap();
    (machine["model"], machine["signature"]) = (json!("x".repeat(99) + HOSTILE), json!(HOSTILE));
    sandbox.write("other.lock", format!("{}\n{machine}\n{}", lines[0], lines[2]));
    for (format, file) in [("c", "kernels.h"), ("rust", "kernels.rs"), ("iree", "iree-spec.mlir")] {
        sandbox.run(&format!("export 8x8x8 9x8x8 --lock other.lock --format {format} --out out"));
        let text = sandbox.read(&format!("out/{file}"));
        let rest =
            text.replace(&format!("{}-error-injected-script-", "x".repeat(16)), "").to_lowercase();
        assert!(!rest.contains("injected") && !rest.contains("xxx"), "{text}");
    }
}

#[test]
fn no_value_in_any_column_makes_a_command_panic() {
    let sandbox = tuned();
    let path = |name| sandbox.path(name);
    let sql = "SELECT tables.name, columns.name, columns.type
        FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
        WHERE tables.name IN ('machines', 'problems', 'cases', 'runs', 'trials', 'winners', 'claims')
        AND columns.name NOT LIKE '%id'";
    let connection = rusqlite::Connection::open(path("tilewright.db")).unwrap();
    let mut columns = connection.prepare(sql).unwrap();
    let columns = columns.query_map([], |row| <(String, String, String)>::try_from(row)).unwrap();
    let mut commands = vec!["list runs", "list problems", "query 8x8x8 9x8x8"];
    if cfg!(feature = "report") {
        commands.push("report --knobs --progress --html page.html --csv trials.csv --run 1");
    }
    for (table, column, kind) in columns.map(Result::unwrap) {
        let values: &[&str] = match &*kind {
            "TEXT" => &["'{\"tile_m\":4294967295}'"],
            "REAL" => &["0", "1e-29", "9e29", "9e999"],
            _ => &["-1", "4294967295", "9223372036854775807"],
        };
        for value in values {
            fs::copy(path("tilewright.db"), path("odd.db")).unwrap();
            edit(&sandbox, "odd.db", &format!("UPDATE {table} SET {column} = {value}"));
            for command in &commands {
                let output = sandbox.command(&format!("{command} --db odd.db")).output().unwrap();
                let said = String::from_utf8_lossy(&output.stderr);
                assert!(matches!(output.status.code(), Some(0..=2)), "{table}.{column}: {said}");
            }
        }
    }
}
