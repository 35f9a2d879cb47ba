//! Queries, staleness, lock files and templates.

use serde_json::{Value as Json, json};

use super::{BOWL, TIME, bowl, edit_file, fields, scripted, tuned_bowl};
use crate::support::{Sandbox, records::edit};

/// The large problem's source, staleness, `X` and time.
fn verdict(sandbox: &Sandbox, options: &str) -> Json {
    let answer = sandbox.run(&format!("query bowl.toml --json {options}")).json().remove(1);
    json!([answer["source"], answer["stale"], answer["config"]["X"], answer["seconds"]])
}

#[test]
fn an_untuned_problem_gets_the_default_and_a_warning() {
    let sandbox = tuned_bowl();
    edit_file(&sandbox, "bowl.toml", "n = 10", "n = 11");
    assert_eq!(verdict(&sandbox, ""), json!(["default", false, 1, null]));
    sandbox.fails("query bowl.toml --exact", 1, "so large gets the default config");
    let table = sandbox.run("query bowl.toml");
    assert_eq!(table.line("small"), "small bowl n=3 exact 3.00 ms X=3 FAST=true");
}

#[test]
fn only_an_edit_that_can_change_the_winners_code_makes_it_stale() {
    let sandbox = tuned_bowl();
    let [fresh, stale] = [json!(["exact", false, 3, 0.01]), json!(["exact", true, 3, null])];
    let illegal = json!(["default", true, 1, null]);
    for (file, from, to, expected) in [
        ("bowl.toml", "[problems.large]", "# A remark\n[problems.renamed]", &fresh),
        ("bowl.toml", "weight = 2", "weight = 5", &fresh),
        ("bowl.toml", "[commands]", "[commands]\ntimeout = 5", &fresh),
        (
            "bowl.toml",
            "X = [1, 2, 3, 4, 5]\nFAST = [false, true]",
            "FAST = [true]\nX = [9, 3]",
            &fresh,
        ),
        ("time.sh", "factor=2", "factor=3", &stale),
        ("bowl.toml", "[\"cp\",", "[\"cp\", \"-p\",", &stale),
        ("bowl.toml", "[knobs]", "[knobs]\nNEW = 1", &stale),
        ("bowl.toml", "[1, 2, 3, 4, 5]", "[1, 2, 5]", &illegal),
        ("bowl.toml", "X != 4", "X != 3", &illegal),
    ] {
        edit_file(&sandbox, file, from, to);
        assert_eq!(verdict(&sandbox, ""), *expected, "{to}");
        sandbox.write("bowl.toml", BOWL);
        sandbox.write("time.sh", TIME);
    }
}

#[test]
fn tuning_again_replaces_stale_results_also_through_a_merge() {
    let sandbox = tuned_bowl();
    edit_file(&sandbox, "time.sh", "$2 > 3 ? $2 - 3 : 3 - $2", "$2 == 2 ? 0 : 1");
    sandbox.fails("query bowl.toml --exact", 1, "its sources have changed");
    let log = sandbox.run("lock bowl.toml --out a.lock").stderr;
    assert!(log.contains("a stale winner for small, large"), "{log}");
    sandbox.run("tune bowl.toml --db new.db");
    sandbox.run("merge tilewright.db --db new.db");
    assert_eq!(verdict(&sandbox, "--db new.db"), json!(["exact", false, 2, 0.01]));

    assert!(sandbox.run("tune bowl.toml").stderr.contains("the winner is stale"));
    assert_eq!(verdict(&sandbox, ""), json!(["exact", false, 2, 0.01]));
    let row = sandbox.run("list problems --json").json().remove(0);
    let listed = ["name", "trials", "stale_trials", "isa", "problem"].map(|it| row[it].clone());
    assert_eq!(
        json!(listed),
        json!(["large", 16, 8, null, {"file": "bowl", "parameters": {"n": 10}}])
    );
}

#[test]
fn a_winner_whose_value_was_taken_out_loses_its_place() {
    let sandbox = tuned_bowl();
    edit_file(&sandbox, "bowl.toml", "[1, 2, 3, 4, 5]", "[1, 2, 5]");
    sandbox.run("tune bowl.toml");
    assert_eq!(verdict(&sandbox, ""), json!(["exact", false, 2, 0.02]));
}

