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

/// What Kernel Tuner writes first. It then appends a line and a comma for each config.
const OPEN_HEADER: &str =
    "{\n\"tune_params_keys\": [\n\"x\"\n],\n\"objective\": [\"time\"],\n\"cache\": {";

fn open_cache(entries: &[&str]) -> String {
    let line = |(fields, x)| format!("\n\"{x}\": {{\"x\": {x}, {fields}}},");
    OPEN_HEADER.to_owned() + &String::from_iter(entries.iter().zip(1..).map(line))
}

fn closed_cache(entries: &[&str]) -> String {
    open_cache(entries).trim_end_matches(',').to_owned() + "}\n}"
}

/// The number of legal configs, the optimum, and the warnings.
fn summary(recording: &str) -> (u64, f64, String) {
    let sandbox = Sandbox::new();
    sandbox.write("r.json", recording);
    let outcome = sandbox.run("replay r.json --json");
    let run = &outcome.json()[0];
    (run["trials"].as_u64().unwrap(), run["optimum"].as_f64().unwrap(), outcome.stderr)
}

#[test]
fn an_open_cache_counts_up_to_its_last_whole_entry() {
    let whole = open_cache(&[r#""time": 0.8"#, r#""time": 0.6"#, r#""time": 0.25, "m": {}"#]);
    let without = |tail: &str| whole.strip_suffix(tail).unwrap().to_owned();
    for (text, configs, optimum) in [
        (whole.clone(), 3, 0.25),
        (whole.clone() + "\r\n", 3, 0.25),
        (without(","), 3, 0.25),
        (without(",") + "}", 3, 0.25),
        (without("},"), 2, 0.6),
        (without(r#"5, "m": {}},"#), 2, 0.6),
    ] {
        let (found, best, warnings) = summary(&text);
        assert_eq!((found, best), (configs, optimum), "{text}");
        assert!(warnings.contains(&format!("not closed, so it may lack configs; its {configs} ")));
    }
}

#[test]
fn illegal_configs_cost_no_trial_and_failed_ones_do() {
    let with = |fields| summary(&closed_cache(&[r#""time": 2.0"#, r#""time": 1.0"#, fields]));
    for illegal in [
        r#""__error__": "InvalidConfig""#,
        r#""time": "InvalidConfig""#,
        r#""GFLOP/s": "InvalidConfig""#,
    ] {
        assert_eq!(with(illegal), (2, 1.0, String::new()), "{illegal}");
    }
    for failed in [
        r#""__error__": "CompilationFailedConfig""#,
        r#""time": 0.5, "__error__": "RuntimeFailedConfig""#,
        r#""time": 0.5, "energy": "ErrorConfig""#,
        r#""time": NaN"#,
        r#""time": Infinity, "GFLOP/s": -Infinity"#,
    ] {
        assert_eq!(with(failed), (3, 1.0, String::new()), "{failed}");
    }
    assert_eq!(with(r#""time": 0.5, "times": [0.5, NaN], "GB/s": Infinity"#).1, 0.5);
}

#[test]
fn knobs_may_have_any_values() {
    let values = ["[1, 2]", "[2, 1]", "null", "true", "Infinity", r#""InvalidConfig""#, "4"];
    let entry = |(x, time)| format!(r#""{time}": {{"x": {x}, "time": {time}}}"#);
    let entries = Vec::from_iter(values.into_iter().zip(1..).map(entry)).join(",");
    assert_eq!(summary(&format!("{OPEN_HEADER}{entries}}}}}")), (7, 1.0, String::new()));
}

#[test]
fn t4_results_may_take_each_form_of_their_schema() {
    let with = |fields: &str| {
        let result = |(x, fields)| {
            format!(r#"{{"configuration": {{"x": {x}}}, "invalidity": "correct", {fields}}}"#)
        };
        let first = r#""measurements": [{"name": "time", "value": 4}]"#;
        let [first, second] = [(1, first), (2, fields)].map(result);
        let (configs, optimum, _) = summary(&format!(r#"{{"results": [{first}, {second}]}}"#));
        (configs, optimum)
    };
    let timed =
        |value: &str| format!(r#""measurements": [{{}}, {{"name": "time", "value": {value}}}]"#);
    assert_eq!(with(r#""times": {"runtimes": [1, 2]}"#), (2, 1.5));
    assert_eq!(with(&timed("[1, 4]")), (2, 2.5));
    assert_eq!(with(&(timed("3") + r#", "times": {"runtimes": [1]}"#)), (2, 3.0));
    assert_eq!(with(&(timed("1") + r#", "correctness": 0"#)), (2, 4.0));
    assert_eq!(with(&timed(r#""InvalidConfig""#)), (1, 4.0));
}

#[test]
fn another_objective_is_named() {
    let cache = |fields| closed_cache(&[fields]).replace(r#"["time"]"#, r#""energy""#);
    let (_, optimum, warnings) = summary(&cache(r#""time": 2, "energy": 1"#));
    assert!(optimum == 2.0 && warnings.contains(r#"objective is "energy", but time is scored"#));
    let sandbox = Sandbox::new();
    sandbox.write("r.json", cache(r#""energy": 1"#));
    sandbox.refuses("replay r.json", r#"with a time; its objective is "energy""#);
}

#[test]
fn bad_recordings_are_refused() {
    let sandbox = Sandbox::new();
    let whole = kernel_tuner();
    let failures = configs().filter(|(_, time)| time.is_string());
    for (contents, cause) in [
        (whole[..500].into(), "bad.json: the recording is truncated"),
        (gzip(&whole)[..100].to_vec(), "truncated"),
        (whole[..whole.len() - 20].into(), "truncated"),
        (t4(configs())[..500].into(), "truncated"),
        (OPEN_HEADER[..30].into(), "truncated"),
        (OPEN_HEADER.into(), "no valid config"),
        (closed_cache(&[r#""time": 1e+20"#]).into(), "no valid config"),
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
