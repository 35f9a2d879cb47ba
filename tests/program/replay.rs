//! `replay`, on a small recording in both formats.

use std::io::Read;

use flate2::{Compression, read::GzEncoder};
use serde_json::{Map, Value as Json, json};

use crate::support::Sandbox;

/// 35 legal configs with their times. Three failed, and the best takes 2.
fn configs() -> impl Iterator<Item = (Json, Json)> {
    let modes = ["plain", "shared", "texture"].into_iter().zip(0..);
    let all = modes.flat_map(|mode| (1..=12u32).map(move |width| (mode, width)));
    all.skip(1).map(|((mode, penalty), width)| {
        let time = 2 + penalty + width.abs_diff(8);
        let time = if width == 12 { json!("RuntimeFailedConfig") } else { json!(time) };
        (json!({"mode": mode, "width": width}), time)
    })
}

fn kernel_tuner() -> String {
    let entry = |(mut config, time): (Json, Json)| {
        let key = config.to_string();
        config["time"] = time;
        config["timestamp"] = json!("noon");
        (key, config)
    };
    let cache: Map<_, _> = configs().map(entry).collect();
    let knobs = json!({"mode": ["plain", "shared", "texture"], "width": Vec::from_iter(1..=12)});
    json!({"tune_params": knobs, "cache": cache}).to_string()
}

fn t4(configs: impl Iterator<Item = (Json, Json)>) -> String {
    let result = |(config, time): (Json, Json)| {
        let invalidity = if time.is_number() { "correct" } else { "runtime" };
        let measurements = json!([{"name": "power", "value": 1}, {"name": "time", "value": time}]);
        json!({"configuration": config, "invalidity": invalidity, "measurements": measurements})
    };
    json!({"results": Vec::from_iter(configs.map(result))}).to_string()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzEncoder::new(text.as_bytes(), Compression::fast()).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn every_form_of_a_recording_gives_the_same_runs() {
    let sandbox = Sandbox::new();
    let runs = |contents: Vec<u8>| {
        sandbox.write("recording", contents);
        sandbox.run("replay recording --trials 4 --seed 5 --repeat 6 --json").json()
    };
    let expected = runs(kernel_tuner().into());
    for (run, seed) in expected.iter().zip(5..) {
        assert_eq!((&run["seed"], &run["trials"]), (&json!(seed), &json!(4)));
        assert_eq!(run["fraction_of_optimum"], 2.0 / run["best"].as_f64().unwrap());
    }
    assert!(expected.iter().any(|run| run["best"] != expected[5]["best"]));
    assert_eq!(runs(gzip(&kernel_tuner())), expected);
    assert_eq!(runs(gzip(&t4(configs()))), expected);
    let quoted = configs().map(|(config, time)| (config, json!(time.to_string())));
    assert_eq!(runs(t4(quoted).replace("runtime", "correct").into()), expected);
    assert_eq!(runs(format!("\u{feff}{}", t4(configs())).into()), expected);
}

#[test]
fn every_strategy_uses_a_recording_up() {
    let sandbox = Sandbox::new();
    sandbox.write("t4.json", t4(configs()));
    for strategy in ["model", "annealing", "random", "exhaustive"] {
        let outcome = sandbox.run(&format!("replay t4.json --strategy {strategy}"));
        assert_eq!(outcome.line("   0"), "0 35 2.0000 1.000");
        assert_eq!(outcome.line("mean"), "mean fraction of optimum: 1.0000");
    }
}

#[test]
fn bad_recordings_are_refused() {
    let sandbox = Sandbox::new();
    let whole = kernel_tuner();
    let failures = configs().filter(|(_, time)| time.is_string());
    for (contents, cause) in [
        (whole[..500].into(), "bad.json: the recording is truncated"),
        (gzip(&whole)[..100].to_vec(), "truncated"),
        ("".into(), "is empty"),
        ("m,n,k\n".into(), "neither a Kernel Tuner cache nor T4"),
        (r#"{"trials":[]}"#.into(), "neither a Kernel Tuner cache nor T4"),
        (t4(failures).into(), "no valid config"),
        (t4(configs().chain([(json!({"width": 1}), json!(3))])).into(), "config 36"),
    ] {
        sandbox.write("bad.json", contents);
        sandbox.refuses("replay bad.json", cause);
    }
    sandbox.refuses("replay missing.json", "missing.json");
    sandbox.refuses("replay bad.json --strategy best", "annealing");
}
