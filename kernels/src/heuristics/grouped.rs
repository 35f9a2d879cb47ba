//! The likely configs for weights that are quantised in groups, and an estimate of their cycles.
//!
//! Decoding and folding keep the vector ports busier than the caches, so the estimate counts
//! operations alone. The blocks follow from the cache sizes: a micropanel of B stays in the first
//! level while it meets a block of A in the second.

use super::cost::{Cache, operation_cycles, overlap, peeled_runs, product_cycles};
use crate::{
    Config, ElementType, Knob, LoopOrder, Overrides, Packing, Problem, Remainder, ScalePlacement,
    Size, Target, TileOrder, Variant, canonical,
    plan::{Arithmetic, GroupPlan, LaneLayout, Plan, Side, even_block},
};

/// The largest sizes of the default config's variants.
const FEW_ROWS: [u64; 2] = [1, 4];

const MOST_ROWS: u64 = 12;
const MOST_VECTORS: u64 = 8;

/// How much loads and arithmetic hinder each other, as in [`overlap`].
const FRICTION: f64 = 0.4;

/// For each vector of results: the operations of a fold, and the cycles of an output.
const FOLD_OPERATIONS: f64 = 5.0;
const OUTPUT_CYCLES: f64 = 6.0;

/// The prefetch distance where each weight is read once, in bytes of one panel.
const PREFETCH_BYTES: u32 = 512;

/// The fastest by the estimate. Most calls of a decoder have one row or a few, which need tiles of
/// their own. So a range of rows gets variants for those.
pub(super) fn default(problem: &Problem, target: &Target) -> Option<Config> {
    let fastest = |problem: &Problem| {
        scored(problem, target).into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it)
    };
    let main = fastest(problem)?;
    let Size::Dynamic { min, max } = problem.m else { return Some(main) };
    let variant = |up_to: u64| {
        let few = fastest(&Problem { m: Size::Dynamic { min, max: up_to }, ..problem.clone() })?;
        let mut overrides = Overrides::between(&main, &few);
        overrides.0.remove(&Knob::PanelN);
        Some(Variant::new(up_to, overrides))
    };
    let variants = FEW_ROWS.into_iter().filter(|end| (min..max).contains(end)).filter_map(variant);
    canonical(problem, &Config { variants: variants.collect(), ..main.clone() }, target.isa).ok()
}

/// A legal config for each tile and each way to multiply, with its cycles.
pub(super) fn scored(problem: &Problem, target: &Target) -> Vec<(f64, Config)> {
    let lanes = LaneLayout::of(problem, &Config::default(), target.isa).count;
    let rows = 1..=problem.m.largest().min(MOST_ROWS) as u32;
    let vectors = 1..=problem.n.largest().div_ceil(lanes.into()).min(MOST_VECTORS) as u32;
    let tiles = rows.flat_map(|rows| vectors.clone().map(move |vectors| (rows, vectors * lanes)));
    let ways = [true, false].into_iter().filter(|&bytes| !bytes || problem.a_quant.is_some());
    let ways = ways.flat_map(|bytes| [Packing::Whole, Packing::Panel].map(|it| (bytes, it)));
    let configs = tiles.flat_map(|(tile_m, tile_n)| {
        let tile = Config { tile_m, tile_n, ..Config::default() };
        ways.clone().map(move |(byte_products, pack_b)| Config {
            byte_products,
            pack_b,
            ..tile.clone()
        })
    });
    let plans = configs.filter_map(|config| {
        let plain = Plan::new(problem, config.clone(), target.isa).ok()?;
        let plan = Plan::new(problem, scheduled(&plain, target), target.isa).ok()?;
        (plan.config.pack_b == config.pack_b).then_some(plan)
    });
    plans.map(|plan| (cycles(&plan, target), plan.config)).collect()
}

/// The config of a plan without blocks, with the loops that suit its tile.
fn scheduled(plan: &Plan, target: &Target) -> Config {
    let is_masked = plan.problem.n.is_dynamic() && plan.capabilities.has_masks;
    let config = Config {
        tile_order: TileOrder::Nm,
        remainder_n: if is_masked { Remainder::Mask } else { Remainder::Peel },
        ..plan.config.clone()
    };
    // All sizes of a range share the layout, so it must suit the streams of a single row.
    let config = if plan.problem.m.is_dynamic() { in_streams(plan, config) } else { config };
    let has_readers = plan.problem.m.largest() > config.tile_m.into();
    if has_readers { blocked(plan, target, config) } else { streamed(plan, config) }
}

/// Each weight is read once, so memory sets the pace. It delivers most in several long streams.
fn streamed(plan: &Plan, config: Config) -> Config {
    Config {
        cyclic_n: true,
        prefetch_b: 8 * PREFETCH_BYTES / (plan.lanes.count * plan.inputs[Side::B].element.bits()),
        ..in_streams(plan, config)
    }
}

/// The layout in which each vector of a tile reads one stream.
fn in_streams(plan: &Plan, config: Config) -> Config {
    Config { panel_n: plan.lanes.count, group_scales: ScalePlacement::Inline, ..config }
}

