//! The kernels of every target, executed under an emulator and compared with the reference.
//!
//! A batch of trials goes to the small C program in `runner/`, which calls each kernel between
//! guard pages and sends back what it wrote.

mod bochs;
mod build_dir;
mod detours;
mod extremes;
mod planted;
mod qemu;
mod trial;

use std::fmt;

use strum::VariantArray;

use self::{
    bochs::Bochs,
    qemu::Qemu,
    trial::{Fault, Trial},
};
use super::{convolutions, properties::samples, schedules};
use crate::{
    Isa,
    run::{Placement, TestValues},
};

/// Enough to hide an emulator's start, and few enough to fit its memory.
const BATCH_TRIALS: usize = 200;

trait Emulator {
    fn run(&self, trials: &[Trial]) -> Transcript;
}

struct Transcript {
    /// They end early, or in zeros, after a kernel that did not return.
    replies: Vec<u8>,
    log: String,
}

/// The CPU has as little beyond the target as can be, so that a foreign instruction faults.
fn emulator(isa: Isa) -> Box<dyn Emulator> {
    match *isa.features().last().unwrap() {
        "f16c" => Box::new(Bochs::new("corei7_haswell_4770")),
        "avx512dq" => Box::new(Bochs::new("corei7_skylake_x")),
        "avx512vnni" | "avxvnni" => Box::new(Bochs::new("corei7_icelake_u")),
        "neon" => Box::new(Qemu::new("cortex-a53")),
        "dotprod" => Box::new(Qemu::new("cortex-a76")),
        feature => panic!("choose an emulated CPU that has {feature}"),
    }
}

struct Failure {
    trial: String,
    fault: Fault,
    log: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}\n{}", self.trial, self.fault, self.log)
    }
}

fn first_failure(emulator: &dyn Emulator, trials: &[Trial]) -> Option<Failure> {
    let Transcript { replies, log } = emulator.run(trials);
    let mut replies = replies.as_slice();
    let (trial, fault) =
        trials.iter().find_map(|trial| Some((trial, trial.judge(&mut replies).err()?)))?;
    Some(Failure { trial: trial.to_string(), fault, log })
}

fn random_trials(isa: Isa) -> impl Iterator<Item = Trial> {
    let products = samples(isa, 150).chain(schedules::samples(isa, 6));
    products.chain(convolutions::samples(isa, 80)).flat_map(|(sample, kernel, name)| {
        let offsets = (16..kernel.address_period as usize).step_by(16);
        let placements =
            [(TestValues::Exact, Placement::End), (TestValues::Real, Placement::Start)]
                .into_iter()
                .chain(offsets.map(|offset| (TestValues::Exact, Placement::Shifted(offset))));
        let trial = |sizes, (values, at)| Trial::new(&name, &kernel, sizes, values, at);
        let all = sample.sizes.iter().flat_map(|&it| placements.clone().map(move |at| (it, at)));
        Vec::from_iter(all.map(|(sizes, at)| trial(sizes, at)))
    })
}

/// Every target, or the one that `TILEWRIGHT_TARGET` names.
fn targets() -> Vec<Isa> {
    std::env::var("TILEWRIGHT_TARGET").map_or(Isa::VARIANTS.to_vec(), |name| {
        vec![name.parse().expect("TILEWRIGHT_TARGET names a target")]
    })
}

#[test]
#[ignore = "needs qemu-user, Bochs and their C compilers"]
fn random_configs_match_the_reference() {
    for isa in targets() {
        let (emulator, mut trials) = (emulator(isa), random_trials(isa).peekable());
        while trials.peek().is_some() {
            let batch: Vec<Trial> = trials.by_ref().take(BATCH_TRIALS).collect();
            if let Some(failure) = first_failure(&*emulator, &batch) {
                panic!("{failure}");
            }
        }
    }
}
