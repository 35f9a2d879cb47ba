//! AArch64 kernels beyond the reach of its instructions' fields, which small random ones never are.

use super::*;
use crate::{Epilogue, Problem, Size, Step, generate, run::tests::configured};

/// Runs the kernel at the problem's largest sizes, and returns the bytes of its longest function.
fn run_on_neon(problem: &Problem, knobs: &str) -> usize {
    let kernel = generate(problem, &configured(problem, knobs, Isa::Neon), Isa::Neon).unwrap();
    let trial =
        Trial::new(knobs, &kernel, problem.largest_sizes(), TestValues::Real, Placement::End);
    if let Some(failure) = first_failure(&*emulator(Isa::Neon), &[trial]) {
        panic!("{failure}");
    }
    kernel.spans.iter().map(|function| function.span.len()).max().unwrap()
}

fn up_to(max: u64) -> Size {
    Size::Dynamic { min: 1, max }
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn branches_and_constants_span_megabytes() {
    let epilogue = Epilogue(vec![Step::Gelu]);
    let problem = Problem { epilogue, ..Problem::new(up_to(20), up_to(29), up_to(700)) };
    let knobs = r#"{"vectorize":"n","tile_m":7,"tile_n":12,"tile_k":2,"unroll_k":128,
        "remainder_m":"peel","remainder_n":"peel","pack_a":"none","pack_b":"none",
        "variants":[{"up_to":9,"overrides":{"tile_m":6}},{"up_to":15,"overrides":{"tile_m":5}}]}"#;
    let bytes = run_on_neon(&problem, knobs);
    assert!(bytes > 1 << 20, "{bytes}");
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn rows_lie_far_apart() {
    for [lda, ldb, ldc] in [[1_001; 3], [70_001; 3], [2_100_001, 11, 11], [3, 2_100_001, 11]] {
        let problem =
            Problem { lda: Some(lda), ldb: Some(ldb), ldc: Some(ldc), ..Problem::new(3, 11, 3) };
        run_on_neon(&problem, r#"{"pack_a":"none","pack_b":"none"}"#);
    }
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn most_parameters_arrive_on_the_stack() {
    let epilogue = Epilogue([Step::Bias, Step::ScaleM, Step::Add, Step::ScaleN].repeat(4));
    run_on_neon(&Problem { epilogue, ..Problem::new(up_to(9), up_to(21), up_to(5)) }, "{}");
}