fn blocked(plan: &Plan, target: &Target, config: Config) -> Config {
    let (k, weights) = (plan.problem.k.largest(), &plan.inputs[Side::B]);
    let fitting = |bytes: u64, bits: u64| (8 * bytes / bits).clamp(1, 1 << 20);
    // A decoded panel shares the first level with the words that it comes from.
    let bits = if weights.widens_panels {
        2 * plan.lanes.input(Side::B).bits()
    } else {
        weights.element.bits()
    };
    let depth = fitting(Cache::first(target).bytes, (config.tile_n * bits).into());
    // Partial sums between blocks need a C of their type.
    let depth = if plan.problem.c_dtype() == ElementType::F32 { depth.min(k) } else { k };
    let row_bits = depth * u64::from(plan.lanes.input(Side::A).bits());
    Config {
        block_k: even_block(k as u32, depth as u32)
            .map_or(0, |it| it.next_multiple_of(config.tile_k)),
        block_m: fitting(Cache::second(target).bytes / 2, row_bits) as u32,
        loop_order: LoopOrder::Mkn,
        pack_a: Packing::Block,
        prefetch_next: 1,
        ..config
    }
}

/// For one batch member, at the problem's largest sizes.
pub(super) fn cycles(plan: &Plan, target: &Target) -> f64 {
    let Some(groups) = &plan.groups else { return f64::INFINITY };
    Estimate { plan, groups, target }.cycles(plan.problem.m.largest())
}

struct Estimate<'a> {
    plan: &'a Plan<'a>,
    groups: &'a GroupPlan,
    target: &'a Target,
}

impl Estimate<'_> {
    fn cycles(&self, m: u64) -> f64 {
        let Self { plan: Plan { problem, config, lanes, .. }, .. } = *self;

        let vectors = problem.n.largest().div_ceil(lanes.count.into());
        let columns = peeled_runs(vectors, (config.tile_n / lanes.count).into());
        let tiles = peeled_runs(m, config.tile_m.into()).into_iter().flat_map(|(down, rows)| {
            columns.map(|(across, vectors)| {
                (down * across) as f64 * self.tile(rows as f64, vectors as f64)
            })
        });
        let blocks =
            self.plan.axes[Side::A].block.map_or(1, |it| m.div_ceil((it * config.tile_m).into()));
        let panels = if self.groups.decodes_panels { (blocks * vectors) as f64 } else { 0.0 };
        // Decoding a panel also loads and stores each vector.
        let decoding = operation_cycles(&self.target.core, lanes.bytes(), self.decoding() + 2.0);
        tiles.sum::<f64>() + panels * self.steps() * decoding
    }

    fn steps(&self) -> f64 {
        let k = self.plan.problem.k.largest().next_multiple_of(self.groups.size.into());
        k as f64 / f64::from(self.plan.lanes.k_per_step())
    }

    fn tile(&self, rows: f64, vectors: f64) -> f64 {
        let (lanes, core, sums) = (&self.plan.lanes, &self.target.core, rows * vectors);
        let decoding = if self.groups.decodes_in_tiles() { vectors * self.decoding() } else { 0.0 };
        let folds = f64::from(self.groups.folds()) * f64::from(lanes.k_per_step())
            / f64::from(self.groups.span);
        let arithmetic = Arithmetic::new(&self.plan.problem, lanes.mac, false);
        let others = folds * FOLD_OPERATIONS + decoding / sums.max(1.0);
        let computing = sums * product_cycles(core, arithmetic, lanes.bytes(), others);
        let loading = (rows + vectors + 2.0 * folds * sums) / core.loads.rate(lanes.bytes());
        let latency = if lanes.mac.fused { core.latency.into() } else { 1.0 };
        let step = overlap(computing, loading, FRICTION).max(latency);
        let k_blocks =
            self.plan.block_k.map_or(1, |it| self.plan.problem.k.largest().div_ceil(it.into()));
        self.steps() * step + k_blocks as f64 * sums * OUTPUT_CYCLES
    }

    /// The operations that give one vector of factors.
    fn decoding(&self) -> f64 {
        if self.groups.input == ElementType::F32 { 4.0 } else { 1.5 }
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::{Isa, default_config, generate};

    #[test]
    fn the_default_keeps_the_weights_small_and_streams_them_for_one_row() {
        let words =
            "1..128x512x512 b_dtype=u4 b_group=32 scale_dtype=f16 a_quant=i8 trans_b const_b";
        let problem: Problem = words.parse().unwrap();
        for &isa in Isa::VARIANTS {
            let config = default_config(&problem, &Target::typical(isa));
            let packed = generate(&problem, &config, isa).unwrap().packed_b_bytes();
            assert_eq!(packed, Some(512 * 512 * 9 / 16), "{isa}");
            let Variant { up_to: 1, overrides } = &config.variants[0] else { panic!("{config}") };
            assert_eq!(overrides.0[&Knob::CyclicN], true.into(), "{isa}");
        }
    }
}
