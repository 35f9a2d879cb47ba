//! Generated kernels, executed and compared with the reference.

mod checks;
mod convolutions;
mod emulated;
mod features;
mod grouped;
mod instructions;
mod numerics;
mod packed;
mod properties;
mod random;
mod schedules;

use std::sync::Arc;

use super::*;
use crate::{heuristics::*, *};

fn host() -> Isa {
    Isa::best_on_host().expect("the tests need a CPU with a supported instruction set")
}

/// The given knobs, and defaults for the others.
fn configured(problem: &Problem, knobs: &str, isa: Isa) -> Config {
    complete_config(problem, &Target::typical(isa), &knobs.parse().unwrap()).unwrap()
}

fn kernel(problem: &Problem, knobs: &str) -> Kernel {
    generate(problem, &configured(problem, knobs, host()), host()).unwrap()
}

fn load(kernel: &Kernel, sizes: Sizes, inputs: TestValues, placement: Placement) -> LoadedKernel {
    let testbed = Testbed::new(&kernel.problem, sizes, inputs, placement, 7).unwrap();
    Arc::new(testbed).load(kernel).unwrap()
}

fn check(kernel: &Kernel, sizes: Sizes) -> Result<(), Mismatch> {
    load(kernel, sizes, TestValues::Exact, Placement::End).check()?;
    load(kernel, sizes, TestValues::Real, Placement::Start).check().map(drop)
}
