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
