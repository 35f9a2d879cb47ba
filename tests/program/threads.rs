//! Kernels in parts, on threads.

use crate::support::{Outcome, Sandbox};

const MAIN: &str = r#"
#include <stdio.h>
#include <string.h>

static float a[90 * 70], b[80 * 70], whole[90 * 80], shared[90 * 80];

int main(void) {
    char *scratch = scratch_for_all_threads();
    for (int i = 0; i < 90 * 70; i++) a[i] = b[i % (80 * 70)] = 1.0f / (1 + i % 17);
    fc(a, b, whole, scratch);
    fc_in_parallel(a, b, shared, scratch);
    printf("%zu parts, scratch %d, ", fc_parts(), fc_scratch_bytes() > 0);
    printf("equal %d\n", whole[0] > 0 && !memcmp(whole, shared, sizeof whole));
}
"#;

#[test]
#[ignore = "needs OpenMP"]
fn the_openmp_example_of_the_manual_gives_the_bits_of_one_call() {
    let example = include_str!("../../docs/threads.md").split("```").nth(1).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("main.c", [example.trim_start_matches('c'), MAIN].concat());
    sandbox.write("fc.csv", "name,m,n,k,trans_b\nfc,90,80,70,1");
    sandbox.run(r#"export fc.csv --out . --config {"tile_m":4,"tile_n":16,"parts_m":3,"parts_n":2,"pack_b":"block"}"#);
    Outcome::of(&mut sandbox.tool("gcc", "-Wall -Werror -fopenmp main.c kernels.o -o main"), 0);
    let printed =
        Outcome::of(sandbox.tool(sandbox.path("main"), "").env("OMP_NUM_THREADS", "3"), 0);
    assert_eq!(printed.stdout, "6 parts, scratch 1, equal 1\n");
}

#[test]
fn the_space_of_a_small_problem_has_one_part() {
    let parts = |arguments: &str| Sandbox::new().run(&format!("space {arguments}")).line("parts_m");
    assert_eq!(parts("32x32x32 --threads 2"), "parts_m 1 1");
    assert_eq!(parts("256x256x256 --threads 2"), "parts_m 1 1 2 3 4 6 8");
}
