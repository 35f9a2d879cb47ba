//! Convolutions: random ones against the reference, and what their knobs must do.

use std::collections::BTreeSet;

use rand::{SeedableRng, rngs::SmallRng};
use strum::VariantArray;

use super::{
    properties::seeds,
    random::{Sample, convolution_sample},
    *,
};
use crate::{kernel::encode, lower::lower, plan::Plans};

pub fn samples(isa: Isa, quick: u64) -> impl Iterator<Item = (Sample, Kernel, String)> {
    properties::generated(isa, seeds(quick), convolution_sample)
}

#[test]
fn random_convolutions_match_the_reference() {
    assert_match_the_reference(|isa| samples(isa, 800));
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
            () if vectorize == Dim::M && pack_a == Packing::None && conv.stride[1] == 2 => {
                format!("{} m none {border}, stride 2", conv.layout)
            }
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
        "nchw m none peel, stride 2",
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

fn parsed(text: &str) -> Problem {
    text.parse().unwrap()
}

#[test]
fn a_1x1_convolution_has_the_code_of_its_product() {
    let conv = parsed("conv 48x14x14 filters=72 kernel=1 bias+relu");
    let product = parsed("196x72x48 f32 trans_b const_b bias+relu");
    for &isa in Isa::VARIANTS {
        let [conv, product] = [&conv, &product].map(|problem| {
            let plans = Plans::new(problem, &configured(problem, "{}", isa), isa).unwrap();
            encode(&lower(&plans, Entry::Run), isa).unwrap().bytes
        });
        assert!(conv == product, "{isa}");
    }
}

#[test]
fn asking_for_no_slice_replaces_a_padded_border() {
    let problem = parsed("conv 3x224x224 filters=32 kernel=3 stride=2 pad=1 layout=nchw");
    assert_eq!(configured(&problem, "{}", Isa::Avx2).border, Border::Pad);
    assert_eq!(configured(&problem, r#"{"pack_a":"none"}"#, Isa::Avx2).pack_a, Packing::None);
}

#[test]
fn fewer_channels_than_lanes_can_be_vectorised() {
    let problem = parsed("conv 3x9x44 filters=6 kernel=3");
    assert_eq!(configured(&problem, r#"{"vectorize":"k"}"#, Isa::Avx2).vectorize, Dim::K);
}

#[test]
fn the_estimate_counts_more_than_32_bits_of_tiles() {
    let problem = parsed("conv 1x1x16384 filters=16777216 kernel=1x2");
    let config = default_config(&problem, &Target::typical(Isa::Avx2));
    assert_eq!(validate(&problem, &config, Isa::Avx2), Ok(()));
}

/// Peeling gives each tile at the border a body with all of its taps, which is too much code here.
#[test]
fn the_default_pads_a_border_that_is_too_wide_to_peel() {
    let problem = parsed("conv 2x1x40 filters=4 kernel=1x1025 stride=1x3 pad=0x1024");
    for &isa in Isa::VARIANTS {
        let config = default_config(&problem, &Target::typical(isa));
        assert_eq!(
            (config.border, validate(&problem, &config, isa)),
            (Border::Pad, Ok(())),
            "{isa}"
        );
    }
    assert_eq!(check(&kernel(&problem, "{}"), problem.largest_sizes()), Ok(()));
}

#[test]
fn a_problem_can_rule_out_winograd() {
    let text = "conv 64x28x28 filters=64 kernel=3 pad=1";
    let (free, bound) = (parsed(text), parsed(&format!("{text} winograd=0")));
    let target = Target::typical(Isa::Avx2);
    let uses = |problem| likely_configs(problem, &target, 50).iter().any(|config| config.winograd);
    assert!(uses(&free) && !uses(&bound));
    assert_eq!(knob_values(&bound, &target, Knob::Winograd), []);
    let config = configured(&free, r#"{"winograd":true}"#, Isa::Avx2);
    let refusal = generate(&bound, &config, Isa::Avx2).map(drop).unwrap_err().to_string();
    assert!(refusal.contains("the problem rules that out"), "{refusal}");
}

/// The largest error of an output, as a share of the largest output. The values are uniform in
/// `[-1, 1]`.
fn relative_error(problem: &Problem, knobs: &str) -> f64 {
    let sizes = problem.largest_sizes();
    let mut loaded = load(&kernel(problem, knobs), sizes, TestValues::Real, Placement::End);
    loaded.check().unwrap();
    let (found, expected) = (loaded.testbed.lock_c(), &loaded.testbed.expected.c.bytes);
    let pairs = (0..expected.len() / 4)
        .map(|index| [found.bytes(), expected].map(|it| ElementType::F32.read(it, index)));
    let (errors, values): (Vec<f64>, Vec<f64>) =
        pairs.map(|[found, expected]| ((found - expected).abs(), expected.abs())).unzip();
    let [error, value] = [errors, values].map(|it| it.into_iter().fold(0.0, f64::max));
    error / value
}

/// The manual states this bound.
#[test]
fn winograd_errs_by_less_than_two_millionths_of_the_largest_output() {
    for channels in [1, 16, 64, 512] {
        let problem = parsed(&format!("conv {channels}x14x14 filters=32 kernel=3 pad=1"));
        let error = relative_error(&problem, r#"{"winograd":true}"#);
        assert!(error > 0.0 && error < 2e-6, "{channels} channels: {error}");
    }
}

#[test]
fn explain_names_the_algorithm_and_the_border() {
    let (dense, planar) = ("filters=16 kernel=3 pad=1", "filters=8 kernel=3 pad=1 layout=nchw");
    for (window, knobs, wanted) in [
        ("filters=16 kernel=1", "", "pointwise: one product of 400 pixels, 16 filters and 8"),
        (dense, r#""winograd":true"#, "16 products of 100 patches, 16 filters and 8 channels"),
        (
            dense,
            r#""winograd":false,"tile_m":4,"border":"peel""#,
            "2 of a row's 5 tiles are peeled",
        ),
        (dense, r#""winograd":false,"border":"pad""#, "the padding is written into the slice"),
        (planar, r#""vectorize":"m","border":"mask""#, "in the padding under masks"),
        ("filters=8 kernel=3 groups=8", r#""vectorize":"n""#, "18 pixels by 8 channels, one in"),
    ] {
        let problem = parsed(&format!("conv 8x20x20 {window}"));
        let config = configured(&problem, &format!("{{{knobs}}}"), Isa::Avx2);
        let explanation = explain(&problem, &config, Isa::Avx2).unwrap();
        assert!(explanation.contains(wanted), "{wanted} is not in {explanation}");
    }
}
