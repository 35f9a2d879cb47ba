//! Kernels with known faults, which show that the emulated checks can fail.

#![allow(unsafe_code, reason = "planting code")]

use super::*;
use crate::{Entry, Problem, Target, default_config, generate, run::Mismatch};

/// What a planted function does before it returns, for a C of 64 bytes.
#[derive(Clone, Copy, Debug)]
enum Misstep {
    Nothing,
    ReadBeforeC,
    ReadAfterC,
    WriteBeforeC,
    WriteToA,
    ClobberRegister,
}

impl Misstep {
    fn code(self, isa: Isa) -> Vec<u8> {
        let (x86, aarch64): (&[u8], u32) = match self {
            // nop
            Self::Nothing => (&[0x90], 0xd503_201f),
            // mov al, [rdx - 1]; ldurb w0, [x2, -1]
            Self::ReadBeforeC => (&[0x8a, 0x42, 0xff], 0x385f_f040),
            // mov al, [rdx + 64]; ldrb w0, [x2, 64]
            Self::ReadAfterC => (&[0x8a, 0x42, 0x40], 0x3941_0040),
            // mov byte [rdx - 1], 0; sturb wzr, [x2, -1]
            Self::WriteBeforeC => (&[0xc6, 0x42, 0xff, 0], 0x381f_f05f),
            // mov [rdi], al; strb wzr, [x0]
            Self::WriteToA => (&[0x88, 0x07], 0x3900_001f),
            // xor ebx, ebx; fmov d15, xzr
            Self::ClobberRegister => (&[0x31, 0xdb], 0x9e67_03ef),
        };
        if isa.features().contains(&"neon") {
            [aarch64, 0xd65f_03c0].map(u32::to_le_bytes).concat()
        } else {
            [x86, &[0xc3]].concat()
        }
    }
}

/// Runs a planted kernel between two sound ones, and expects the blame to fall on it.
fn fault(
    emulator: &dyn Emulator,
    isa: Isa,
    entry: Entry,
    misstep: Misstep,
    at: Placement,
) -> Fault {
    let problem = Problem::new(4, 4, 4);
    let sound = generate(&problem, &default_config(&problem, &Target::typical(isa)), isa).unwrap();
    // SAFETY: only the emulator runs it.
    let planted = unsafe { sound.clone().with_code(entry, &misstep.code(isa)) };
    let trials = [("sound", &sound), ("planted", &planted), ("sound", &sound)]
        .map(|(name, kernel)| Trial::new(name, kernel, [1, 4, 4, 4].into(), TestValues::Exact, at));
    let failure = first_failure(emulator, &trials).expect("the planted kernel fails");
    assert!(failure.trial.starts_with("planted"), "{misstep:?} on {isa}: {failure}");
    failure.fault
}

#[test]
#[ignore = "needs qemu-user, Bochs and their C compilers"]
fn wrong_and_straying_kernels_are_caught() {
    use Placement::{End, Start};
    for isa in targets() {
        let emulator = emulator(isa);
        let idle = fault(&*emulator, isa, Entry::Run, Misstep::Nothing, End);
        assert!(matches!(idle, Fault::Mismatch(Mismatch::Element { index: 0, .. })), "{isa}");
        for (entry, misstep, placement, expected) in [
            (Entry::Part, Misstep::Nothing, End, Mismatch::Parts.into()),
            (Entry::Run, Misstep::ReadBeforeC, Start, Fault::Stopped),
            (Entry::Run, Misstep::ReadAfterC, End, Fault::Stopped),
            (Entry::Run, Misstep::WriteBeforeC, End, Mismatch::Stray("C").into()),
            (Entry::Run, Misstep::WriteToA, End, Fault::Stopped),
            (Entry::Run, Misstep::ClobberRegister, End, Fault::Clobbered),
        ] {
            let found = fault(&*emulator, isa, entry, misstep, placement);
            assert_eq!(found, expected, "{misstep:?} on {isa}");
        }
    }
}
