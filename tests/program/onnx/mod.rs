//! ONNX models as workloads, and their exports. `checks.py` runs those in the real runtime.

use std::{fs, os::unix::fs::symlink};

use crate::support::{Outcome, Sandbox, root};

const EXPORT: &str = "--dim tokens=4 --format onnxruntime --out";

/// A sandbox with `model.onnx`, whose one symbol is `tokens`.
fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("model.onnx", fs::read(root().join("tests/samples/onnx/encoder.onnx")).unwrap());
    sandbox
}

#[test]
fn every_command_takes_a_model() {
    let sandbox = with_model();
    let listed = sandbox.run("workload model.onnx 2x2x2 --dim tokens=1..9").stdout;
    assert!(listed.contains("mm_1to9x16x8_bias_gelu,") && listed.contains("mm_2x2x2,"), "{listed}");
    sandbox.write("unnamed", fs::read(sandbox.path("model.onnx")).unwrap());
    for command in [
        "tune --trials 1",
        "query --exact",
        "explain",
        "space",
        "lock --out lock",
        "export --out c",
    ] {
        sandbox.run(&format!("{command} unnamed --dim tokens=3"));
    }
}

#[test]
fn mistakes_in_dim_are_named() {
    let sandbox = with_model();
    sandbox.refuses("tune model.onnx", "the symbolic dimension tokens needs a size");
    sandbox.refuses("workload model.onnx --dim token=4", "add --dim tokens=SIZE");
    sandbox.refuses("workload model.onnx --dim tokens", "expected NAME=SIZE");
    sandbox.refuses("workload model.onnx --dim tokens=9..1", "\"9..1\" is no size");
    sandbox.refuses("workload model.onnx --dim tokens=1 --dim tokens=2", "gives tokens two sizes");
    let said = sandbox.run("workload model.onnx --dim tokens=1 --dim batch=2").stderr;
    assert!(said.contains("--dim batch has no effect"), "{said}");
}

#[test]
fn an_export_overwrites_only_an_export() {
    let sandbox = with_model();
    sandbox.refuses(&format!("export model.onnx {EXPORT} ."), "belongs to the original");
    fs::create_dir(sandbox.path("linked")).unwrap();
    symlink("../model.onnx", sandbox.path("linked/model.onnx")).unwrap();
    sandbox.refuses(&format!("export model.onnx {EXPORT} linked"), "belongs to the original");
    fs::copy(sandbox.path("model.onnx"), sandbox.path("other.onnx")).unwrap();
    sandbox.refuses(&format!("export other.onnx {EXPORT} ."), "model.onnx is not from an export");
    sandbox.refuses(&format!("export model.onnx 2x2x2 {EXPORT} fast"), "takes one ONNX model");
    sandbox.run(&format!("export model.onnx {EXPORT} fast"));
    let first = sandbox.files();
    sandbox.run(&format!("export other.onnx {EXPORT} fast"));
    assert!(sandbox.files() == first);
    sandbox.refuses(&format!("export fast/model.onnx {EXPORT} again"), "already an export");
}

fn check(test: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("graphs.py", include_str!("graphs.py"));
    sandbox.write("checks.py", include_str!("checks.py"));
    let mut python = sandbox.tool("python3", "checks.py");
    Outcome::of(python.arg(env!("CARGO_BIN_EXE_tilewright")).args(test.split(' ')), 0);
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn random_graphs_give_the_same_outputs() {
    (0..3).for_each(|seed| check(&format!("random_graphs {seed}")));
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn the_new_model_takes_what_the_original_takes() {
    [
        "any_broadcast",
        "any_broadcast_of_images",
        "the_interface_stays",
        "external_data",
        "stale_shapes",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn activations_are_rounded_as_the_runtime_rounds_them() {
    check("rounding_is_the_runtimes");
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn chains_of_convolutions_stay_in_one_layout() {
    check("chains_stay_in_one_layout");
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn kernels_share_the_sessions_threads_and_hold_weights_once() {
    ["concurrent_runs", "the_sessions_threads_share_the_work", "weights_are_held_once"]
        .into_iter()
        .for_each(check);
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn weights_are_cold_only_if_other_layers_evict_them() {
    check("cold_weights");
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn a_wrong_library_is_an_error_at_load() {
    check("a_wrong_library_is_an_error_at_load");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs onnx, onnxruntime and qemu-user"]
fn each_cpu_gets_its_kernels_or_an_error() {
    check("each_cpu_gets_its_kernels_or_an_error");
}

#[test]
#[ignore = "needs onnx and onnxruntime"]
fn onnx_check_races_an_export_and_finds_a_wrong_one() {
    check("tuning_and_checking");
}
