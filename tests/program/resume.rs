//! Runs that go on from a database: as it was left, after a merge, and after an upgrade.

use serde_json::{Value as Json, json};
use tilewright_kernels::Problem;
use tilewright_results::{Database, internal::Writer};

use crate::support::{
    Sandbox,
    records::{assert_distinct, config, edit, host_key, set_winner, slow_config, trials, winner},
};

/// It proposes the same configs in every run, unless it remembers them.
const TUNE: &str = "tune 24x40x24 --strategy exhaustive --trials";

/// A first run of eight trials, whose records are then changed.
fn tuned_and_edited(sql: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TUNE} 8"));
    edit(&sandbox, "tilewright.db", sql);
    sandbox
}

fn in_all_tables(change: &str) -> String {
    ["trials", "claims", "winners"].map(|table| format!("UPDATE {table} SET {change};")).concat()
}

fn listing(sandbox: &Sandbox) -> Json {
    let row = sandbox.run("list problems --json").json().remove(0);
    json!([row["trials"], row["stale_trials"], row["stale"]])
}

#[test]
fn no_strategy_tries_code_twice() {
    for strategy in ["model", "annealing", "random", "exhaustive"] {
        let sandbox = Sandbox::new();
        for _ in 0..2 {
            sandbox.run(&format!("tune 24x24x24 --trials 10 --strategy {strategy}"));
        }
        assert_distinct(&trials(&sandbox), 20);
    }
}

#[test]
fn the_buckets_of_a_range_try_no_code_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", "m,n,k,const_b\n1..8,32,16,1\n");
    for _ in 0..2 {
        sandbox.run("tune w.csv --trials 20");
    }
    assert_distinct(&trials(&sandbox), 40);
}

#[test]
fn code_that_is_still_the_same_is_not_tried_again() {
    for change in ["reference_hash = 1", "generator = 0"] {
        let sandbox = tuned_and_edited(&in_all_tables(change));
        sandbox.run(&format!("{TUNE} 8"));
        assert_distinct(&trials(&sandbox), 16);
        assert_eq!(listing(&sandbox), json!([16, 0, false]), "{change}");
    }
}

#[test]
fn a_starting_config_that_failed_is_not_tried_again() {
    let sandbox = tuned_and_edited(
        "UPDATE trials SET status = 'timed_out', seconds = NULL; DELETE FROM claims;
         DELETE FROM winners",
    );
    sandbox.run(&format!("{TUNE} 2"));
    assert_distinct(&trials(&sandbox), 10);
}

#[test]
fn changed_code_is_marked_and_its_winner_timed_first() {
    let sandbox = tuned_and_edited(&in_all_tables("code_hash = ~code_hash, generator = 0"));
    let former = sandbox.run("query 24x40x24 --json").json().remove(0);
    assert_eq!((&former["stale"], listing(&sandbox)), (&json!(true), json!([8, 0, true])));

    assert!(sandbox.run(&format!("{TUNE} 4")).stderr.contains("the winner is stale"));
    assert_eq!(json!(config(&trials(&sandbox)[8])), former["config"]);
    assert_eq!(listing(&sandbox), json!([12, 8, false]));
    sandbox.run("query 24x40x24 --exact");
}

#[test]
fn configs_that_this_version_cannot_use_are_kept_and_marked() {
    for config in [r#"{"gone":1}"#, r#"{"pack_a":"gone"}"#, r#"{"tile_m":999,"tile_n":999}"#] {
        let change = format!("config = '{config}', code_hash = ~code_hash");
        let sandbox = tuned_and_edited(&in_all_tables(&change));
        assert_eq!(sandbox.run("query 24x40x24 --json").json()[0]["stale"], true);
        sandbox.run("merge tilewright.db --db copy.db");
        sandbox.run(&format!("{TUNE} 2"));
        assert_eq!(listing(&sandbox), json!([10, 8, false]), "{config}");
        sandbox.run("query 24x40x24 --exact");

        sandbox.run("merge tilewright.db --db copy.db");
        assert_eq!(sandbox.run("list problems --json --db copy.db").json()[0]["stale_trials"], 8);
    }
}

#[test]
fn a_search_among_slow_configs_keeps_the_winner() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 48x48x48 --trials 1");
    let config = || sandbox.run("query 48x48x48 --exact --json").json()[0]["config"].clone();
    let before = config();
    let slow = format!("--set tile_m=1 --set tile_n={} --set vectorize=n", slow_config().tile_n);
    sandbox.run(&format!("tune 48x48x48 --trials 3 {slow} --set accumulators=1"));
    assert_eq!(config(), before);
}

#[test]
fn winners_that_met_in_a_merge_are_raced_once_and_for_all() {
    let (sandbox, key) = (Sandbox::new(), host_key(Problem::new(48, 48, 48)));
    let mut boastful = winner(&key, slow_config(), 1e-9);
    boastful.timing.ratio = 0.01;
    let other = Writer::open(sandbox.path("other.db")).unwrap();
    set_winner(&other, other.begin_run("random", 0).unwrap(), &key, &boastful);
    drop(other);
    sandbox.run("tune 48x48x48 --trials 1");
    let is_winner = || {
        let database = Database::open(sandbox.path("tilewright.db")).unwrap();
        database.winner(&key.stored()).unwrap().unwrap().code_hash == boastful.code_hash
    };
    sandbox.run("merge other.db");
    assert!(is_winner());
    sandbox.run("tune 48x48x48 --trials 1");
    assert!(!is_winner());
    sandbox.run("merge other.db");
    assert!(!is_winner());
}

#[test]
fn a_run_with_no_time_still_has_the_earlier_winner() {
    let sandbox = tuned_and_edited("");
    assert!(sandbox.run("tune 24x40x24 --budget 1ns").line("mm_24x40x24").contains('%'));
}
