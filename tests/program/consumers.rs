//! The projects in `tests/consumer`, built as their authors would.

use std::{fs, os::unix::fs::symlink, process::Command};

use tilewright_kernels::Isa;

use crate::{
    export::ALL_RIGHT,
    fleet::add_machine,
    support::{CMAKE_PROGRAM, Outcome, Sandbox, root},
};

/// A sandbox with these files of the repository, each in its place.
pub fn copy_of(folder: &str, files: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in files.iter().map(|file| format!("{folder}/{file}")) {
        fs::create_dir_all(sandbox.path(&file).parent().unwrap()).unwrap();
        fs::copy(root().join(&file), sandbox.path(&file)).unwrap();
    }
    sandbox
}

pub fn tune_and_lock(sandbox: &Sandbox, folder: &str) {
    sandbox.run(&format!("tune {folder}/model.csv --trials 3"));
    sandbox.run(&format!("lock {folder}/model.csv --out {folder}/tilewright.lock"));
    fs::remove_file(sandbox.path("tilewright.db")).unwrap();
}

#[test]
#[ignore = "needs CMake"]
fn the_cmake_project_follows_its_lock_file() {
    let folder = "tests/consumer";
    let sandbox = copy_of(folder, &["CMakeLists.txt", "main.c", "model.csv", "tilewright.lock"]);
    symlink(root().join("cmake"), sandbox.path("cmake")).unwrap();
    Outcome::of(sandbox.tool("cmake", &format!("-S {folder} -B build")).arg(CMAKE_PROGRAM), 0);
    let build = || {
        let outcome = Outcome::of(&mut sandbox.tool("cmake", "--build build"), 0);
        assert_eq!(sandbox.printed_by("build/main"), ALL_RIGHT);
        (outcome.stdout.contains("Exporting"), outcome.stderr.contains("the default config"))
    };
    assert_eq!(build(), (true, true));
    assert_eq!(build(), (false, false));
    tune_and_lock(&sandbox, folder);
    assert_eq!(build(), (true, false));
}

#[test]
#[ignore = "builds a crate from nothing, and may download rayon"]
fn the_rust_project_follows_its_lock_file() {
    let folder = "tests/consumer/rust";
    let files = ["Cargo.toml", "build.rs", "model.csv", "src/main.rs", "tilewright.lock"];
    let sandbox = copy_of(folder, &files);
    let manifest = format!("{folder}/Cargo.toml");
    let results = format!("{:?}", root().join("results"));
    sandbox.write(&manifest, sandbox.read(&manifest).replace("\"../../../results\"", &results));
    // The versions that the workspace is tested with.
    fs::copy(root().join("Cargo.lock"), sandbox.path(&format!("{folder}/Cargo.lock"))).unwrap();
    let run = |status| {
        let mut cargo = sandbox.tool(env!("CARGO"), &format!("run --manifest-path {manifest}"));
        cargo.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/consumer"));
        Outcome::of(&mut cargo, status)
    };
    assert!(run(0).stderr.contains("hidden, output get the default config"));
    assert!(!run(0).stderr.contains("Compiling"));

    tune_and_lock(&sandbox, folder);
    let Outcome { stdout, stderr } = run(0);
    assert!(!stderr.contains("warning"), "{stderr}");
    assert!(stdout.contains(&tilewright_results::Machine::host().name()), "{stdout}");
    assert_eq!(stdout.matches(": right").count(), 5);

    sandbox.write(&format!("{folder}/tilewright.lock"), "\n<<<<<<< HEAD\n");
    assert!(run(101).stderr.contains("tilewright.lock, line 2: a merge conflict"));
}

#[test]
fn the_results_crate_stays_light() {
    let tree = |options: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(
            "tree --locked --package tilewright-results --edges no-dev --prefix none".split(' '),
        );
        Outcome::of(cargo.args(options.split_whitespace()).current_dir(root()), 0).stdout
    };
    let whole = tree("--all-features");
    assert!(whole.contains("rusqlite") && !tree("--no-default-features").contains("sqlite"));
    for heavy in ["polars", "argmin", "clap"] {
        assert!(whole.lines().all(|line| !line.starts_with(heavy)), "{heavy}");
    }
}

/// Exports the module of `checks.csv`, and compiles `checks.rs` with it.
fn compile_checks(sandbox: &Sandbox, options: &str, rustc: &str) {
    sandbox.write("checks.csv", include_str!("../consumer/checks.csv"));
    sandbox.write("checks.rs", include_str!("../consumer/checks.rs"));
    sandbox.run(&format!("export checks.csv --format rust --out out {options}"));
    assert_eq!(
        Outcome::of(&mut sandbox.tool("rustc", &format!("checks.rs {rustc}")), 0).stderr,
        ""
    );
}

#[test]
fn the_rust_module_checks_its_arguments_and_serves_every_machine() {
    let (sandbox, isa) = (Sandbox::new(), Isa::best_on_host().unwrap());
    add_machine(&sandbox, isa, "Another \"*/\n", "1-1");
    add_machine(&sandbox, isa, "Sibling", &tilewright_results::Machine::host().signature);
    for (options, rustc) in
        [("", "--edition 2021"), (r#"--config {"parts_m":2}"#, "--edition 2024 -O")]
    {
        compile_checks(&sandbox, options, rustc);
        let printed = sandbox.printed_by("checks");
        assert!(printed.starts_with("sibling-"), "{printed}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs qemu-user"]
fn the_rust_module_gives_an_error_on_a_cpu_that_fits_no_target() {
    let sandbox = Sandbox::new();
    compile_checks(&sandbox, "", "--edition 2024");
    let on = |cpu| sandbox.printed_on(cpu, "checks");
    assert_eq!(on("Haswell"), "avx2\n");
    assert!(on("Nehalem").starts_with("this CPU fits none of the kernels' targets: avx2"));
}

#[test]
fn awkward_names_give_rust_modules_or_an_error() {
    let sandbox = Sandbox::new();
    let names =
        "fn|type|gen|3x3|f32|usize|core|std|target|runtime|Vec|Result|a.b|a-b|*/ }|\"\"\"\"";
    let rows: String =
        names.split('|').zip(1..).map(|(name, m)| format!("{name},{m},2,2\n")).collect();
    sandbox.write("names.csv", format!("name,m,n,k\n{rows}"));
    sandbox.run("export names.csv --format rust --out out --target host");
    Outcome::of(
        &mut sandbox.tool("rustc", "out/kernels.rs --edition 2024 --crate-type lib -Dwarnings"),
        0,
    );
    for name in ["self", "crate", "Error"] {
        sandbox.write("names.csv", format!("name,m,n,k\n{name},1,1,1\n"));
        sandbox.refuses("export names.csv --format rust --out out", "cannot have a kernel named");
    }
}
