//! The schedules that take several particular choices at once, which few random configs have.

use rand::{SeedableRng, rngs::SmallRng};

use super::{
    properties::seeds,
    random::{Sample, quantised_sample, regular_sample},
    *,
};
use crate::plan::{AlignmentPlan, Plan, Plans, Side};

/// A name, and whether a plan has that schedule.
type Schedule = (&'static str, fn(&Plan) -> bool);

/// The first three are for misaligned operands.
const SCHEDULES: [Schedule; 7] = [
    ("peeling N", |plan| matches!(plan.alignment, AlignmentPlan::PeelN(_))),
    ("peeling K", |plan| matches!(plan.alignment, AlignmentPlan::PeelK(_))),
    ("packing by the pointer", |plan| plan.for_misaligned().is_some()),
    ("cyclic rows", |plan| plan.axes[Side::A].is_cyclic()),
    ("cyclic columns", |plan| plan.axes[Side::B].is_cyclic()),
    ("a fringe of columns", |plan| plan.axes[Side::B].fringe > 0),
    ("a fringe of rows", |plan| plan.axes[Side::A].fringe > 0),
];

/// The first needs byte products in pairs, and the second any that are faster than wider ones.
const QUANTISED_SCHEDULES: [Schedule; 9] = [
    ("split sums", |plan| plan.config.split_sums),
    ("an offset A", |plan| plan.offsets_a()),
    ("rounding beside nibbles", |plan| plan.rounds_a() && plan.problem.b_dtype == ElementType::U4),
    ("rounding beside bytes", |plan| plan.rounds_a() && plan.problem.b_dtype == ElementType::I8),
    ("floats decoded by tiles", |plan| {
        !plan.rounds_a() && plan.groups.is_some_and(|it| it.folds())
    }),
    ("decoded panels", |plan| plan.groups.is_some_and(|it| it.decodes_panels)),
    ("hoisted decoding", |plan| plan.groups.is_some() && plan.hoisting.hoists_widening()),
    ("nibbles along N", |plan| plan.config.nibbles == Nibbles::N),
    ("cyclic panels", |plan| plan.groups.is_some() && plan.axes[Side::B].is_cyclic()),
];

type Draw = fn(&mut SmallRng, Isa) -> Sample;

/// Those that the instruction set has, each with the kind of sample among which to look.
fn schedules(isa: Isa) -> impl Iterator<Item = (Schedule, Draw)> {
    let is_never_misaligned = isa.capabilities().vector_bytes == crate::ir::SEGMENT;
    let plain = SCHEDULES.into_iter().skip(if is_never_misaligned { 3 } else { 0 });
    let lacking = if isa == Isa::Neon { 2 } else { isa.byte_mac().fused.into() };
    let quantised = QUANTISED_SCHEDULES.into_iter().skip(lacking);
    plain
        .map(|it| (it, regular_sample as Draw))
        .chain(quantised.map(|it| (it, quantised_sample as Draw)))
}

/// So many samples of each schedule that the instruction set has.
pub fn samples(isa: Isa, each: u64) -> impl Iterator<Item = (Sample, Kernel, String)> {
    schedules(isa).flat_map(move |((schedule, has_it), draw)| {
        seeds(each).map(move |seed| {
            let rng = &mut SmallRng::seed_from_u64(seed);
            let suits =
                |it: &Sample| has_it(&Plans::new(&it.problem, &it.config, isa).unwrap().main);
            let sample = (0..100_000).map(|_| draw(rng, isa)).find(suits).expect(schedule);
            let (problem, config) = (&sample.problem, &sample.config);
            let name =
                format!("{schedule} {seed} on {isa}: {problem} {}", config.to_compact_json());
            println!("{name}");
            let kernel =
                generate(problem, config, isa).unwrap_or_else(|why| panic!("{name}: {why}"));
            (sample, kernel, name)
        })
    })
}

#[test]
fn a_result_of_bytes_is_right_when_peeling_is_asked_for() {
    let problem: Problem = "4x32x8 f32 requant".parse().unwrap();
    let knobs = r#"{"misaligned":"peel","tile_m":2,"tile_n":16,"pack_b":"none","vectorize":"n"}"#;
    assert_eq!(check(&kernel(&problem, knobs), problem.largest_sizes()), Ok(()));
}

#[test]
fn each_matches_the_reference_and_has_the_same_bits_at_any_address() {
    assert_match_the_reference(|isa| samples(isa, 40));
}
