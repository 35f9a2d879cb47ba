//! `tilewright tune`, and what the other commands make of its results.

use std::collections::HashSet;

use serde_json::{Value, json};
use tilewright_results::internal::{Status, Trial};

use crate::support::{
    Outcome, Sandbox,
    records::{config, trials},
};

#[test]
fn every_strategy_starts_from_the_default_and_leaves_an_exact_answer() {
    for strategy in ["model", "annealing", "random", "exhaustive"] {
        let sandbox = Sandbox::new();
        let default = sandbox.run("query 19x17x17 --json").json().remove(0);
        let table = sandbox.run(&format!("tune 19x17x17 --trials 14 --strategy {strategy}"));
        assert!(table.line("mm_19x17x17").starts_with("mm_19x17x17 14 0 "), "{}", table.stdout);

        let trials = trials(&sandbox);
        assert_eq!(json!(config(&trials[0])), default["config"]);
        assert!(trials.iter().all(|trial| trial.status == Status::Ok) && trials.len() == 14);
        let answer = sandbox.run("query 19x17x17 --json --exact").json().remove(0);
        assert!(answer["seconds"].as_f64().unwrap() > 0.0);
        assert!(trials.iter().any(|trial| json!(config(trial)) == answer["config"]));
    }
}

#[test]
fn random_configs_of_the_wide_space_all_pass() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.csv",
        "m,n,k,trans_b,const_b,dtype,b_dtype,epilogue\n49,100,75,0,0,f32,f32,none\n33,70,41,1,1,f32,bf16,bias+gelu\n\
         1..20,50,40,1,1,u8,,requant\n37,1..30,1..30,0,0,f64,f64,add_t\n",
    );
    sandbox.run("tune w.csv --trials 40 --strategy random --space wide");
    let failures: Vec<Trial> =
        trials(&sandbox).into_iter().filter(|trial| trial.status != Status::Ok).collect();
    assert_eq!(failures, []);
}

#[test]
fn the_buckets_of_a_range_get_variants_over_one_packed_b() {
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", "m,n,k,const_b\n1..40,96,32,1\n");
    let table = sandbox.run("tune w.csv --trials 50");
    for bucket in ["m=1 ", "m=2..4 ", "m=5..16 ", "m=17..40 "] {
        assert!(table.line(&format!("  {bucket}")).contains('x'), "{}", table.stdout);
    }
    let ends = trials(&sandbox)
        .into_iter()
        .flat_map(|trial| config(&trial).variants)
        .map(|variant| variant.up_to);
    assert_eq!(ends.collect::<HashSet<_>>(), HashSet::from([1, 4, 16]));
    sandbox.run("export w.csv --exact --out kernels");
}

#[test]
fn a_former_winners_layout_is_not_searched_against_a_setting() {
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", "m,n,k,b_dtype,const_b\n1..16,32,16,bf16,1\n");
    sandbox.run("tune w.csv --set hoist=all --trials 5");
    sandbox.run("tune w.csv --set hoist=layout --trials 20");
    let hoists = Vec::from_iter(trials(&sandbox).iter().map(|it| config(it).hoist.to_string()));
    assert_eq!(hoists, [vec!["widen"; 5], vec!["layout"; 20]].concat());
}

#[test]
fn set_knobs_bind_the_winner_but_not_the_reference() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 48x48x48 --trials 1 --set tile_m=1 --set tile_n=8");
    let slow = sandbox.run("query 48x48x48 --json").json().remove(0)["config"].clone();
    assert_eq!((slow["tile_m"].as_u64(), trials(&sandbox).len()), (Some(1), 1));
    // The reference is the default config, which was no trial.
    assert_ne!(trials(&sandbox)[0].timing.unwrap().reference_hash, trials(&sandbox)[0].code_hash);
}

#[test]
fn threads_start_from_a_part_each() {
    let sandbox = Sandbox::new();
    let threads = std::thread::available_parallelism().unwrap().get().min(2);
    sandbox.run(&format!("tune 96x192x96 --trials 6 --threads {threads}"));
    let trials = trials(&sandbox);
    assert!(trials.iter().all(|trial| trial.status == Status::Ok), "{trials:?}");
    assert_eq!(config(&trials[0]).parts_n as usize, threads);
}

#[test]
fn cache_modes_have_their_own_results() {
    let sandbox = Sandbox::new();
    sandbox.run("tune 16x16x16 --trials 2 --cache cold");
    sandbox.run("query 16x16x16 --exact --cache cold");
    Outcome::of(&mut sandbox.command("query 16x16x16 --exact"), 1);
}

