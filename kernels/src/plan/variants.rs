//! Plans a config with its variants: other knobs for the small sizes of a dynamic dimension.
//!
//! The kernel branches among the plans on that size. All of them read one packed constant B, so
//! they must agree on its layout.

use super::{Illegal, Plan, Side, illegal::require};
use crate::{Config, Isa, Knob, Overrides, Problem, Size, Variant};

const VARIANT_LIMIT: usize = 8;

/// All plans of one kernel.
pub(crate) struct Plans<'a> {
    pub problem: &'a Problem,
    /// For sizes beyond all variants.
    pub main: Plan<'a>,
    /// Each with the largest size that takes it, rising.
    pub variants: Vec<(u64, Plan<'a>)>,
}

impl<'a> Plans<'a> {
    pub fn new(problem: &'a Problem, config: &Config, isa: Isa) -> Result<Self, Illegal> {
        problem.check()?;
        let base = config.without_variants();
        let main = Plan::new(problem, base, isa)?;
        check_limits(problem, &config.variants)?;
        let variants = config.variants.iter().map(|variant @ &Variant { up_to, .. }| {
            let plan = variant_plan(problem, &main, config, variant, isa).map_err(|illegal| {
                Illegal::new(
                    illegal.knobs(),
                    format_args!("in the variant up to {up_to}: {illegal}"),
                )
            })?;
            Ok((up_to, plan))
        });
        Ok(Self { variants: variants.collect::<Result<_, Illegal>>()?, problem, main })
    }

    pub fn all(&self) -> impl Iterator<Item = &Plan<'a>> {
        self.variants.iter().map(|(_, plan)| plan).chain([&self.main])
    }

    /// The parts of the plan that has most. The others leave their last ones empty.
    pub fn parts(&self) -> u32 {
        self.all().map(Plan::parts).fold(1, u32::max)
    }

    pub fn canonical_config(&self) -> Config {
        let variant = |(up_to, plan): &(u64, Plan)| {
            let mut overrides = Overrides::between(&self.main.config, &plan.config);
            if self.problem.const_b {
                overrides.0.remove(&Knob::PanelN);
            }
            Variant { up_to: *up_to, overrides }
        };
        Config { variants: self.variants.iter().map(variant).collect(), ..self.main.config.clone() }
    }
}

fn check_limits(problem: &Problem, variants: &[Variant]) -> Result<(), Illegal> {
    let can_vary = problem.variant_dimension().is_some();
    require!(variants.is_empty() || can_vary, [], "variants need a dynamic size");
    require!(variants.len() <= VARIANT_LIMIT, [], "a config has at most {VARIANT_LIMIT} variants");
    require!(
        variants.is_sorted_by(|a, b| a.up_to < b.up_to)
            && variants.iter().all(|variant| variant.up_to <= Size::LIMIT),
        [],
        "the up_to of variants must rise, and be at most {}",
        Size::LIMIT
    );
    Ok(())
}

fn variant_plan<'a>(
    problem: &'a Problem,
    main: &Plan<'a>,
    config: &Config,
    variant: &Variant,
    isa: Isa,
) -> Result<Plan<'a>, Illegal> {
    let shared = &main.inputs[Side::B];
    let mut config = config.without_variants();
    if problem.const_b {
        config.panel_n = shared.panel;
    }
    variant.overrides.apply(&mut config)?;
    let plan = Plan::new(problem, config, isa)?;
    let same_b = plan.inputs[Side::B].encoding == shared.encoding
        && (problem.conv.is_none() || plan.weights_encoding() == main.weights_encoding())
        && plan.hoisting.hoisted == main.hoisting.hoisted
        && plan.config.group_scales == main.config.group_scales;
    require!(
        same_b || !problem.const_b,
        [
            Knob::PanelN,
            Knob::TileK,
            Knob::Vectorize,
            Knob::SwizzleB,
            Knob::OuterB,
            Knob::Hoist,
            Knob::Nibbles,
            Knob::GroupScales,
            Knob::Winograd
        ],
        "all variants share the packed B, but this one would pack it differently"
    );
    Ok(plan)
}
