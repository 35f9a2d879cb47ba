//! Strides beyond 32 bits, and operands beyond 4 GiB.

use std::rc::Rc;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use tilewright::search::StrategyKind;
use tilewright_kernels::{
    Config, Isa, Kernel, Problem, Size, Target, default_config, generate, internal::object_file,
};
use tilewright_spaces::kernel::{KernelSpace, Preset};

use crate::{
    export::{compile_and_run, cross_compile_and_run},
    support::Sandbox,
};

/// In each operand, either the rows or the members of the batch lie this far apart, in elements.
/// That is around the limits of 32 bits, as bytes and as elements, with and without a sign.
const DISTANCES: [u64; 4] = [(1 << 29) - 1, (1 << 30) + 3, 1 << 31, (1 << 32) + 5];

fn strided(rng: &mut StdRng, isa: Isa) -> (Problem, Config) {
    let [m, n, k] = [20, 40, 20].map(|most| rng.random_range(2..most));
    let mut problem = Problem::new(if rng.random() { m.into() } else { dynamic(m) }, n, k);
    problem.batch = 2.into();
    [problem.trans_a, problem.trans_b, problem.const_b] = rng.random();
    let Problem { lda, ldb, ldc, stride_a, stride_b, stride_c, .. } = &mut problem;
    for (ld, stride) in [(lda, stride_a), (ldb, stride_b), (ldc, stride_c)] {
        let mut distances = [64, DISTANCES[rng.random_range(0..DISTANCES.len())]];
        distances.rotate_left(rng.random_range(0..2));
        [*ld, *stride] = distances.map(Some);
    }
    let space = KernelSpace::new(&problem, &Target::typical(isa), &Preset::default(), 1).unwrap();
    let space = Rc::new(space);
    let point = StrategyKind::Random.start(space.clone(), rng.random()).propose().unwrap();
    (problem, space.config(&point).unwrap())
}

fn dynamic(max: u64) -> Size {
    Size::Dynamic { min: 1, max }
}

/// The declarations of a kernel, and its entry in `CASES`. A spare argument does no harm.
fn in_c(name: &str, problem: &Problem, config: &Config) -> [String; 2] {
    let sizes @ [_, m, n, k] = problem.largest_sizes().to_array();
    let strides =
        |[rows, columns]: [u64; 2], is_transposed, ld: Option<u64>, stride: Option<u64>| {
            let ld = ld.unwrap_or(if is_transposed { rows } else { columns });
            let stride = stride.unwrap_or_default();
            if is_transposed { [stride, 1, ld] } else { [stride, ld, 1] }
        };
    let strides = [
        strides([m, k], problem.trans_a, problem.lda, problem.stride_a),
        strides([k, n], problem.trans_b, problem.ldb, problem.stride_b),
        strides([m, n], false, problem.ldc, problem.stride_c),
    ];
    let numbers = format!("{sizes:?}, {strides:?}").replace('[', "{").replace(']', "}");
    let packing = if problem.const_b {
        format!("{name}_packed_b_bytes, {name}_pack_b")
    } else {
        "0, 0".into()
    };
    let label = format!("{problem} {}", config.to_compact_json());
    [
        format!(
            "size_t {name}_scratch_bytes(size_t), {name}_packed_b_bytes(void);
            void {name}(const float *, const float *, float *, void *, size_t);
            void {name}_pack_b(const float *, void *);\n"
        ),
        format!("{{{label:?}, {name}_scratch_bytes, {name}, {packing}, {numbers}}},\n"),
    ]
}

fn with_kernels(cases: &[(Problem, Config)], isa: Isa) -> Sandbox {
    let names = Vec::from_iter((0..cases.len()).map(|index| format!("kernel{index}")));
    let kernels: Vec<Kernel> =
        cases.iter().map(|it| generate(&it.0, &it.1, isa).unwrap()).collect();
    let named = Vec::from_iter(names.iter().map(String::as_str).zip(&kernels));
    let texts = names.iter().zip(cases).map(|(name, it)| in_c(name, &it.0, &it.1).into());
    let (declarations, entries): (String, String) = texts.unzip::<String, String, _, _>();
    let sandbox = Sandbox::new();
    sandbox.write("kernels.o", object_file(isa, &named).unwrap());
    sandbox
        .write("cases.h", format!("{declarations}static const Case CASES[] = {{\n{entries}}};\n"));
    sandbox.write("main.c", include_str!("far.c"));
    sandbox
}

fn with_strided_kernels(isa: Isa) -> Sandbox {
    let rng = &mut StdRng::seed_from_u64(0);
    with_kernels(&Vec::from_iter((0..150).map(|_| strided(rng, isa))), isa)
}

#[test]
fn strides_beyond_32_bits_give_the_right_numbers() {
    for isa in [Isa::Avx2, Isa::best_on_host().unwrap()] {
        if isa.missing_on_host().is_empty() {
            let printed = compile_and_run(&with_strided_kernels(isa), "cc", "-O2 main.c kernels.o");
            assert_eq!(printed, "150 right\n", "{isa}");
        }
    }
}

#[test]
#[ignore = "needs a cross compiler and qemu-user"]
fn so_they_do_on_aarch64() {
    let sandbox = with_strided_kernels(Isa::Neon);
    assert_eq!(cross_compile_and_run(&sandbox, "cortex-a53", "kernels.o"), "150 right\n");
}

#[test]
#[ignore = "takes half a minute"]
fn so_do_dense_operands_beyond_4_gib() {
    let target = Target::typical(Isa::best_on_host().unwrap());
    let case = |text: &str| {
        let problem = text.parse().unwrap();
        let config = default_config(&problem, &target);
        (problem, config)
    };
    let cases = ["2x1x600000001", "1..2x2x600000001 trans_a"].map(case);
    let printed = compile_and_run(&with_kernels(&cases, target.isa), "cc", "-O2 main.c kernels.o");
    assert_eq!(printed, "2 right\n");
}
