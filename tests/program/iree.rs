//! `export --format iree` and `iree-check`.

use std::{collections::HashMap, fs, os::unix::fs::PermissionsExt};

use serde_json::{Value as Json, json};

use crate::support::{Outcome, Sandbox};

const MATMULS: usize = 18;
const CPU: &str = "--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu";

/// With `model.mlir`, and `input.mlir` for Tilewright to read.
fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("model.py", include_str!("iree_model.py"));
    Outcome::of(&mut sandbox.tool("python3", "model.py write model.mlir"), 0);
    compile(&sandbox, "--compile-to=input -o input.mlir");
    sandbox
}

/// Compiles `model.mlir` for this CPU, and gives what IREE printed.
pub fn compile(sandbox: &Sandbox, flags: &str) -> String {
    let arguments = format!("model.mlir {CPU} --iree-llvmcpu-target-cpu=host {flags}");
    Outcome::of(&mut sandbox.tool("iree-compile", &arguments), 0).stdout
}

#[track_caller]
fn assert_all_replaced(checked: &Outcome) {
    assert_eq!(checked.line("replaced"), format!("replaced {MATMULS} of {MATMULS} matmuls"));
    assert!(
        !checked.stdout.contains("run time") && !checked.stdout.contains("another problem"),
        "{}",
        checked.stdout
    );
    assert_eq!(checked.stderr, "");
}

#[track_caller]
fn assert_right_numbers(sandbox: &Sandbox) {
    let outcome = Outcome::of(&mut sandbox.tool("python3", "model.py check model.vmfb"), 0);
    assert_eq!(outcome.stdout, format!("{MATMULS} functions agree\n"));
}

