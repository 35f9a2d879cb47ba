//! Searching, resuming and sharding.

use std::fs;

use serde_json::json;

use super::{bowl, edit_file, fields, scripted, tuned_bowl};
use crate::support::{
    Outcome, Sandbox,
    records::{assert_distinct, trials},
};

#[test]
fn every_strategy_finds_the_best_legal_config_of_each_problem() {
    for strategy in ["model", "annealing", "random", "exhaustive"] {
        let sandbox = bowl();
        let table = sandbox.run(&format!("tune bowl.toml --strategy {strategy}"));
        assert_eq!(table.line("small"), "small 6 0 3.00 ms 6.00x");
        assert_eq!(table.line("large"), "large 8 0 10.0 ms 6.00x");
        let best = json!({"X": 3, "FAST": true});
        assert_eq!(
            fields(&sandbox, "bowl.toml --exact", &["name", "source", "config", "seconds"]),
            json!([["small", "exact", best, 0.003], ["large", "exact", best, 0.01]])
        );
    }
}

#[test]
fn a_second_run_goes_on_from_the_first() {
    let sandbox = scripted("[1, 2, 3, 4, 5, 6]", "echo seconds=$((9 - $1))", "");
    (0..3).for_each(|_| drop(sandbox.run("tune t.toml --trials 2")));
    assert_distinct(&trials(&sandbox), 6);
    assert!(sandbox.run("tune t.toml").stderr.contains("no new trial for t"));
    assert_eq!(fields(&sandbox, "t.toml", &["config"]), json!([[{"X": 6}]]));
}

#[test]
fn candidates_are_built_once_and_take_turns() {
    let build = r#"build = ["sh", "-c", "[ -z \"$(ls -A {{dir}})\" ] && echo b{{X}} >{{dir}}/it; echo b{{X}} >>log"]"#;
    let sandbox =
        scripted("[2, 1]", "[ $(cat $2/it) = b$1 ] && echo $1 >>log && echo seconds=$1", build);
    sandbox.run("tune t.toml");
    let log = sandbox.read("log");
    assert_eq!(log.matches('b').count(), 2, "{log}");
    let runs = Vec::from_iter(log.split_once("b1\n").unwrap().1.lines());
    assert!(runs.len() >= 20 && runs.chunks(2).all(|round| round[0] != round[1]), "{log}");
}

#[test]
fn a_value_stays_one_word_whatever_it_holds() {
    let values = ["a b", "", "$(touch x); `y` \"z' \\", "{{dir}} {% if %}", "two\nlines", "-größe"];
    let script = r#"[ $# = 2 ] && printf '%s\0' "$1" >>log"#;
    let sandbox = scripted(&json!(values).to_string(), script, "");
    assert!(sandbox.run("tune t.toml").line("t ").starts_with("t 6 0 "));
    let log = sandbox.read("log");
    assert!(values.iter().all(|value| log.split_terminator('\0').any(|word| word == *value)));
    assert!(log.split_terminator('\0').all(|word| values.contains(&word)), "{log}");
}

