//! What must hold for any legal config of any problem.
//!
//! `TILEWRIGHT_CASES` sets the number of cases, and `TILEWRIGHT_FIRST_CASE` the seed of the first.

use std::{collections::BTreeSet, env, ops::Range};

use rand::{SeedableRng, rngs::SmallRng};
use strum::VariantArray;

use super::{
    random::{Sample, sample},
    *,
};

pub fn seeds(quick: u64) -> Range<u64> {
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = number("TILEWRIGHT_FIRST_CASE", 0);
    first..first + number("TILEWRIGHT_CASES", quick)
}

pub fn samples(isa: Isa, quick: u64) -> impl Iterator<Item = (Sample, Kernel, String)> {
    generated(isa, seeds(quick), sample)
}

/// A sample for each seed, with its kernel and its name.
pub fn generated(
    isa: Isa,
    seeds: Range<u64>,
    sample: fn(&mut SmallRng, Isa) -> Sample,
) -> impl Iterator<Item = (Sample, Kernel, String)> {
    seeds.map(move |seed| {
        let sample = sample(&mut SmallRng::seed_from_u64(seed), isa);
        let name =
            format!("case {seed} on {isa}: {} {}", sample.problem, sample.config.to_compact_json());
        // With --nocapture, the last line names the case that hit a guard page.
        println!("{name}");
        let kernel = generate(&sample.problem, &sample.config, isa)
            .unwrap_or_else(|why| panic!("{name}: {why}"));
        (sample, kernel, name)
    })
}

#[test]
fn random_configs_match_the_reference() {
    assert_match_the_reference(|isa| samples(isa, 1500));
}

/// This takes three particular choices at once, which few random configs have.
#[test]
fn weights_that_are_widened_by_panel_match_the_reference() {
    let mut widened = 0;
    for seed in seeds(600) {
        let Sample { problem, config, sizes } = sample(&mut SmallRng::seed_from_u64(seed), host());
        let problem = Problem { const_b: true, ..problem };
        let config = Config { hoist: Hoist::Layout, pack_b: Packing::Panel, ..config };
        if canonical(&problem, &config, host()).is_ok_and(|it| it.pack_b == Packing::Panel) {
            let kernel = generate(&problem, &config, host()).unwrap();
            sizes.iter().for_each(|&it| assert_eq!(check(&kernel, it), Ok(()), "case {seed}"));
            widened += 1;
        }
    }
    assert!(widened > seeds(600).count() / 10, "{widened}");
}

#[test]
fn the_random_configs_cover_every_knob_and_value() {
    let mut seen = BTreeSet::new();
    let random = (0..1500).map(|seed| sample(&mut SmallRng::seed_from_u64(seed), host()));
    let particular = super::schedules::samples(Isa::Avx2, 1)
        .chain(super::convolutions::samples(Isa::Avx2, 300))
        .map(|(sample, ..)| (sample, Isa::Avx2));
    for (Sample { problem, config, .. }, isa) in random.map(|it| (it, host())).chain(particular) {
        let config = canonical(&problem, &config, isa).unwrap();
        seen.extend(Knob::all().map(|knob| (knob, knob.get(&config))));
    }
    for knob in Knob::all() {
        let values = seen.iter().filter(|(other, _)| *other == knob).count();
        let wanted = if let KnobKind::Name(names) = knob.kind() { names.len() } else { 2 };
        assert!(values >= wanted, "{knob} took {values} values");
    }
}

/// This also shows that the validator's count of registers is enough for the allocator.
#[test]
fn a_canonical_config_gives_the_same_code_and_stays_as_it_is() {
    for &isa in Isa::VARIANTS {
        let all = samples(isa, 300)
            .chain(super::schedules::samples(isa, 6))
            .chain(super::convolutions::samples(isa, 200));
        for (Sample { problem, config, .. }, kernel, name) in all {
            let settled = canonical(&problem, &config, isa).unwrap();
            assert_eq!(canonical(&problem, &settled, isa).as_ref(), Ok(&settled), "{name}");
            assert!(generate(&problem, &settled, isa).unwrap().bytes == kernel.bytes, "{name}");
        }
    }
}

#[test]
fn scratch_for_some_sizes_is_enough_for_smaller_ones() {
    for (Sample { sizes, .. }, kernel, name) in
        samples(host(), 300).filter(|(sample, ..)| sample.sizes.len() > 1)
    {
        let smaller =
            std::array::from_fn(|dim| sizes[0].to_array()[dim].min(sizes[1].to_array()[dim]));
        let [small, large] = [smaller.into(), sizes[0]]
            .map(|sizes| load(&kernel, sizes, TestValues::Exact, Placement::End).scratch_bytes());
        assert!(small <= large, "{name}");
    }
}

#[test]
fn default_and_likely_configs_are_legal_and_right() {
    for (Sample { problem, sizes, .. }, _, name) in
        samples(host(), 150).chain(super::convolutions::samples(host(), 60))
    {
        for &isa in Isa::VARIANTS {
            let config = default_config(&problem, &Target::typical(isa));
            assert_eq!(validate(&problem, &config, isa), Ok(()), "{name}");
        }
        for config in likely_configs(&problem, &Target::typical(host()), 2) {
            assert_eq!(
                check(&generate(&problem, &config, host()).unwrap(), sizes[0]),
                Ok(()),
                "{name}"
            );
        }
    }
}