#[test]
fn cold_weights_stay_narrow_and_are_prefetched_by_default() {
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", "m,n,k,const_b,b_dtype\n1..256,128,128,1,bf16\n");
    let knobs = |config: &Value| json!([config["hoist"], config["prefetch_next"]]);
    let json = |command: &str| sandbox.run(&format!("{command} w.csv --json")).json().remove(0);
    for (cache, expected) in [("hot", json!(["widen", 0])), ("cold", json!(["layout", 1]))] {
        assert_eq!(knobs(&json(&format!("query --cache {cache}"))["config"]), expected);
        assert_eq!(knobs(&json(&format!("space --cache {cache}"))["start"]), expected);
    }
    sandbox.run("tune w.csv --trials 1");
    let nearest = json("query --cache cold");
    assert_eq!(
        json!([nearest["source"], nearest["config"]["hoist"]]),
        json!(["nearest", "layout"])
    );
    sandbox.run("tune w.csv --cache cold --trials 1");
    assert_eq!(knobs(&json("query --cache cold --exact")["config"]), json!(["layout", 1]));
}

#[test]
fn a_space_that_is_used_up_ends_the_run() {
    let sandbox = Sandbox::new();
    let knobs = sandbox.run("space 8x16x8 --json").json().remove(0)["knobs"].clone();
    let pinned = knobs.as_object().unwrap().keys().filter(|&knob| knob != "unroll_k");
    let lines: String = pinned.map(|knob| format!("{knob} = {{ only = [] }}\n")).collect();
    sandbox.write("tiny.toml", format!("version = 1\n[knobs]\nunroll_k = [1, 2]\n{lines}"));
    sandbox.run("tune 8x16x8 --space tiny.toml --trials 1000");
    assert_eq!(trials(&sandbox).len(), 2);
}

#[test]
fn shards_tune_each_problem_once_between_them() {
    let (sandbox, workload) = (Sandbox::new(), "8x8x8 9x9x9 10x10x10 8x8x8");
    for shard in 0..4 {
        let command = format!("tune {workload} --trials 1 --shard {shard}/4");
        let listed = sandbox.run(&format!("{command} --list")).stdout;
        assert_eq!(listed.lines().count(), usize::from(shard < 3));
        assert!(sandbox.run(&command).stdout.contains(listed.trim()));
    }
    assert_eq!(trials(&sandbox).len(), 3);
    sandbox.run(&format!("query {workload} --exact"));
}

#[test]
fn the_first_limit_ends_the_run() {
    let sandbox = Sandbox::new();
    let soon = jiff::Timestamp::now() + std::time::Duration::from_secs(5);
    let endless = "tune 31x31x31 --trials 100000000";
    sandbox.run(&format!("{endless} --budget 100h --until {soon}"));
    sandbox.run("tune 8x8x8 --trials 2 --until 9000-01-01T07:00");
    sandbox.run(&format!("{endless} --budget 3s --until 9000-01-01T07:00"));
}

#[test]
fn a_budget_that_is_too_small_names_the_problems_that_it_missed() {
    let outcome = Outcome::of(&mut Sandbox::new().command("tune 8x8x8 9x9x9 --budget 1ns"), 1);
    assert!(outcome.stderr.contains("the budget left no trial for mm_8x8x8, mm_9x9x9"));
    let sandbox = Sandbox::new();
    sandbox.run("tune 8x8x8 --trials 2");
    assert!(sandbox.run("tune 8x8x8 --budget 1ns").stderr.contains("no new trial for mm_8x8x8"));
}

#[test]
fn small_problems_get_their_results_first_and_keep_their_rows() {
    let outcome = Sandbox::new().run("tune 64x64x64 8x8x8 --trials 1");
    let small_is_first =
        |text: &str| text.find("mm_8x8x8").unwrap() < text.find("mm_64x64x64").unwrap();
    assert!(small_is_first(&outcome.stderr) && !small_is_first(&outcome.stdout));
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "notes.txt",
        "This is no database, though it is long enough for the header of one. ".repeat(3),
    );
    let foreign = if cfg!(target_arch = "x86_64") { "neon" } else { "avx2" };
    for (arguments, cause) in [
        ("8x8x8 --set tilem=1", "did you mean tile_m?"),
        ("8x8x8 --set pack_a=some", "none, panel, block, whole"),
        ("64x64x64 --set tile_m=64 --set tile_n=64", "vector registers"),
        ("8x0x8", "not a size"),
        ("1000000x1000000x1000", "too large for memory"),
        ("8x8x8 --budget soon", "--budget"),
        ("8x8x8 --until 25:00", "such as 07:00"),
        ("8x8x8 --until 2020-01-01T07:00", "has passed"),
        ("8x8x8 --shard 4/4", "count from 0"),
        ("8x8x8 --shard 0/0", "such as 0/4"),
        ("8x8x8 --trials 0", "--trials"),
        ("8x8x8 --threads 4096", "cores"),
        ("8x8x8 --db notes.txt", "notes.txt"),
        (&format!("8x8x8 --target {foreign}"), foreign),
    ] {
        sandbox.refuses(&format!("tune {arguments}"), cause);
    }
}
