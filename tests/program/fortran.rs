//! `export --format fortran`, and the CMake function in projects with Fortran.

use std::os::unix::fs::symlink;

use tilewright_kernels::Isa;

use crate::{
    consumers::{copy_of, tune_and_lock},
    export::{ALL_RIGHT, compile_and_run, consumer},
    fleet::add_machine,
    support::{CMAKE_PROGRAM, Outcome, Sandbox, root},
};

const FOLDER: &str = "tests/consumer/fortran";
const STRICT: &str = "-std=f2008 -Wall -Wextra -Werror -pedantic";
const ALL_RIGHT_IN_FORTRAN: &str =
    "update: 0 wrong\nlayer: 0 wrong\nbytes: 0 wrong\nconvolution: 0 wrong\n";

fn project() -> Sandbox {
    let files = ["CMakeLists.txt", "main.f90", "model.csv", "vision.csv", "tilewright.lock"];
    let sandbox = copy_of(FOLDER, &files);
    symlink(root().join("cmake"), sandbox.path("cmake")).unwrap();
    sandbox
}

fn configure(sandbox: &Sandbox, source: &str, generator: &str, status: i32) -> Outcome {
    let mut cmake = sandbox.tool("cmake", &format!("-S {source} -B build"));
    Outcome::of(cmake.args(["-G", generator, CMAKE_PROGRAM]).env("FFLAGS", STRICT), status)
}

/// Says whether that exported kernels.
fn build(sandbox: &Sandbox) -> bool {
    Outcome::of(&mut sandbox.tool("cmake", "--build build -j 2"), 0).stdout.contains("Exporting")
}

#[test]
#[ignore = "needs CMake, Ninja and gfortran"]
fn a_project_with_only_fortran_follows_its_lock_file() {
    for generator in ["Unix Makefiles", "Ninja"] {
        let sandbox = project();
        configure(&sandbox, FOLDER, generator, 0);
        let check = || (build(&sandbox), sandbox.printed_by("build/main"));
        assert_eq!(check(), (true, ALL_RIGHT_IN_FORTRAN.into()));
        assert!(!build(&sandbox));
        tune_and_lock(&sandbox, FOLDER);
        assert_eq!(check(), (true, ALL_RIGHT_IN_FORTRAN.into()));
    }
}

#[test]
#[ignore = "needs CMake, Ninja and gfortran"]
fn a_project_with_c_and_fortran_gets_the_modules_that_it_names() {
    let lists = |languages: &str| {
        format!(
            "cmake_minimum_required(VERSION 3.18)
            project(mixed {languages})
            set(CMAKE_Fortran_MODULE_DIRECTORY modules)
            include(cmake/Tilewright.cmake)
            set(lock LOCK {FOLDER}/tilewright.lock)
            tilewright_add_kernels(one WORKLOAD {FOLDER}/model.csv ${{lock}} FORTRAN_MODULE kernels)
            tilewright_add_kernels(two WORKLOAD {FOLDER}/vision.csv ${{lock}} PREFIX vision_
              FORTRAN_MODULE vision TARGETS host host:{isa} {isa})
            tilewright_add_kernels(three WORKLOAD model.csv ${{lock}} FORTRAN_MODULE unused)
            add_executable(in_fortran {FOLDER}/main.f90)
            target_link_libraries(in_fortran one two)
            add_executable(in_c main.c)
            target_link_libraries(in_c three)",
            isa = Isa::best_on_host().unwrap()
        )
    };
    for generator in ["Unix Makefiles", "Ninja"] {
        let (sandbox, in_c) = (project(), consumer());
        ["main.c", "model.csv"].iter().for_each(|file| sandbox.write(file, in_c.read(file)));
        sandbox.write("CMakeLists.txt", lists("C"));
        assert!(configure(&sandbox, ".", generator, 1).stderr.contains("needs Fortran"));
        sandbox.write("CMakeLists.txt", lists("C Fortran"));
        configure(&sandbox, ".", generator, 0);
        build(&sandbox);
        assert_eq!(sandbox.printed_by("build/in_fortran"), ALL_RIGHT_IN_FORTRAN);
        assert_eq!(sandbox.printed_by("build/in_c"), ALL_RIGHT);
    }
}

/// Compiles `out/kernels.f90` with a program of these statements, and runs that.
fn run_statements(sandbox: &Sandbox, module: &str, statements: &str) -> String {
    sandbox.write("main.f90", format!("use {module}\nimplicit none\n{statements}\nend\n"));
    compile_and_run(sandbox, "gfortran", "-std=f2008 out/kernels.f90 main.f90 out/kernels.o")
}

