//! The back end for AArch64: NEON, with or without dot products, under the AAPCS64 calling
//! convention.
//!
//! `x15` to `x17` and `v0` are scratch registers. A function is first emitted with short branches,
//! and again with long ones if it turns out too large for those.

mod assembler;
mod control;
pub(super) mod dispatch;
mod scalar;
mod vector;

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use self::assembler::{Assembler, NEAR, X};
use super::{Code, FeatureCheck};
use crate::{
    ElementType, Isa,
    ir::{Address, Capabilities, Function, MacShape},
    regalloc::{Allocation, OutOfVectors, RegisterFile},
};

/// The allocator's scalar registers, the caller-saved ones first. It does not get `x18`, which the
/// platform owns, nor the frame pointer and the link register.
const SCALARS: [u32; 25] =
    [8, 9, 10, 11, 12, 13, 14, 7, 6, 5, 4, 3, 2, 1, 0, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28];
const FIRST_CALLEE_SAVED: usize = 15;
/// The indices in [`SCALARS`] of the registers in which arguments arrive.
const PARAMETERS: [usize; 8] = [14, 13, 12, 11, 10, 9, 8, 7];

/// For spilled values, constants and addresses.
const SCRATCH: [X; 2] = [X(16), X(17)];

/// One vector register is kept for inputs that come from memory.
pub(super) const CAPABILITIES: Capabilities = Capabilities {
    vector_bytes: 16,
    registers: 31,
    folds_broadcasts: false,
    multiplies_by_lane: true,
    has_masks: false,
};

/// `sdot` needs both inputs signed. Other bytes are widened, for `smlal`.
pub(super) fn integer_mac(isa: Isa, dtype: ElementType) -> MacShape {
    use ElementType::{I8, I16};
    let bytes = byte_mac(isa);
    let widened = MacShape { a: I16, b: I16, depth: 1, fused: true, ..bytes };
    if bytes.fused && dtype == I8 { bytes } else { widened }
}

/// `sdot`, or else `smull`, `addp` and `saddlp`.
pub(super) fn byte_mac(isa: Isa) -> MacShape {
    use ElementType::{I8, I32};
    MacShape { a: I8, b: I8, sum: I32, depth: 4, fused: isa == Isa::NeonDotprod }
}

pub(super) fn feature_check(isa: Isa) -> FeatureCheck {
    let capabilities = ["ASIMD"].into_iter().chain((isa == Isa::NeonDotprod).then_some("ASIMDDP"));
    FeatureCheck {
        include: Some("sys/auxv.h"),
        preparation: &["unsigned long present = getauxval(AT_HWCAP);"],
        tests: capabilities.map(|name| format!("(present & HWCAP_{name}) != 0")).collect(),
    }
}

struct Emitter<'a> {
    asm: Assembler,
    allocation: &'a Allocation,
    /// How many vector registers the allocator has given out.
    vector_count: u32,
    /// The address that the first scratch register holds, which nearby accesses can reuse.
    cached_address: Option<Address>,
}

pub(super) fn encode(function: &Function) -> Result<Code, OutOfVectors> {
    let vectors = CAPABILITIES.registers as usize;
    let file = RegisterFile { scalars: SCALARS.len(), parameters: &PARAMETERS, vectors };
    let allocation = &Allocation::new(function, &file)?;
    let vector_count = allocation.vectors_used() as u32;
    let emit = |is_far| {
        let mut emitter =
            Emitter { asm: Assembler::new(is_far), allocation, vector_count, cached_address: None };
        emitter.function(function);
        emitter.asm.finish()
    };
    let code = emit(false);
    Ok(if code.bytes.len() < NEAR { code } else { emit(true) })
}

pub(super) fn disassemble(text: &[u8]) -> Vec<String> {
    let line = |(index, word)| match InstDecoder::default().decode(&mut U8Reader::new(word)) {
        Ok(instruction) => format!("{:5x}  {instruction}", 4 * index),
        Err(error) => format!("{:5x}  ({error})", 4 * index),
    };
    text.chunks(4).enumerate().map(line).collect()
}

#[cfg(test)]
mod tests {
    use crate::{ElementType::*, heuristics::knob_values, *};

    /// How many instructions of a 32x48x64 kernel hold this text, and how many of those a lane.
    fn count(isa: Isa, types: [ElementType; 2], knobs: &str, text: &str) -> [usize; 2] {
        let problem = Problem { dtype: types[0], b_dtype: types[1], ..Problem::new(32, 48, 64) };
        let config = complete_config(&problem, &Target::typical(isa), &knobs.parse().unwrap());
        let explanation = explain(&problem, &config.unwrap(), isa).unwrap();
        let disassembly = explanation.split_once("Disassembly").unwrap().1;
        assert!(!disassembly.contains('('), "a word did not decode: {disassembly}");
        let lines = || disassembly.lines().filter(|line| line.contains(text));
        [lines().count(), lines().filter(|line| line.ends_with(']')).count()]
    }

    #[test]
    fn every_type_multiplies_by_lane() {
        for (isa, types, mnemonic) in [
            (Isa::Neon, [F32, Bf16], "fmla"),
            (Isa::Neon, [F64, F64], "fmla"),
            (Isa::Neon, [I8, I8], "smlal"),
            (Isa::NeonDotprod, [I8, I8], "sdot"),
            (Isa::NeonDotprod, [U8, I8], "smlal"),
        ] {
            let [all, by_lane] =
                count(isa, types, r#"{"vectorize":"n","byte_products":false}"#, mnemonic);
            assert!(all > 0 && all == by_lane, "{mnemonic}: {by_lane} of {all}");
        }
    }

    #[test]
    fn one_load_serves_four_rows_or_four_steps() {
        for pack_a in ["whole", "none"] {
            let knobs = format!(
                r#"{{"tile_m":4,"tile_n":16,"tile_k":1,"unroll_k":4,"pack_a":"{pack_a}"}}"#
            );
            // A quarter of a trip's 64 multiply-adds.
            assert_eq!(count(Isa::Neon, [F32, F32], &knobs, ".s[3]")[0], 16, "{pack_a}");
        }
    }

    #[test]
    fn the_default_config_uses_every_lane_of_its_rows() {
        assert_ne!(count(Isa::Neon, [F32, F32], "{}", ".s[3]"), [0, 0]);
    }

    #[test]
    fn masks_are_refused_and_never_offered() {
        let (problem, target) = (Problem::new(9, 9, 9), Target::typical(Isa::Neon));
        let config = Config { remainder_n: Remainder::Mask, ..default_config(&problem, &target) };
        let reason = validate(&problem, &config, Isa::Neon).unwrap_err().to_string();
        assert_eq!(reason, "remainder_n is mask, but neon has no masked loads and stores");
        let offered = knob_values(&problem, &target, Knob::RemainderN);
        assert!(!offered.contains(&Remainder::Mask.into()));
    }
}
