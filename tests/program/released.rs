//! What the first release wrote or took still works. `merge.rs` has its database.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn its_lock_file_still_gives_its_config() {
    let sandbox = Sandbox::new();
    sandbox.write("old.lock", include_str!("../fixtures/lock-1.lock"));
    let stored = sandbox.read("old.lock");
    let stored: serde_json::Value = serde_json::from_str(stored.lines().last().unwrap()).unwrap();
    let machine = stored["machine"].as_str().unwrap();
    let answer = sandbox.run(&format!("query 32x32x32 --lock old.lock --json --target {machine}"));
    let answer = answer.json().remove(0);
    assert_eq!(answer["source"], "exact");
    for (knob, value) in stored["config"].as_object().unwrap() {
        assert_eq!(answer["config"][knob], *value);
    }
}

/// The workload of `release-1.db` and `release-1.lock`.
const WORKLOAD: &str = "m,n,k,const_b,dtype,b_dtype,epilogue\n24,24,24,0,f32,f32,none\n\
                        1..20,48,32,1,f32,bf16,bias+relu\n9,32,40,1,u8,i8,requant\n";

#[test]
fn its_winners_stay_exact_before_and_after_a_migration() {
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", WORKLOAD);
    sandbox.write("tilewright.db", include_bytes!("../fixtures/release-1.db"));
    sandbox.write("old.lock", include_str!("../fixtures/release-1.lock"));
    let query = "query w.csv --exact --json --target amd-epyc-19da3a";
    let (files, answers) = (sandbox.files(), sandbox.run(query).stdout);
    assert_eq!(sandbox.run(&format!("{query} --lock old.lock")).stdout, answers);
    assert!(sandbox.files() == files);

    sandbox.run("tune 8x8x8 --trials 1");
    assert_eq!(sandbox.run(query).stdout, answers);
    sandbox.run("lock w.csv --out new.lock");
    assert_eq!(sandbox.read("new.lock"), sandbox.read("old.lock"));
}

#[test]
fn its_space_file_still_means_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write("old.toml", include_str!("../fixtures/space-1.toml"));
    let space =
        sandbox.run("space 64x64x64 --space old.toml --target avx2 --json").json().remove(0);
    let values = ["unroll_k", "prefetch_c", "tile_m"].map(|knob| space["knobs"][knob].clone());
    assert_eq!(values, [json!([1, 2, 4]), json!([true]), json!([2, 3, 4, 5, 6, 7, 8])]);
}

#[test]
#[cfg(feature = "report")]
fn its_commands_still_have_their_options() {
    for line in include_str!("../fixtures/options-1.txt").lines() {
        let (command, options) = line.split_once(':').unwrap();
        let help = Sandbox::new().run(&format!("{command} --help")).stdout;
        for option in options.split_whitespace() {
            assert!(help.split([' ', ',', '\n']).any(|word| word == option), "{command} {option}");
        }
    }
}
