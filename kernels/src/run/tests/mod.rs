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

use strum::VariantArray;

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

/// Checks each sample at each of its sizes, on every instruction set that this CPU has.
fn assert_match_the_reference<I>(samples: impl Fn(Isa) -> I)
where
    I: Iterator<Item = (random::Sample, Kernel, String)>,
{
    for &isa in Isa::VARIANTS.iter().filter(|isa| isa.missing_on_host().is_empty()) {
        for (sample, kernel, name) in samples(isa) {
            for sizes in sample.sizes {
                assert_eq!(check(&kernel, sizes), Ok(()), "{name} at {sizes:?}");
            }
        }
    }
}

fn code_of(kernel: &Kernel, entry: Entry) -> &[u8] {
    let function = kernel.spans.iter().find(|known| known.entry == entry).unwrap();
    &kernel.bytes[function.span.clone()]
}