/// What each function of the compiled model dispatches.
fn dispatches(sandbox: &Sandbox) -> HashMap<String, Vec<String>> {
    let flow = compile(sandbox, "@out/iree-flags.txt --compile-to=flow");
    assert!(!flow.contains("util.initializer"), "weights are packed as the module loads");
    let name = |text: &str| text.split('(').next().unwrap().to_owned();
    let function = |text| (name(text), text.split("flow.dispatch @").skip(1).map(name).collect());
    flow.split("util.func public @").skip(1).map(function).collect()
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn a_tuned_model_runs_on_its_own_kernels_alone_and_gives_numpys_numbers() {
    let sandbox = with_model();
    sandbox.run("tune input.mlir --trials 3");
    let answers = sandbox.run("export input.mlir --format iree --out out --exact --json").json();
    assert_all_replaced(&sandbox.run("iree-check model.mlir --export out -o model.vmfb"));
    assert_right_numbers(&sandbox);

    let dispatches = dispatches(&sandbox);
    assert_eq!(dispatches.len(), MATMULS);
    for (function, called) in &dispatches {
        assert_eq!(called.len(), 1, "{function} packs or adds at run time: {called:?}");
    }
    for (function, const_b, accumulate) in [
        ("weights", true, false),
        ("weights_onto", true, true),
        ("inputs", false, false),
        ("inputs_onto", false, true),
    ] {
        let symbol = dispatches[function][0].strip_prefix("tilewright::@tilewright.").unwrap();
        let problem = &answers.iter().find(|it| it["name"] == symbol).unwrap()["problem"];
        assert_eq!(
            [&problem["const_b"], &problem["accumulate"]],
            [const_b, accumulate],
            "{function}"
        );
    }

    let flags = sandbox.read("out/iree-flags.txt");
    sandbox.write("out/iree-flags.txt", flags.strip_suffix("--iree-opt-data-tiling\n").unwrap());
    assert_all_replaced(&sandbox.run("iree-check model.mlir --export out -o model.vmfb"));
    assert_right_numbers(&sandbox);
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn iree_packs_every_layout_and_gives_each_part_its_scratch() {
    let sandbox = with_model();
    for config in [
        json!({"vectorize": "k", "tile_m": 2, "tile_n": 2}),
        json!({"tile_k": 8, "swizzle_b": "k_interleave", "outer_b": "k_outer"}),
        json!({"parts_m": 2, "parts_n": 2, "tile_m": 4, "pack_a": "whole", "pack_b": "whole"}),
    ] {
        sandbox.run(&format!("export input.mlir --format iree --out out --config {config}"));
        assert_all_replaced(&sandbox.run("iree-check model.mlir --export out -o model.vmfb"));
        assert_right_numbers(&sandbox);
    }
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn an_export_links_for_aarch64_from_a_folder_with_any_name() {
    let (sandbox, folder) = (with_model(), "my \"kernels\" $(id) @it's\\");
    Outcome::of(
        sandbox.command("export input.mlir --format iree --target neon --out").arg(folder),
        0,
    );
    let mut check = sandbox.command("iree-check model.mlir -o model.vmfb --export");
    assert!(Outcome::of(check.arg(folder), 2).stderr.contains("the export is for neon"));
    check.arg("--");
    check.args([
        "--iree-llvmcpu-target-triple=aarch64-linux-gnu",
        "--iree-llvmcpu-target-cpu=generic",
    ]);
    assert_all_replaced(&Outcome::of(&mut check, 0));
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn each_matmul_that_is_left_to_iree_gets_its_reason() {
    let sandbox = Sandbox::new();
    let function = |(name, operation, [a, b, c]): (&str, &str, [&str; 3])| {
        let [a, b, c] = [a, b, c].map(|it| format!("tensor<{it}>"));
        format!(
            "func.func @{name}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
               %r = linalg.{operation} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
               return %r : {c}
             }}\n"
        )
    };
    let functions = [
        ("plain", "matmul", ["4x8xf32", "8x16xf32", "4x16xf32"]),
        ("dynamic", "matmul", ["?x8xf32", "8x16xf32", "?x16xf32"]),
        ("half", "matmul", ["4x8xf32", "8x16xf16", "4x16xf32"]),
        ("missing", "matmul", ["5x8xf32", "8x16xf32", "5x16xf32"]),
        ("vector", "matvec", ["4x8xf32", "8xf32", "4xf32"]),
        ("unusual", "matmul {note}", ["4x8xf32", "8x3xf32", "4x3xf32"]),
        ("narrow", "matmul", ["4x8xi8", "8x16xi8", "4x16xi8"]),
    ];
    sandbox.write("model.mlir", functions.map(function).concat());
    sandbox.write("some.csv", "m,n,k,accumulate\n4,16,8,yes\n4,1,8,yes\n4,3,8,yes\n");
    sandbox.run("export some.csv --format iree --out out");
    let verdicts = sandbox.run("iree-check model.mlir --export out --json").json();
    let reasons: Json = verdicts.iter().map(|it| json!([it["replaced"], it["reason"]])).collect();
    let expected = json!([
        [1, null],
        [0, "it has a dynamic size"],
        [0, "its operands are neither both f32 nor both i8"],
        [0, "the export has no kernel for it"],
        [1, null],
        [
            0,
            "it is no named operation, no kernel has its epilogue, or it has unusual attributes or broadcasts"
        ],
        [0, "skipped a product of i8 and i8 into i8 (once)"],
    ]);
    assert_eq!(reasons, expected);

    sandbox.run("export 9x9x9 --format iree --out out");
    let idle = Outcome::of(&mut sandbox.command("iree-check model.mlir --export out"), 1);
    assert_eq!(idle.stderr, "error: no matmul was replaced\n");
    sandbox.write("model.mlir", "func.func @f() { arith.nonsense }");
    let broken = Outcome::of(&mut sandbox.command("iree-check model.mlir --export out"), 1);
    assert!(broken.stderr.contains("custom op 'arith.nonsense' is unknown"), "{}", broken.stderr);
}

#[test]
#[ignore = "needs IREE, which scripts/test installs"]
fn weights_that_are_packed_at_run_time_are_named() {
    let sandbox = Sandbox::new();
    let model = "func.func @f(%a: T, %choice: i1) -> T {
        %b = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : T
        %r = scf.if %choice -> T {
          %p = linalg.matmul ins(%a, %b : T, T) outs(%a : T) -> T
          scf.yield %p : T
        } else {
          scf.yield %a : T
        }
        return %r : T
    }";
    sandbox.write("model.mlir", model.replace('T', "tensor<2x2xf32>"));
    sandbox.run("export model.mlir --format iree --out out --config {\"tile_k\":4}");
    sandbox.refuses("iree-check model.mlir --export out -o ./model.mlir", "overwrite the model");
    sandbox.run("tune 8x8x8 --trials 1 --db night.db");
    sandbox.refuses("iree-check model.mlir --export out -o night.db", "this is a database");
    let verdict = sandbox.run("iree-check model.mlir --export out --json").json().remove(0);
    assert_eq!([&verdict["replaced"], &verdict["packs_at_run_time"]], [1, 1]);
}

#[test]
fn an_export_names_what_it_leaves_to_iree() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.csv",
        "name,m,n,k,ldc,epilogue\nplain,4,4,4,,\nwide,4,4,4,9,\nbrief,4,4,4,,relu\n\
         fused,4,4,4,,bias+relu+add+relu+add\n",
    );
    let said = sandbox.run("export w.csv --format iree --out out").stderr;
    assert!(said.contains("wide is left to IREE: a tensor has no leading dimension"), "{said}");
    assert!(
        said.contains("fused is left to IREE: the spec matches no scales, and only short"),
        "{said}"
    );
    let spec = sandbox.read("out/iree-spec.mlir");
    assert!(spec.contains("@plain_part") && spec.contains("@brief_part"));
    assert!(!spec.contains("@wide") && !spec.contains("@fused"));
    sandbox.refuses("export 1..8x4x4 --format iree --out out", "for none of the problems");
    // The spec matches types alone, so this kernel would also get weights of 8 bits.
    sandbox.write("promised.csv", "m,n,k,dtype,b_bits\n4,4,4,i8,7\n");
    sandbox.refuses("export promised.csv --format iree --out out", "have 7 bits");
    sandbox.refuses(
        "export 4x4x4 --format iree --out out --target avx2 --target avx512",
        "one --target",
    );
}