#[test]
fn a_lock_file_answers_without_a_database_and_on_other_machines() {
    let sandbox = tuned_bowl();
    sandbox.run("tune 8x8x8 --trials 1");
    sandbox.run("lock 8x8x8 --out a.lock");
    assert!(sandbox.read("a.lock").starts_with(r#"{"tilewright_lock":1}"#));
    assert!(sandbox.run("lock bowl.toml --out a.lock").stdout.contains("2 winners"));
    assert!(sandbox.read("a.lock").starts_with(r#"{"tilewright_lock":2}"#));
    sandbox.write("tilewright.db", "not needed");
    sandbox.run("query 8x8x8 bowl.toml --lock a.lock --exact");

    edit_file(&sandbox, "a.lock", "\"model\":\"", "\"model\":\"Other ");
    assert_eq!(verdict(&sandbox, "--lock a.lock"), json!(["nearest", false, 3, null]));
    sandbox.fails("query bowl.toml --lock a.lock --exact", 1, "get the config of other-");
    let origin = &fields(&sandbox, "bowl.toml --lock a.lock", &["origin"])[0][0];
    let target = format!("--lock a.lock --target {}", origin["machine"].as_str().unwrap());
    assert_eq!(verdict(&sandbox, &target), json!(["exact", false, 3, 0.01]));
}

#[test]
fn text_from_someone_elses_database_reaches_no_command_and_no_template() {
    let sandbox = scripted(r#"["a", "b"]"#, "echo $1 >>log", "");
    sandbox.run("tune t.toml");
    let change = |table| format!("UPDATE {table} SET config = '{{\"X\":\"INJECTED\"}}';");
    edit(&sandbox, "tilewright.db", &["trials", "claims", "winners"].map(change).concat());
    assert_eq!(fields(&sandbox, "t.toml", &["config", "stale"]), json!([[{"X": "a"}, true]]));
    sandbox.run("tune t.toml");
    assert!(!sandbox.read("log").contains("INJECTED"));
}

#[test]
fn a_template_sees_products_and_the_problems_of_files() {
    let sandbox = tuned_bowl();
    let template = "{% for p in problems %}{{ p.name }} {{ p.parameters.n }} {{ p.source }}\
                    {% for knob, value in p.config | items if knob in ['X', 'FAST', 'pack_c'] %} \
                    {{ knob }}={{ value }}{% endfor %} <&>\n{% endfor %}end\n";
    sandbox.write("list.html.j2", template);
    let export = "export bowl.toml 8x9x8 --template list.html.j2 --out out/deep";
    assert_eq!(sandbox.run(export).stdout, "out/deep/list.html\n");
    assert_eq!(
        sandbox.read("out/deep/list.html"),
        "mm_8x9x8 9 default pack_c=false <&>\nsmall 3 exact X=3 FAST=true <&>\n\
         large 10 exact X=3 FAST=true <&>\nend\n"
    );
    sandbox.run(r#"export bowl.toml --template list.html.j2 --out out --config {"X":2}"#);
    assert!(sandbox.read("out/list.html").starts_with("small 3 given X=2 FAST=false"));
}

#[test]
fn a_template_that_fails_writes_nothing() {
    let sandbox = bowl();
    let export = "export bowl.toml --template t.h --out out";
    for (template, cause) in [
        ("\n{{ problems[0].config.TILE }}", "t.h, line 2: `problems[0].config.TILE` is undefined"),
        ("{% for p in problems %}", "t.h, line 1: unexpected end of input"),
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}{{ no }}",
            "t.h, line 1: ",
        ),
    ] {
        sandbox.write("t.h", template);
        sandbox.refuses(export, cause);
    }
    sandbox.write("t.h", "");
    sandbox.fails(&format!("{export} --exact"), 1, "not every answer is exact");
    sandbox.refuses(&format!("{export} --config {{\"X\":4}}"), "breaks \"X != 4\"");
    sandbox
        .refuses("export bowl.toml --template t.h --out .", "would overwrite a file that it reads");
}

#[test]
fn a_template_overwrites_no_source_lock_file_or_database() {
    let sandbox = tuned_bowl();
    sandbox.run("lock bowl.toml --out t.lock");
    sandbox.write("kernel.c", "the user's");
    edit_file(&sandbox, "bowl.toml", r#""cp", "time.sh""#, r#""cp", "kernel.c""#);
    for (file, cause) in [
        ("time.sh", "a file that bowl.toml names"),
        ("kernel.c", "a file that bowl.toml names"),
        ("t.lock", "a file that it reads"),
        ("tilewright.db", "this is a database"),
    ] {
        let before = std::fs::read(sandbox.path(file)).unwrap();
        sandbox.write(&format!("{file}.j2"), "text");
        let export = format!("export bowl.toml --lock t.lock --template {file}.j2 --out .");
        sandbox.refuses(&export, cause);
        assert_eq!(std::fs::read(sandbox.path(file)).unwrap(), before);
    }
}

#[test]
fn a_workload_from_a_named_pipe_is_opened_once() {
    let sandbox = Sandbox::new();
    sandbox.write("sizes.j2", "{{ problems | length }}");
    sandbox.write("sizes", "of an earlier export");
    assert!(sandbox.tool("mkfifo", "pipe.csv").status().unwrap().success());
    let export = &mut sandbox.command("export pipe.csv --template sizes.j2 --out .");
    let mut export = sandbox.start(export, "log");
    sandbox.write("pipe.csv", "m,n,k\n4,4,4\n");
    assert_eq!(export.status(), Some(0));
    assert_eq!(sandbox.read("sizes"), "1");
}

#[test]
fn a_template_in_latin_1_or_with_a_python_method_gets_advice() {
    let (sandbox, export) = (bowl(), "export bowl.toml --template t.j2 --out out");
    sandbox.write("t.j2", b"one\ngr\xf6\xdfe");
    sandbox.refuses(export, "line 2 is not UTF-8");
    sandbox.write("t.j2", "{{ problems[0].config.items() }}");
    sandbox.refuses(export, "`config | items`");
    sandbox.write(
        "t.j2",
        "{% for knob, value in problems[0].config | items %}{{ knob }} {% endfor %}",
    );
    sandbox.run(export);
    assert_eq!(sandbox.read("out/t"), "X FAST ");
}

#[test]
fn problems_of_two_files_keep_distinct_names() {
    let sandbox = bowl();
    sandbox.write("cup.toml", BOWL.replace("\"bowl\"", "\"cup\"").replace("large", "big"));
    let names = fields(&sandbox, "bowl.toml cup.toml", &["name"]);
    assert_eq!(names, json!([["bowl_small"], ["large"], ["cup_small"], ["big"]]));
}
