//! Kernels in parts, on threads.

use crate::support::{Outcome, Sandbox};

#[test]
#[ignore = "needs OpenMP"]
fn the_openmp_example_of_the_manual_gives_the_bits_of_one_call() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", include_str!("threads.c"));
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
    // Whether the default is cut along M depends on the host's tile.
    let large = parts("256x256x256 --threads 2");
    assert_eq!(large.splitn(3, ' ').last(), Some("1 2 3 4 6 8"));
}
