//! One export for several targets, on real and emulated CPUs.

use tilewright_kernels::{Isa, Problem};
use tilewright_results::{Machine, internal::ProductKey};

use crate::{
    export::{ALL_RIGHT, compile_and_run, consumer, cross_compile_and_run},
    lock::add_winner,
    support::{
        Outcome, Sandbox,
        records::{host_key, other_machine},
    },
};

const PRINT_TARGET: &str = r#"
    #include <stdio.h>
    #include "out/kernels.h"
    int main(void) { printf("%d %d", kernels_supported(), kernels_target()); }
"#;

/// Adds a machine to the database, and gives the option that names it.
pub fn add_machine(sandbox: &Sandbox, isa: Isa, model: &str, signature: &str) -> String {
    let features = isa.features().iter().map(ToString::to_string).collect();
    let mut machine = other_machine(model);
    (machine.signature, machine.features) = (signature.to_owned(), features);
    let option = format!("--target {}", machine.name());
    add_winner(sandbox, &ProductKey { machine, isa, ..host_key(Problem::new(19, 17, 23)) }, 1e-6);
    option
}

fn best_isa() -> Isa {
    Isa::best_on_host().unwrap()
}

#[test]
fn a_fleet_gives_the_right_numbers_and_links_alone() {
    let sandbox = consumer();
    let other = add_machine(&sandbox, best_isa(), "*/ Other", "1-1");
    for targets in [format!("{other} --target host"), format!("--target {} {other}", best_isa())] {
        sandbox.run(&format!("export model.csv --out out {targets}"));
        let printed = compile_and_run(&sandbox, "cc", "-std=c99 -I out main.c out/kernels.o");
        assert_eq!(printed, ALL_RIGHT);
    }
    let mut link = sandbox.tool("cc", "-shared -nostdlib -Wl,--no-undefined,-z,text out/kernels.o");
    assert_eq!(Outcome::of(&mut link, 0).stderr, "");
    sandbox.refuses("export 8x8x8 --out out --target avx2 --target neon", "one architecture");
}

