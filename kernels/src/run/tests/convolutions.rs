//! Convolutions: random ones against the reference, and what their knobs must do.

use std::collections::BTreeSet;

use rand::{SeedableRng, rngs::SmallRng};
use strum::VariantArray;

use super::{
    properties::seeds,
    random::{Sample, convolution_sample},
    *,
};

pub fn samples(isa: Isa, quick: u64) -> impl Iterator<Item = (Sample, Kernel, String)> {
    properties::generated(isa, seeds(quick), convolution_sample)
}

#[test]
fn random_convolutions_match_the_reference() {
    for &isa in Isa::VARIANTS.iter().filter(|isa| isa.missing_on_host().is_empty()) {
        for (sample, kernel, name) in samples(isa, 800) {
            for sizes in sample.sizes {
                assert_eq!(check(&kernel, sizes), Ok(()), "{name} at {sizes:?}");
            }
        }
    }
}

#[test]
fn the_random_convolutions_cover_each_algorithm_border_and_layout() {
    let kind = |seed| {
        let Sample { problem, config, .. } =
            convolution_sample(&mut SmallRng::seed_from_u64(seed), Isa::Avx2);
        let (conv, config) = (problem.conv?, canonical(&problem, &config, Isa::Avx2).ok()?);
        let Config { vectorize, pack_a, border, winograd, .. } = config;
        Some(match () {
            () if conv.is_pointwise() => format!("{} pointwise {vectorize}", conv.layout),
            () if winograd => format!("{} winograd", conv.layout),
            () => format!("{} {vectorize} {pack_a} {border}", conv.layout),
        })
    };
    let kinds = BTreeSet::from_iter((0..800).filter_map(kind));
    for wanted in [
        "nchw pointwise m",
        "nchw pointwise n",
        "nchw winograd",
        "nhwc winograd",
        "nchw m none mask",
        "nchw m none peel",
        "nchw m block pad",
        "nchw n none peel",
        "nchw n block peel",
        "nhwc k none peel",
        "nhwc m block pad",
        "nhwc n block pad",
        "nhwc n none peel",
    ] {
        assert!(kinds.contains(wanted), "{wanted} is not among {kinds:?}");
    }
}
