//! An x86-64 kernel uses the CPU features of its target, and no others.

use std::collections::BTreeSet;

use iced_x86::{CpuidFeature, Decoder, DecoderOptions};
use strum::VariantArray;

use super::{convolutions, properties::samples};
use crate::{Entry, Isa, kernel::encode, lower::lower, plan::Plans};

/// What an instruction needs beyond what every CPU with AVX has, named as in [`Isa::features`].
fn extension(feature: CpuidFeature) -> Option<String> {
    use CpuidFeature::*;
    match feature {
        INTEL8086 | INTEL186 | INTEL386 | X64 | CMOV | MULTIBYTENOP | SSE | AVX => None,
        _ => Some(format!("{feature:?}").to_lowercase().replace('_', "")),
    }
}

#[test]
fn x86_kernels_use_exactly_the_features_of_their_target() {
    for &isa in Isa::VARIANTS.iter().filter(|isa| isa.features().contains(&"avx2")) {
        let mut unused: BTreeSet<&str> = isa.features().iter().copied().collect();
        for (sample, _, name) in samples(isa, 150).chain(convolutions::samples(isa, 60)) {
            let plans = Plans::new(&sample.problem, &sample.config, isa).unwrap();
            for entry in Entry::of(&sample.problem) {
                let code = encode(&lower(&plans, entry), isa).unwrap();
                let text = &code.bytes[..code.text_len];
                for instruction in Decoder::new(64, text, DecoderOptions::NONE) {
                    assert!(!instruction.is_invalid(), "{name}");
                    for needed in instruction.cpuid_features().iter().copied().flat_map(extension) {
                        let is_allowed = isa.features().contains(&needed.as_str());
                        assert!(is_allowed, "{name}: `{instruction}` needs {needed}");
                        unused.remove(needed.as_str());
                    }
                }
            }
        }
        assert!(unused.is_empty(), "no {isa} kernel used {unused:?}");
    }
}