#[test]
#[ignore = "needs gfortran"]
fn every_kind_of_signature_compiles_in_a_fleet() {
    let (sandbox, module) = (Sandbox::new(), "m".repeat(53));
    let other = add_machine(&sandbox, Isa::best_on_host().unwrap(), "Other &\nend", "1-1");
    sandbox.write("checks.csv", include_str!("../consumer/checks.csv"));
    sandbox.write("steps.csv", format!("m,n,k,epilogue\n?,?,?,bias{}", "+scale_n".repeat(15)));
    let options = format!("--module {module} --prefix p_ {other} --target host");
    sandbox.run(&format!("export checks.csv steps.csv --format fortran --out out {options}"));
    let statements = format!("print '(i0, l2)', {module}_target(), &\n{module}_supported()");
    assert_eq!(run_statements(&sandbox, &module, &statements), "1 T\n");
}

#[test]
#[ignore = "needs gfortran"]
fn awkward_names_reach_their_own_kernels() {
    let (sandbox, long) = (Sandbox::new(), "long_".repeat(60));
    let names = format!(
        "fc|FC|Fc_Parts|_x|_9|a|Scratch|c_float|iso_c_binding|kernels_free|end|matmul|memory|\
         release|{long}1|{long}2|{}|{}|it's & !",
        "n".repeat(49),
        "n".repeat(50),
    );
    let rows = names.split('|').zip(1..).map(|(name, k)| format!("{name},1,1,{k}\n"));
    sandbox.write("names.csv", format!("name,m,n,k\n{}", String::from_iter(rows)));
    sandbox.run("export names.csv --format fortran --out out");
    let module = sandbox.read("out/kernels.f90");
    assert!(module.lines().all(|line| line.len() <= 132));

    let module = module.replace("&\n        &", "");
    let headings = module.lines().filter_map(|line| line.trim().strip_prefix("subroutine "));
    let kernels =
        Vec::from_iter(headings.filter_map(|it| Some(it.split_once("(a, b, c, scratch)")?.0)));
    assert!(["end", "matmul", &"n".repeat(49)].iter().all(|name| kernels.contains(name)));
    let calls = kernels.iter().map(|name| {
        format!("call {name}(ones, ones, total, kernels_allocate( &\n{name}_scratch_bytes()))\nprint '(i0)', int(total)\n")
    });
    let statements = format!("real :: ones(99) = 1, total(1)\n{}", String::from_iter(calls));
    let expected = String::from_iter((1..=names.split('|').count()).map(|k| format!("{k}\n")));
    assert_eq!(run_statements(&sandbox, "kernels", &statements), expected);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs gfortran and qemu-user"]
fn a_cpu_that_lacks_the_only_target_is_not_supported() {
    let sandbox = Sandbox::new();
    sandbox.run("export 8x8x8 --format fortran --out out --target avx2 --prefix p_");
    run_statements(&sandbox, "p_kernels", "print '(l1)', p_kernels_supported()");
    let on = |cpu| sandbox.printed_on(cpu, "main");
    assert_eq!(["Haswell", "Nehalem"].map(on), ["T\n", "F\n"]);
}

#[test]
fn the_comments_give_each_array_in_fortran_order() {
    let sandbox = project();
    sandbox.write("checks.csv", include_str!("../consumer/checks.csv"));
    let shapes = |workload: &str, expected: &[&str]| {
        sandbox.run(&format!("export {workload} --format fortran --out out"));
        let module = sandbox.read("out/kernels.f90");
        expected.iter().for_each(|it| assert!(module.contains(&format!("!   {it}:")), "{it}"));
    };
    let model = ["a(lda, 6)", "c(ldc, 6)", "a(24, m)", "b(40, 24)", "bias(40)", "c(5, 3, 2)"];
    shapes(&format!("{FOLDER}/model.csv"), &model);
    shapes(&format!("{FOLDER}/vision.csv"), &["a(7, 6, 3, batch)", "b(3, 2, 3, 5)"]);
    shapes("checks.csv", &["c(*)", "b(8, (k + 15) / 16, 1)", "b_zero((k + 15) / 16, 1)"]);
}

#[test]
fn a_module_needs_a_name_that_fortran_allows() {
    let sandbox = Sandbox::new();
    let long = format!("--module {}", "m".repeat(54));
    for (options, cause) in [
        ("--module a;b", "starts with a letter"),
        ("--prefix _p", "\"_pkernels\" does not"),
        (&long, "at most 53"),
        ("--module MM_8x8x8", "cannot be named MM_8x8x8"),
    ] {
        sandbox.refuses(&format!("export 8x8x8 --out out --format fortran {options}"), cause);
    }
    sandbox.refuses("export 8x8x8 --out out --module m", "takes no --module");
}
