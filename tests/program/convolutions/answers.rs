//! Queries and lock files, on made-up winners.

use serde_json::json;
use tilewright_kernels::{PartialConfig, Problem, Target, complete_config};
use tilewright_results::internal::Writer;

use super::{query, run};
use crate::support::{
    Sandbox,
    records::{edit, host_key, set_winner, winner},
};

const TUNED: &str = "64x28x28 filters=64 kernel=3 pad=1";

/// The winner of [`TUNED`] uses Winograd's algorithm, and is not the default config.
fn tuned() -> Sandbox {
    let sandbox = Sandbox::new();
    let key = host_key(format!("conv {TUNED}").parse::<Problem>().unwrap());
    let knobs: PartialConfig = r#"{"winograd":true,"prefetch_b":8}"#.parse().unwrap();
    let config = complete_config(&key.problem, &Target::typical(key.isa), &knobs).unwrap();
    let database = Writer::open(sandbox.path("tilewright.db")).unwrap();
    let run = database.begin_run("random", 0).unwrap();
    set_winner(&database, run, &key, &winner(&key, config, 1e-3));
    sandbox
}

#[test]
fn only_a_like_convolution_borrows_a_winner() {
    let sandbox = tuned();
    let near = query(&sandbox, "", "2x64x30x30 filters=64 kernel=3 bias");
    assert_eq!([&near["source"], &near["config"]["winograd"]], [&json!("nearest"), &json!(true)]);
    assert_eq!(near["origin"]["problem"]["conv"]["height"], 28);
    for unlike in ["winograd=0", "dilation=2", "stride=2", "kernel=5", "groups=2", "nchw"] {
        let answer = query(&sandbox, "", &format!("{TUNED} {unlike}"));
        assert_eq!(answer["source"], "default", "{unlike}");
        assert!(answer["config"]["winograd"] == false || unlike == "nchw", "{unlike}");
    }
    let product = sandbox.command("query --json").arg("784x64x576 f32 trans_b const_b").output();
    assert!(String::from_utf8(product.unwrap().stdout).unwrap().contains(r#""source":"default""#));
}

#[test]
fn a_winner_survives_a_merge_and_a_lock_file() {
    let sandbox = tuned();
    let answer = query(&sandbox, "--exact", TUNED);
    assert_eq!(answer["seconds"], 1e-3);
    sandbox.run("merge tilewright.db --db new.db");
    run(&sandbox, "lock --db new.db --out a.lock", &[TUNED]);
    for store in ["--db new.db", "--lock a.lock"] {
        assert_eq!(query(&sandbox, store, TUNED), answer, "{store}");
    }
    let listed = sandbox.run("list problems --db new.db --json").json().remove(0);
    assert_eq!(listed["problem"], answer["problem"]);
}

#[test]
fn a_winner_with_other_code_is_stale() {
    let sandbox = tuned();
    let sql = "UPDATE claims SET code_hash = 1; UPDATE winners SET code_hash = 1";
    edit(&sandbox, "tilewright.db", sql);
    let answer = query(&sandbox, "", TUNED);
    assert_eq!([&answer["stale"], &answer["seconds"]], [&json!(true), &json!(null)]);
}
