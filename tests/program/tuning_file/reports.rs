//! Reports on tuning files, alone and beside products.

use parquet::record::Field;

use super::{edit_file, scripted, tuned_bowl};
use crate::{report::files::parquet_rows, support::Outcome};

#[test]
fn the_tables_have_the_files_weights_knobs_and_staleness() {
    let sandbox = tuned_bowl();
    let report = sandbox.run("report bowl.toml --knobs --progress");
    assert_eq!(report.line("large"), "large 10.0 ms 6.00x 87% 2 8 bowl n=10");
    assert_eq!(report.line("FAST"), "FAST true* 100%, false 50%?");
    assert!(
        report.line("Weighted").ends_with("138 ms with default configs, 23.0 ms tuned (6.00x).")
    );
    assert!(report.stdout.contains("all tried") && !report.stdout.contains("limit"));
    assert!(sandbox.run("report").line("large").ends_with("77% 1 8 bowl n=10"));

    edit_file(&sandbox, "time.sh", "factor=2", "factor=3");
    assert!(sandbox.run("report bowl.toml").line("large").ends_with(" stale bowl n=10"));
    sandbox.run("tune bowl.toml --set X=-5,-4,-3,-2,-1");
    assert!(!sandbox.run("report bowl.toml --progress").stdout.contains("all tried"));
}

#[test]
fn a_changed_default_is_told_until_the_winner_has_raced_it() {
    let sandbox = tuned_bowl();
    edit_file(&sandbox, "bowl.toml", "[problems.small]", "[default]\nX = 3\n[problems.small]");
    let report = sandbox.run("report bowl.toml");
    assert!(report.line("large").contains("6.00x 87% 2 8 former default"), "{}", report.stdout);
    assert!(report.line("The default config has changed").contains("large, small"));

    assert!(sandbox.run("tune bowl.toml").line("large").ends_with(" 2.00x"));
    assert!(sandbox.run("report bowl.toml").line("large").ends_with("2.00x 87% 2 8 bowl n=10"));
}

#[test]
fn a_slower_source_fails_a_comparison() {
    let sandbox = tuned_bowl();
    sandbox.run("merge tilewright.db --db old.db");
    sandbox.run("report bowl.toml --against old.db --fail-slower 5");
    edit_file(&sandbox, "time.sh", "(1 + distance)", "(2 + distance)");
    sandbox.run("tune bowl.toml");
    let mut command = sandbox.command("report bowl.toml --against old.db --fail-slower 5");
    assert!(Outcome::of(&mut command, 1).stderr.contains("small, large"));
}

#[test]
fn trials_have_a_typed_column_for_each_knob_and_the_page_escapes_values() {
    let sandbox = scripted(r#"["<b>", "=1"]"#, "echo seconds=1", "");
    edit_file(&sandbox, "t.toml", "[knobs]", "[knobs]\nthreads = -2\nON = true");
    sandbox.run("tune t.toml 8x8x8 --trials 2");
    sandbox.run("report --html page.html --csv trials.csv --parquet trials.parquet");
    let page = sandbox.read("page.html");
    assert!(page.contains("<caption>X</caption>") && page.contains("&#60;b&#62;"), "{page}");
    assert!(sandbox.read("trials.csv").contains(",true,'=1,-2,"));

    let rows = parquet_rows(&sandbox, "trials.parquet");
    let cells = |row: usize| {
        let names = ["threads", "knob_threads", "ON", "X", "pack_c"];
        names.map(|name| rows[row].iter().find(|it| it.0 == name).unwrap().1.clone())
    };
    use Field::{Bool, Long, Null, Str};
    assert_eq!(cells(0), [Long(1), Null, Null, Null, Bool(false)]);
    assert_eq!(cells(2), [Null, Long(-2), Bool(true), Str("<b>".into()), Null]);
}
