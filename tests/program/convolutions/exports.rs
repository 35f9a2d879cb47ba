//! The programs in `tests/consumer/convolutions`, built from each format.

use std::fs;

use serde_json::Value as Json;
use tilewright_kernels::Isa;

use super::{command, run};
use crate::{
    export::{compile_and_run, cross_compile_and_run},
    fleet::add_machine,
    pack::{assert_holds, npy},
    support::{CMAKE_PROGRAM, Outcome, Sandbox, root},
};

/// With the dynamic batch and the bias that `main.c` expects.
const FOR_C: [&str; 6] = [
    "1..4x16x9x8 filters=24 kernel=3 pad=1 bias",
    "1..4x3x11x9 filters=10 kernel=3x2 stride=2x1 pad=1,0,2,1 nchw bias",
    "1..4x6x8x8 filters=9 kernel=3 dilation=2 pad=2 groups=3 bias",
    "1..4x12x7x9 filters=12 kernel=3 pad=1 groups=12 bias",
    "1..4x5x7x19 filters=5 kernel=3 pad=1 groups=5 nchw bias",
    "1..4x7x3x5 filters=9 kernel=1 bias",
];

const ALL_RIGHT: &str = "0 0 0 0 0 0 ";

fn sandbox_with(files: &[&str]) -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), root().join("tests/consumer/convolutions"));
    files.iter().for_each(|file| sandbox.write(file, fs::read(folder.join(file)).unwrap()));
    sandbox
}

/// The C program, with its cases from a template.
fn c_project() -> Sandbox {
    let sandbox = sandbox_with(&["main.c", "cases.h.j2"]);
    run(&sandbox, "export --template cases.h.j2 --out .", &FOR_C);
    sandbox
}

fn export_and_run(sandbox: &Sandbox, options: &str) -> Vec<Json> {
    let answers = run(sandbox, &format!("export --json --out out {options}"), &FOR_C).json();
    let printed = compile_and_run(sandbox, "cc", "-std=c99 -I out main.c out/kernels.o");
    assert_eq!(printed, ALL_RIGHT, "{options}");
    answers
}