#[test]
fn a_placeholder_that_gives_a_list_makes_a_word_of_each_item() {
    let build = r#"build = ["{{ ['sh', '-c'] }}", "echo $# \"$@\" >>log", "", "{{ X | split }}", "{{- [X > 'a'] -}}"]"#;
    let sandbox = scripted(r#"["", "-O1  -g", "b"]"#, "echo seconds=1", build);
    sandbox.run("tune t.toml --strategy exhaustive");
    assert_eq!(sandbox.read("log"), "1 false\n3 -O1 -g false\n2 b true\n");

    let endless = scripted("1", "", r#"build = ["echo", "{{ range(5000) }}"]"#);
    endless.refuses("tune t.toml", "past 4096 words");
    let together = scripted("1", "", r#"build = ["echo", "{{ range(4000) }}", "{{ range(96) }}"]"#);
    together.refuses("tune t.toml", r#""{{ range(96) }}" takes the command past 4096 words"#);
    let nothing = scripted("1", "", r#"build = ["{{ [] }}", "true"]"#);
    nothing.refuses("tune t.toml", "gives no program");
}

#[test]
fn placeholders_are_expressions_and_other_braces_are_text() {
    let build = r#"build = ["sh", "-c", "echo ${#1} '{% {# #}' {{X * 2}} {{X > 1}} $2 >log", "", "abc", "{{-X}}"]"#;
    let sandbox = scripted("7", "", build);
    sandbox.run("tune t.toml");
    assert_eq!(sandbox.read("log"), "3 {% {# #} 14 true 7\n");
}

#[test]
fn without_a_seconds_line_the_wall_time_counts() {
    let sandbox = scripted(r#"["0.05"]"#, "sleep $1; echo 1 seconds=9", "");
    assert_eq!(sandbox.run("tune t.toml").stderr.matches("its wall time counts").count(), 1);
    assert!(!bowl().run("tune bowl.toml").stderr.contains("wall time"));
    let seconds = fields(&sandbox, "t.toml", &["seconds"])[0][0].as_f64().unwrap();
    assert!((0.05..9.0).contains(&seconds), "{seconds}");
}

#[test]
fn commands_run_in_the_files_folder_and_only_for_tune() {
    let (elsewhere, sandbox) = (Sandbox::new(), scripted("1", "touch ran", ""));
    let file = sandbox.path("t.toml").display().to_string();
    elsewhere.write("t.j2", "");
    for command in ["query", "space", "lock --out a.lock", "export --template t.j2 --out out"] {
        elsewhere.run(&format!("{command} {file}"));
    }
    elsewhere.run(&format!("tune {file} --list"));
    assert!(!sandbox.path("ran").exists());
    elsewhere.run(&format!("tune {file}"));
    assert!(sandbox.path("ran").exists());
}

#[test]
fn files_and_products_share_a_run_and_its_shards() {
    let (sandbox, workload) = (bowl(), "bowl.toml 8x8x8 bowl.toml");
    for shard in 0..3 {
        let command = format!("tune {workload} --trials 2 --shard {shard}/3 --db {shard}.db");
        let listed = sandbox.run(&format!("{command} --list")).stdout;
        assert_eq!(listed.lines().count(), 1);
        assert!(sandbox.run(&command).stdout.contains(listed.trim()));
    }
    sandbox.run("merge 0.db 1.db 2.db");
    let names = fields(&sandbox, &format!("{workload} --exact"), &["name"]);
    assert_eq!(names, json!([["mm_8x8x8"], ["small"], ["large"]]));
    let table = sandbox.run(&format!("tune {workload} --trials 1"));
    assert!(table.line("mm_8x8x8").ends_with('%') && table.line("small").ends_with(" -"));
}

#[test]
fn set_narrows_a_knob_or_gives_it_other_integers() {
    let sandbox = bowl();
    let table = sandbox.run("tune bowl.toml 8x8x8 --trials 2 --set X=0 --set tile_m=2");
    assert_eq!(table.line("large"), "large 2 0 40.0 ms - 1.50x -");
    let configs = fields(&sandbox, "bowl.toml --exact", &["config"]);
    assert_eq!(configs[1][0], json!({"X": 0, "FAST": true}));
    sandbox.refuses("tune bowl.toml --set FATS=true", "did you mean FAST?");
    sandbox.refuses("tune bowl.toml --set FAST=yes", "\"yes\" is none of the values of FAST");
    sandbox.refuses("tune bowl.toml --set X=4", "line 4: the space of small is empty");
}

#[test]
fn space_counts_and_samples_the_legal_configs() {
    let sandbox = bowl();
    let spaces = sandbox.run("space bowl.toml --json").json();
    assert_eq!(json!([spaces[0]["size"], spaces[1]["size"]]), json!([6, 8]));
    assert_eq!(spaces[0]["start"], json!({"X": 1, "FAST": false}));
    let sample = sandbox.run("space bowl.toml --sample 9 --json").json();
    assert!(sample.len() == 14 && sample.iter().all(|config| config["X"] != 4));
    assert_eq!(sandbox.run("space bowl.toml").line("FAST"), "FAST false false true");
}

#[test]
fn a_default_that_breaks_a_constraint_is_adapted() {
    let sandbox = bowl();
    edit_file(
        &sandbox,
        "bowl.toml",
        "[problems.small]",
        "[default]\nX = 5\nFAST = true\n[problems.small]",
    );
    let configs = fields(&sandbox, "bowl.toml", &["config"]);
    assert!(
        configs[0][0]["X"].as_u64().unwrap() <= 3 && configs[0][0]["FAST"] == true,
        "{configs}"
    );
    assert_eq!(configs[1][0], json!({"X": 5, "FAST": true}));
}

#[test]
fn a_source_that_changes_during_the_run_ends_it() {
    let sandbox = tuned_bowl();
    edit_file(&sandbox, "time.sh", "distance=", "[ $2 = 1 ] || echo >>time.sh\ndistance=");
    let log = Outcome::of(&mut sandbox.command("tune bowl.toml"), 1).stderr;
    assert!(log.contains("time.sh changed during the run"), "{log}");
    assert_eq!(trials(&sandbox).len(), 14);
}

#[test]
fn files_may_be_saved_in_any_usual_way() {
    let sandbox = tuned_bowl();
    let text = format!("\u{feff}# Ours\r\n{}", sandbox.read("bowl.toml").replace('\n', "\r\n"));
    fs::remove_file(sandbox.path("bowl.toml")).unwrap();
    for name in ["BOWL.TOML", "bowl.tune"] {
        sandbox.write(name, &text);
        sandbox.run(&format!("query {name} --exact"));
    }
}
