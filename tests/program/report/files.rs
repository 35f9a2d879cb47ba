//! `--table`, as CSV, Parquet and JSON Lines.

use std::{collections::HashMap, fs::File, process::Stdio};

use parquet::{file::reader::SerializedFileReader, record::Field};
use serde_json::{Value as Json, json};
use tilewright::report::{Report, Selection, polars::prelude::DataFrame};
use tilewright_kernels::Knob;
use tilewright_results::Database;

use super::{model::model, tuned};
use crate::support::{Outcome, Sandbox};

/// The rows of a Parquet file, as the title and the field of each column.
pub fn parquet_rows(sandbox: &Sandbox, name: &str) -> Vec<Vec<(String, Field)>> {
    let file = SerializedFileReader::new(File::open(sandbox.path(name)).unwrap()).unwrap();
    file.into_iter().map(|row| row.unwrap().into_columns()).collect()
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
fn parquet_has_a_typed_column_a_knob() {
    let sandbox = tuned();
    sandbox.run("report --parquet trials.parquet");
    let rows = parquet_rows(&sandbox, "trials.parquet");
    let cell = |row: usize, name: &str| {
        rows[row].iter().find(|(title, _)| title == name).unwrap().1.clone()
    };
    assert_eq!(rows.len(), 6);
    assert_eq!([cell(0, "gflops"), cell(1, "gflops")], [Field::Double(20.0), Field::Null]);
    assert_eq!([cell(2, "tile_m"), cell(2, "pack_c")], [Field::Long(3), Field::Bool(false)]);
    assert_eq!(cell(2, "pack_b"), Field::Str("block".into()));
}

/// What the Rust method of that name gives.
fn frame(sandbox: &Sandbox, table: &str) -> DataFrame {
    let databases = ["tilewright.db", "old.db"].map(|it| Database::open(sandbox.path(it)).unwrap());
    let [report, old] =
        databases.each_ref().map(|it| Report::new(it, &Selection::default()).unwrap());
    let mut trials = DataFrame::empty();
    report.trials(|frame| Ok(trials.vstack_mut(&frame).map(drop)?)).unwrap();
    match table {
        "trials" => trials,
        "summary" => report.summary().unwrap(),
        "knobs" => report.knobs().unwrap(),
        "progress" => report.progress().unwrap(),
        _ => report.comparison(&old).unwrap(),
    }
}

fn json_of(field: &Field) -> Json {
    match field {
        Field::Null => Json::Null,
        Field::Bool(flag) => json!(flag),
        Field::Long(integer) => json!(integer),
        Field::Double(number) => json!(number),
        Field::Str(text) => json!(text),
        other => panic!("{other:?} has no type of a report"),
    }
}

/// Reading JSON may change a number's last bit.
fn agree(a: &Json, b: &Json) -> bool {
    let numbers = a.as_f64().zip(b.as_f64()).filter(|_| a.is_f64() && b.is_f64());
    numbers.map_or(a == b, |(a, b)| (a - b).abs() <= 1e-15 * a.abs())
}

#[test]
fn each_table_has_the_columns_of_its_method_and_the_same_values_in_each_format() {
    let sandbox = model();
    for table in ["trials", "summary", "knobs", "progress", "comparison"] {
        let formats = "--csv t.csv --parquet t.parquet --json --against old.db";
        let lines = sandbox.run(&format!("report --table {table} {formats}")).json();
        let mut csv = csv::Reader::from_path(sandbox.path("t.csv")).unwrap();
        let rows = parquet_rows(&sandbox, "t.parquet");
        let frame = frame(&sandbox, table);
        let titles = Vec::from_iter(frame.columns().iter().map(|column| column.name().as_str()));
        assert_eq!(csv.headers().unwrap(), titles);
        let records = Vec::from_iter(csv.records().map(Result::unwrap));
        assert!(frame.height() >= 24, "{table}");
        assert_eq!([lines.len(), records.len(), rows.len()], [frame.height(); 3]);
        for ((line, record), row) in lines.iter().zip(&records).zip(&rows) {
            assert_eq!(Vec::from_iter(row.iter().map(|(title, _)| title.as_str())), titles);
            for ((title, field), text) in row.iter().zip(record) {
                let value = json_of(field);
                let from_csv =
                    if value.is_string() { json!(text) } else { text.parse().unwrap_or_default() };
                assert!(
                    agree(line.get(title).unwrap(), &value) && agree(&from_csv, &value),
                    "{table} {title}: {line}"
                );
            }
        }
    }
}

#[test]
fn tables_have_real_types_and_base_units() {
    let sandbox = model();
    let fields = |table: &str, names: &[&str]| {
        let row = sandbox
            .run(&format!("report --problem q4 --against old.db --json {table}"))
            .json()
            .remove(0);
        Json::from_iter(names.iter().map(|&name| row.get(name).expect(name).clone()))
    };
    let names = ["name", "seconds", "speedup", "threads", "raced", "library", "arithmetic"];
    assert_eq!(fields("--table summary", &names), json!(["q4", 64e-6, 2.0, 1, true, null, "f32"]));
    assert_eq!(fields("", &["status", "tile_m", "winograd"]), json!(["ok", 101, false]));
    assert_eq!(fields("--table knobs", &["won", "share_of_best"]), json!([true, 1.0]));
    let names = ["verdict", "change", "measure", "other_measure", "other_database", "other_run"];
    assert_eq!(
        fields("--table comparison", &names),
        json!(["slower", 0.25, 0.5, 0.4, "old.db", 1])
    );
}

#[test]
fn json_is_all_that_is_printed() {
    let sandbox = model();
    let gate = "report --table comparison --json --against old.db --fail-slower 5";
    assert_eq!(Outcome::of(&mut sandbox.command(gate), 1).json().len(), 24);
    let nothing = sandbox.run("report 7x7x7 --json");
    assert!(nothing.stdout.is_empty() && nothing.stderr.contains("nothing to report"));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Outcome::of(sandbox.command("report --json").stdout(Stdio::from(writer)), 0).stderr,
        ""
    );
}

#[test]
fn an_empty_table_keeps_its_titles() {
    let sandbox = tuned();
    sandbox.run("report --threads 2 --table knobs --csv t.csv --parquet t.parquet");
    assert!(sandbox.read("t.csv").ends_with(",knob,value,won,trials,share_of_best,seldom,raced\n"));
    assert!(parquet_rows(&sandbox, "t.parquet").is_empty());
}

#[test]
fn a_table_that_cannot_be_made_is_refused() {
    let sandbox = tuned();
    sandbox.refuses("report --table comparison --csv t.csv", "needs --against");
    sandbox.refuses("report --table summary", "--csv, --parquet and --json");
    sandbox.refuses("report --table summary --html page.html", "--csv, --parquet and --json");
    sandbox.refuses("report --table sumary --json", "summary");
    sandbox.refuses("report --knobs --json", "use --table knobs");
}