#[test]
fn the_host_takes_its_own_model_then_its_family_then_its_instruction_set() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", PRINT_TARGET);
    let other = add_machine(&sandbox, best_isa(), "Other", "1-1");
    let sibling = add_machine(&sandbox, best_isa(), "Sibling", &Machine::host().signature);
    let any = format!("--target {}", best_isa());
    let mut cases =
        vec![(format!("{other} {any} {sibling}"), "1 2"), (format!("{other} {any}"), "1 1")];
    if cfg!(target_arch = "x86_64") {
        cases.push((format!("{any} {sibling} {other} --target host"), "1 3"));
    }
    for (targets, expected) in cases {
        sandbox.run(&format!("export 8x8x8 --out out {targets}"));
        assert_eq!(compile_and_run(&sandbox, "cc", "main.c out/kernels.o"), expected, "{targets}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_machine_can_be_named_with_a_lesser_instruction_set() {
    let (sandbox, key) = (Sandbox::new(), host_key(Problem::new(19, 17, 23)));
    let mut machine = other_machine("Wide");
    machine.features = Isa::Avx512.features().iter().map(ToString::to_string).collect();
    let wide = machine.name();
    for isa in [Isa::Avx512, Isa::Avx2] {
        add_winner(&sandbox, &ProductKey { machine: machine.clone(), isa, ..key.clone() }, 1e-6);
    }
    sandbox.run("lock 19x17x23 --out a.lock");
    sandbox.write("main.c", PRINT_TARGET);
    let targets = format!("--target {wide}:avx2 --target {wide}");
    for winners in ["", "--lock a.lock"] {
        let command = format!("export 19x17x23 --out out --exact --json {targets} {winners}");
        let answers = sandbox.run(&command).json();
        assert_eq!(Vec::from_iter(answers.iter().map(|it| &it["isa"])), ["avx2", "avx512"]);
        assert!(answers.iter().all(|it| it["machine"] == *wide && it["source"] == "exact"));
        // It has the host's family and model, so the first of its targets is taken.
        assert_eq!(compile_and_run(&sandbox, "cc", "main.c out/kernels.o"), "1 0");
    }
    for command in ["query", "explain", "space"] {
        sandbox.run(&format!("{command} 19x17x23 --target {wide}:avx2"));
        let cause = format!("{wide} cannot run neon kernels");
        sandbox.refuses(&format!("{command} 19x17x23 --target {wide}:neon"), &cause);
    }
    sandbox.refuses(&format!("tune 8x8x8 --target {wide}:avx2"), "only be measured on that");
    sandbox.run("tune 8x8x8 --trials 1 --target host:avx2");
    assert_eq!(sandbox.run("query 8x8x8 --exact --json --target avx2").json()[0]["isa"], "avx2");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_cpu_is_supported_if_any_target_is_chosen() {
    let sandbox = Sandbox::new();
    sandbox.run("export 4x4x4 --out out --target avx-vnni --target avx512");
    let chosen = |index| {
        sandbox.write(
            "main.c",
            format!("{PRINT_TARGET} int kernels_target(void) {{ return {index}; }}"),
        );
        compile_and_run(&sandbox, "cc", "main.c")
    };
    assert_eq!([1, -1].map(chosen), ["1 1", "0 -1"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs qemu-user"]
fn x86_cpus_take_only_what_they_can_run() {
    let sandbox = consumer();
    let haswell = add_machine(&sandbox, Isa::Avx2, "Haswell", "6-60");
    let rome = add_machine(&sandbox, Isa::Avx2, "Rome", "23-49");
    let skylake = add_machine(&sandbox, Isa::Avx512, "Skylake", "6-85");
    let targets =
        format!("--target avx512-vnni {skylake} {haswell} {rome} --target avx2 --target avx-vnni");
    sandbox.run(&format!("export model.csv --out out {targets}"));
    let on = |cpu| sandbox.printed_on(cpu, "main");
    compile_and_run(&sandbox, "cc", "-std=c99 -I out main.c out/kernels.o");
    assert_eq!(on("Haswell"), ALL_RIGHT);

    sandbox.write("main.c", PRINT_TARGET);
    compile_and_run(&sandbox, "cc", "main.c out/kernels.o");
    // This emulator has no AVX-512 and no VNNI, as a hypervisor may hide them.
    let cpus =
        ["Haswell", "EPYC-Rome", "Skylake-Server", "Nehalem", "Haswell,-fma", "Haswell,-f16c"];
    assert_eq!(cpus.map(on), ["1 2", "1 3", "1 4", "0 -1", "0 -1", "0 -1"]);
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn so_do_aarch64_cpus() {
    let sandbox = consumer();
    let neoverse = add_machine(&sandbox, Isa::NeonDotprod, "Neoverse-N1", "65-3340");
    let a72 = add_machine(&sandbox, Isa::Neon, "Cortex-A72", "65-3336");
    let targets = format!("{neoverse} {a72} --target neon --target neon-dotprod");
    sandbox.run(&format!("export model.csv --out out {targets}"));
    let on = |cpu| cross_compile_and_run(&sandbox, cpu, "-I out out/kernels.o");
    assert_eq!(["neoverse-n1", "cortex-a53"].map(on), [ALL_RIGHT; 2]);
    let mut link = sandbox.tool("aarch64-linux-gnu-gcc", "-shared -Wl,-z,text out/kernels.o");
    assert_eq!(Outcome::of(&mut link, 0).stderr, "");

    sandbox.write("main.c", PRINT_TARGET);
    let cpus = ["neoverse-n1", "cortex-a72", "cortex-a53", "cortex-a76"];
    assert_eq!(cpus.map(on), ["1 0", "1 1", "1 2", "1 3"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs qemu-user"]
fn other_cpus_export_the_same_object_from_a_lock() {
    let sandbox = Sandbox::new();
    add_winner(
        &sandbox,
        &ProductKey { isa: Isa::Avx2, ..host_key(Problem::new(96, 96, 96)) },
        1e-5,
    );
    sandbox.run("lock 96x96x96 --out a.lock");
    let export = |cpu: &str, options: &str| {
        let mut command = sandbox.tool("qemu-x86_64", &format!("-cpu {cpu}"));
        command.arg(env!("CARGO_BIN_EXE_tilewright"));
        let arguments = "export 96x96x96 120x96x80 900x900x900 --lock a.lock --out out";
        Outcome::of(command.args(arguments.split(' ')).args(options.split_whitespace()), 0);
        std::fs::read(sandbox.path("out/kernels.o")).unwrap()
    };
    sandbox.run("export 96x96x96 120x96x80 900x900x900 --lock a.lock --out out --target avx2");
    let native = std::fs::read(sandbox.path("out/kernels.o")).unwrap();
    assert!(export("Haswell", "") == native && export("Nehalem", "--target avx2") == native);
}
