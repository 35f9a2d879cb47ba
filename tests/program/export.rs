//! `export`, as C and C++ compilers see it.

use std::{collections::HashSet, fs};

use serde_json::Value as Json;
use strum::VariantArray;
use tilewright_kernels::Isa;

use crate::support::{Outcome, Sandbox};

const STRICT: &str = "-Wall -Wextra -Werror -pedantic";

/// Compiles `main.c` with these further arguments, and runs it.
pub fn compile_and_run(sandbox: &Sandbox, compiler: &str, arguments: &str) -> String {
    let mut command = sandbox.tool(compiler, &format!("{STRICT} {arguments} -o main"));
    assert_eq!(Outcome::of(&mut command, 0).stderr, "");
    sandbox.printed_by("main")
}

pub fn consumer() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("model.csv", include_str!("../consumer/model.csv"));
    sandbox.write("main.c", include_str!("../consumer/main.c"));
    sandbox
}

pub const ALL_RIGHT: &str = "plain: 0 wrong\nheads: 0 wrong\nlayer: 0 wrong\n";

fn manifest(sandbox: &Sandbox) -> Vec<Json> {
    serde_json::from_str(&sandbox.read("out/kernels.json")).unwrap()
}

#[test]
fn a_c_program_gets_the_right_numbers() {
    let sandbox = consumer();
    for options in ["", r#"--config {"parts_m":2,"tile_m":2}"#] {
        sandbox.run(&format!("export model.csv --out out {options}"));
        let printed = compile_and_run(&sandbox, "cc", "-std=c99 -I out main.c out/kernels.o");
        assert_eq!(printed, ALL_RIGHT);
    }
    assert!(manifest(&sandbox).iter().all(|answer| answer["config"]["parts_m"] == 2));
}

#[test]
#[ignore = "needs a C++ compiler"]
fn so_does_a_cpp_program() {
    let sandbox = consumer();
    sandbox.run("export model.csv --out out");
    let arguments = "-std=c++11 -I out -x c++ main.c -x none out/kernels.o";
    assert_eq!(compile_and_run(&sandbox, "c++", arguments), ALL_RIGHT);
}

/// Compiles `main.c` for AArch64 with these further arguments, and runs it on that emulated CPU.
pub fn cross_compile_and_run(sandbox: &Sandbox, cpu: &str, arguments: &str) -> String {
    let arguments = format!("{STRICT} -std=c99 -O2 -static main.c {arguments} -o main");
    assert_eq!(Outcome::of(&mut sandbox.tool("aarch64-linux-gnu-gcc", &arguments), 0).stderr, "");
    Outcome::of(&mut sandbox.tool("qemu-aarch64", &format!("-cpu {cpu} main")), 0).stdout
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn so_does_a_program_for_aarch64() {
    let sandbox = consumer();
    sandbox.run("export model.csv --out out --target neon");
    assert_eq!(cross_compile_and_run(&sandbox, "cortex-a53", "-I out out/kernels.o"), ALL_RIGHT);
}

#[test]
fn the_object_links_alone_and_the_same_input_gives_the_same_files() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run("export bert-base --out out");
    assert_eq!(outcome.stdout, "out/kernels.o\nout/kernels.h\nout/kernels.json\n");
    assert!(outcome.stderr.contains("the default config"));
    let first = sandbox.files();
    sandbox.run("export bert-base --out out --format c");
    assert!(sandbox.files() == first);
    let mut link = sandbox.tool("cc", "-shared -nostdlib -Wl,--no-undefined out/kernels.o");
    assert_eq!(Outcome::of(&mut link, 0).stderr, "");
}

#[test]
fn the_manifest_holds_the_answers_of_query() {
    let sandbox = consumer();
    sandbox.run("export model.csv --out out --prefix net_");
    let mut exported = manifest(&sandbox);
    let symbols = exported.iter_mut().map(|a| a.as_object_mut().unwrap().remove("symbol").unwrap());
    assert_eq!(symbols.collect::<Vec<_>>(), ["net_plain", "net_heads", "net_layer"]);
    assert_eq!(exported, sandbox.run("query model.csv --json").json());
}

#[test]
fn awkward_names_give_distinct_symbols_that_compile() {
    let sandbox = Sandbox::new();
    let names = "int|class|3x3|main|size_t|fc|fc|fc_part|fc_scratch_bytes|a.b|a-b|größe|\
                 kernels_supported|*/ int x = 1; /*|\"say \"\"hi\"\"\"";
    let rows: String =
        names.split('|').zip(1..).map(|(name, m)| format!("{name},{m},2,2\n")).collect();
    sandbox.write("names.csv", format!("name,m,n,k\n{rows}"));
    sandbox.run("export names.csv --out out");
    sandbox.run("export names.csv --out other --prefix other_");

    let manifest = manifest(&sandbox);
    let symbols: HashSet<&str> = manifest.iter().map(|a| a["name"].as_str().unwrap()).collect();
    assert_eq!(symbols.len(), names.split('|').count());
    let calls: String =
        symbols.iter().map(|s| format!(" && {s}_parts() && other_{s}_parts()")).collect();
    let includes =
        ["out", "other", "out"].map(|d| format!("#include \"{d}/kernels.h\"\n")).concat();
    sandbox.write("main.c", format!("{includes}int main(void) {{ return !(1{calls}); }}\n"));
    compile_and_run(&sandbox, "cc", "-std=c99 main.c out/kernels.o other/kernels.o");
}

const PRINT_SUPPORT: &str = r#"
    #include <stdio.h>
    #include "out/kernels.h"
    int main(void) { printf("%d", kernels_supported()); }
"#;

#[test]
fn the_header_checks_for_the_features_of_its_target() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", PRINT_SUPPORT);
    for &isa in Isa::VARIANTS {
        sandbox.run(&format!("export 8x8x8 --out out --target {isa}"));
        assert!(sandbox.read("out/kernels.h").contains(&isa.features().join(", ")));
        let supported = u8::from(isa.missing_on_host().is_empty());
        assert_eq!(compile_and_run(&sandbox, "cc", "-std=c99 main.c"), supported.to_string());
    }
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn the_header_tells_aarch64_cpus_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", PRINT_SUPPORT);
    for (target, cpu, supported) in [
        ("neon", "cortex-a53", "1"),
        ("neon-dotprod", "cortex-a53", "0"),
        ("neon-dotprod", "cortex-a76", "1"),
        ("avx2", "cortex-a76", "0"),
    ] {
        sandbox.run(&format!("export 8x8x8 --out out --target {target}"));
        assert_eq!(cross_compile_and_run(&sandbox, cpu, ""), supported, "{target} on {cpu}");
    }
}

#[test]
fn a_refused_export_leaves_the_earlier_one() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "name,m,n,k\nt,1,1,1\n");
    sandbox.run("export 8x8x8 --out out");
    sandbox.refuses("export 4x4x4", "--out");
    sandbox.refuses("export 4x4x4 --out out --prefix 1st", "a prefix has only letters");
    sandbox.refuses("export 4x4x4 --out out --prefix a;b", "a prefix has only letters");
    sandbox.refuses("export t.csv --out out --prefix in", "a function named \"int\"");
    sandbox.refuses("export 4x4x4 --out t.csv", "t.csv: not a directory");
    fs::remove_file(sandbox.path("out/kernels.json")).unwrap();
    fs::create_dir(sandbox.path("out/kernels.json")).unwrap();
    sandbox.refuses("export 4x4x4 --out out", "out/kernels.json: is a directory");
}