#[test]
fn a_c_program_gets_the_right_numbers_also_from_a_fleet() {
    let (sandbox, isa) = (c_project(), Isa::best_on_host().unwrap());
    let answers = export_and_run(&sandbox, r#"--config {"winograd":true,"parts_batch":2}"#);
    assert_eq!(answers[0]["config"]["winograd"], true);
    let other = add_machine(&sandbox, isa, "Other", "1-1");
    export_and_run(&sandbox, &format!("{other} --target {isa} --threads 2"));
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn so_does_a_program_for_aarch64() {
    let sandbox = c_project();
    run(&sandbox, "export --out out --target neon --target neon-dotprod", &FOR_C);
    assert_eq!(cross_compile_and_run(&sandbox, "cortex-a53", "-I out out/kernels.o"), ALL_RIGHT);
}

#[test]
#[ignore = "needs CMake"]
fn so_does_a_cmake_project() {
    let sandbox = c_project();
    run(&sandbox, "tune --trials 1", &FOR_C);
    run(&sandbox, "lock --out a.lock", &FOR_C);
    let (module, workload) = (root().join("cmake/Tilewright.cmake"), FOR_C.join("\" \"conv "));
    let project = format!(
        "cmake_minimum_required(VERSION 3.18)\nproject(consumer C)\ninclude({module:?})\n\
         tilewright_add_kernels(kernels WORKLOAD \"conv {workload}\" LOCK a.lock EXACT)\n\
         add_executable(main main.c)\ntarget_link_libraries(main PRIVATE kernels)\n"
    );
    sandbox.write("CMakeLists.txt", project);
    Outcome::of(sandbox.tool("cmake", "-S . -B build").arg(CMAKE_PROGRAM), 0);
    Outcome::of(&mut sandbox.tool("cmake", "--build build"), 0);
    assert_eq!(sandbox.printed_by("build/main"), ALL_RIGHT);
}

#[test]
fn pack_gives_the_bytes_of_a_direct_kernels_pack_b() {
    let sandbox = c_project();
    for answer in export_and_run(&sandbox, r#"--config {"winograd":false}"#) {
        let (name, conv) = (answer["name"].as_str().unwrap(), &answer["problem"]["conv"]);
        let file = |suffix| fs::read(sandbox.path(&format!("{name}.{suffix}"))).unwrap();
        let [groups, filters, channels] =
            ["groups", "filters", "channels"].map(|field| conv[field].as_u64().unwrap());
        let (height, width) = (&conv["kernel"][0], &conv["kernel"][1]);
        let shape =
            format!("({groups}, {}, {}, {height}, {width})", filters / groups, channels / groups);
        sandbox.write("in.npy", npy("'<f4'", "False", &shape, &file("weights")));
        sandbox.run(&format!("pack in.npy out.npy --encoding {}", answer["encodings"]["b"]));
        assert_holds(&sandbox, "out.npy", "shape", &file("packed"));
    }
}

#[test]
fn the_header_says_what_each_operand_holds() {
    let sandbox = Sandbox::new();
    let header = |convolution, options: &str| {
        run(&sandbox, &format!("export --out out {options}"), &[convolution]);
        sandbox.read("out/kernels.h")
    };
    let grouped = "?x6x9x8 filters=4 kernel=3x1 stride=2 pad=0,1,2,3 groups=2 nchw add_t+mul";
    let text = header(grouped, "");
    for words in [
        "A convolution's A is its input",
        "3x1 filters, a stride of 2x2",
        "top 0, left 1, bottom 2, right 3",
        "2 consecutive groups",
        "the input: dense f32 [batch, channels=6, height=9, width=8]",
        "the weights: dense f32 [filters=4, channels/groups=3, height=3, width=1]",
        "the output: dense f32 [batch, filters=4, height=5, width=6]",
        "each output value: dense f32 [batch, filters=4, height=5, width=6]",
        "than the output: dense f32 [batch, height=5, width=6, filters=4]",
    ] {
        assert!(text.contains(words), "{words} is not in:\n{text}");
    }
    for flag in [false, true] {
        let text = header(FOR_C[0], &format!(r#"--config {{"winograd":{flag}}}"#));
        assert_eq!(text.contains("Winograd"), flag);
    }
}

#[test]
fn the_rust_module_checks_the_lengths_of_tensors() {
    let sandbox = sandbox_with(&["main.rs"]);
    let convolutions = [
        "2x4x4 filters=1 kernel=1 stride=2 add",
        "1..4x2x2x2 filters=2 kernel=3 pad=1 groups=2 nchw bias",
    ];
    let export = r#"export --json --format rust --out out --config {"parts_m":2}"#;
    let answers = run(&sandbox, export, &convolutions).json();
    let [first, second] = [0, 1].map(|at| answers[at]["name"].as_str().unwrap());
    sandbox
        .write("names.rs", format!("use kernels::{{{first} as strided, {second} as depthwise}};"));
    Outcome::of(&mut sandbox.tool("rustc", "main.rs --edition 2024"), 0);
    assert_eq!(sandbox.printed_by("main"), "right\n");
}

#[test]
#[ignore = "needs NumPy, mypy and Python's headers"]
fn the_python_package_takes_the_arrays_of_frameworks() {
    let sandbox = sandbox_with(&["main.py"]);
    let called_wrongly = [
        "3x9x7 filters=5 kernel=3x2 stride=2x1 pad=1x0 bias",
        "1..4x32x13x12 filters=32 kernel=3 pad=1 nchw add_t",
        "2x4x6x5 filters=6 kernel=2 groups=2 nchw scale_m+add+bias",
    ];
    let export = r#"export --format python --out fast --config {"winograd":true}"#;
    run(&sandbox, export, &[&called_wrongly[..], &FOR_C].concat());
    Outcome::of(&mut sandbox.tool("python3", "main.py"), 0);
    Outcome::of(&mut sandbox.tool("mypy", "--strict fast"), 0);
}

#[test]
fn a_blas_library_leaves_convolutions_out() {
    let (sandbox, warning) = (Sandbox::new(), "BLAS has no convolution, so the library leaves out");
    let refused = Outcome::of(&mut command(&sandbox, "export --format blas --out out", &FOR_C), 2);
    assert!(refused.stderr.contains(warning) && sandbox.files().is_empty(), "{}", refused.stderr);
    let mixed = run(&sandbox, "export --format blas --out out --json 8x8x8", &FOR_C[5..]);
    assert!(mixed.stderr.contains(warning) && mixed.json().len() == 1, "{}", mixed.stderr);
}

#[test]
fn a_residual_in_another_layout_than_the_output_gets_a_warning() {
    for (step, warns) in [("add", true), ("add_t", false)] {
        let problem = format!("8x9x9 filters=8 kernel=3 nchw {step}");
        let outcome = run(&Sandbox::new(), "export --out out", &[&problem]);
        assert_eq!(outcome.stderr.contains("but the output is NCHW"), warns, "{step}");
    }
}