#[test]
fn weights_that_grow_much_are_still_packed_at_compile_time() {
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", "m,n,k,dtype,const_b\n64,2048,1024,i8,yes\n");
    let answers = sandbox.run("export w.csv --format iree --out out --target avx2 --json --config {\"hoist\":\"all\",\"tile_n\":16}").json();
    assert_eq!(answers[0]["encodings"]["b"]["element_type"], "i16");
    assert!(sandbox.read("out/iree-flags.txt").ends_with("size-increase-threshold=2097152\n"));
}

#[test]
fn a_missing_or_untested_iree_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("model.mlir", "");
    sandbox.refuses("iree-check model.mlir --export out", "tilewright export --format iree");
    sandbox.run("export 4x4x4 --format iree --out out");
    sandbox.refuses("iree-check other.mlir --export out", "other.mlir: No such file");
    Outcome::of(&mut sandbox.tool("cp", "-r out copy"), 0);
    sandbox.refuses("iree-check model.mlir --export copy", "moved or copied");
    let check = "iree-check model.mlir --export out --iree-compile ./old";
    sandbox.refuses(check, "pip install 'iree-base-compiler==3.14.*'");
    sandbox.write("old", "#!/bin/sh\necho IREE compiler version 3.1.0\n[ \"$1\" = --version ]\n");
    fs::set_permissions(sandbox.path("old"), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.fails(check, 1, "this is IREE 3.1.0; the export is tested with 3.14");
}
