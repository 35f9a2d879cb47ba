//! Puts loops around a register tile: its packing, the order of the tiles, and the cache blocks.
//!
//! The choices that depend on each other are tried together, and the estimate picks one. MC and NC
//! then follow from KC as in Goto and van de Geijn (2008): the inner side's block takes half of the
//! second-level cache, and the outer side's a part of the third.

use super::{
    conv,
    cost::{Cache, Nest, cycles},
    grouped,
    prefetch::{panels_ahead, refinements},
};
use crate::{
    Config, Dim, Hoist, LoopOrder, Misaligned, Packing, Problem, Remainder, Size, Target,
    TileOrder,
    plan::{PackingMode, Plan, SPLIT_DEPTH, Side},
};

/// Widening the weights beforehand pays if more rows of tiles than this read them: while they are
/// cached, and where each call must fetch the wider ones from memory.
const WIDENING_READERS: u64 = 4;
const COLD_WIDENING_READERS: u64 = 16;

/// Peeling N makes one vector of a row dearer, and peeling K adds a whole step. So they pay for rows
/// of so many vectors, and for dot products that are so many times longer.
const LEAST_PEELED_VECTORS: u64 = 4;
const DOT_PEELING_FACTOR: u64 = 8;

/// Packing a misaligned operand pays if so many tiles read it.
const LEAST_PACKING_READERS: f64 = 8.0;

/// Operands that miss the first-level cache less often than this need no blocks and no remedies.
const NEGLIGIBLE_MISSES: f64 = 0.25;

/// The weight of a range's smallest size, in a geometric mean with its largest. Calls at small sizes
/// take little time, so they only decide between layouts that are close at large ones.
const SMALLEST_SIZE_WEIGHT: f64 = 1.0 / 16.0;

/// The values of KC to try. The shallow ones make tiles sweep along a few stored rows at a time.
const SHALLOW_DEPTHS: [u32; 4] = [8, 16, 32, 64];
const DEPTHS: [u32; 4] = [128, 256, 512, 1024];

/// A legal plan, with its estimated cycles.
pub(super) struct Scheduled<'a> {
    pub plan: Plan<'a>,
    pub cycles: f64,
}

pub(super) struct Scheduler<'a> {
    pub problem: &'a Problem,
    pub target: &'a Target,
}

impl<'a> Scheduler<'a> {
    /// The fastest by the estimate, in its canonical form.
    pub fn best(&self, tile: &Config) -> Option<(f64, Config)> {
        let all = self.candidates(tile).into_iter().filter_map(|config| self.estimate(config));
        let mut best = all.min_by(|a, b| a.cycles.total_cmp(&b.cycles))?;
        for refine in refinements() {
            let other =
                refine(&Nest::new(&best.plan, self.target)).and_then(|it| self.estimate(it));
            best = other.filter(|other| other.cycles < best.cycles).unwrap_or(best);
        }
        Some((best.cycles, self.for_any_alignment(best.plan)))
    }

    /// Adds the first remedy for misaligned operands that applies and is likely to pay.
    fn for_any_alignment(&self, plan: Plan) -> Config {
        let (nest, lanes) = (Nest::new(&plan, self.target), plan.lanes);
        let length =
            if lanes.is_dot { nest.depth / DOT_PEELING_FACTOR } else { nest.size[lanes.side] };
        let remedies = [
            (Misaligned::Peel, length >= LEAST_PEELED_VECTORS * u64::from(lanes.count)),
            (Misaligned::Pack, nest.readers(lanes.side) >= LEAST_PACKING_READERS),
        ];
        let likely = remedies.into_iter().filter(|&(_, pays)| pays && !fits_first_level(&nest));
        let plans = likely
            .filter_map(|(it, _)| self.plan(Config { misaligned: it, ..plan.config.clone() }));
        let mut configs = plans.map(|plan| plan.config);
        configs.find(|it| it.misaligned != Misaligned::Ignore).unwrap_or(plan.config.clone())
    }

    pub fn estimate(&self, config: Config) -> Option<Scheduled<'a>> {
        let plan = self.plan(config)?;
        if plan.groups.is_some() {
            return Some(Scheduled { cycles: grouped::cycles(&plan, self.target), plan });
        } else if plan.conv.is_some() {
            return Some(Scheduled { cycles: conv::cycles(&plan, self.target), plan });
        }
        let nest = Nest::new(&plan, self.target);
        let cycles = cycles(&plan, self.target) * excess_scratch(&nest) * idle_lanes(&plan);
        Some(Scheduled { cycles, plan })
    }

    fn plan(&self, config: Config) -> Option<Plan<'a>> {
        Plan::new(self.problem, config, self.target.isa).ok()
    }

    fn candidates(&self, tile: &Config) -> Vec<Config> {
        let hoist = if self.hoisting_pays(tile) { Hoist::All } else { Hoist::Layout };
        let Some(plain) = self.plan(Config { hoist, ..tile.clone() }) else { return Vec::new() };
        let nest = Nest::new(&plain, self.target);
        let [packings_a, packings_b] = Side::BOTH.map(|side| packings(&nest, side));
        let packings = packings_a.iter().flat_map(|&a| packings_b.iter().map(move |&b| [a, b]));
        let loops = outer_sides(&nest).flat_map(|outer| depths(&nest).map(move |it| (outer, it)));
        let all = loops.flat_map(|loops| packings.clone().map(move |packing| (loops, packing)));
        all.map(|((outer, depth), packing)| blocked(&nest, outer, depth, packing)).collect()
    }

    /// Whether to widen constant weights ahead of the call. If they are cold, the fewest rows of a
    /// range decide, since such a call does little but read them.
    fn hoisting_pays(&self, tile: &Config) -> bool {
        let (m, tile_m) = (self.problem.m, u64::from(tile.tile_m));
        let has_many_readers = match self.target.is_cold {
            true => m.smallest().div_ceil(tile_m) > COLD_WIDENING_READERS,
            false => m.largest().div_ceil(tile_m) > WIDENING_READERS,
        };
        has_many_readers || broadcasts_b(tile)
    }
}

/// A factor against a plan whose scratch outgrows its share of the caches. Each thread needs that
/// much, and the estimate alone would trade any amount of it for a small gain.
fn excess_scratch(nest: &Nest) -> f64 {
    let (second, last) = (Cache::second(nest.target).bytes, Cache::last(nest.target).bytes);
    (nest.scratch_bytes() / second.saturating_add(last / 4) as f64).max(1.0)
}

/// A factor against vectors along a dynamic size that may not fill them, since the estimate sees
/// only the largest size.
fn idle_lanes(plan: &Plan) -> f64 {
    let waste = |lanes: u32, size: Size| match size.is_dynamic() {
        true => (f64::from(lanes) / size.smallest().max(1) as f64).max(1.0),
        false => 1.0,
    };
    let axis = &plan.axes[plan.lanes.side];
    let waste = waste(axis.per_vector, axis.size) * waste(plan.lanes.per_sum, plan.problem.k);
    waste.powf(SMALLEST_SIZE_WEIGHT)
}

fn fits_first_level(nest: &Nest) -> bool {
    !nest.target.is_cold
        && nest.evicted_between_calls(Cache::first(nest.target)) < NEGLIGIBLE_MISSES
}

/// Whether the microkernel broadcasts B. It would then widen a narrow B one element at a time,
/// which the estimate does not count.
fn broadcasts_b(config: &Config) -> bool {
    config.vectorize == Dim::M
}

/// Copying an operand can pay if several tiles read it, and it is strided or its rows conflict.
/// Bytes are always widened by the packing, not by each of many readers.
fn packings(nest: &Nest, side: Side) -> &'static [Packing] {
    let (plan, cache) = (nest.plan, Cache::first(nest.target));
    let is_widened = side.operand(&plan.problem).element != plan.lanes.input(side);
    let is_dear_to_widen = nest.readers(side) >= WIDENING_READERS as f64
        || (side == Side::B && broadcasts_b(&plan.config));
    let conflicts = cache.miss_rate(&[nest.given(side, [nest.tile[side], 1])]) > 0.0;
    match side.settings(&plan.config).pack {
        _ if nest.mode(side) == PackingMode::Prepacked => &[Packing::None],
        Packing::None if is_widened && is_dear_to_widen => &[Packing::Block],
        Packing::None if nest.readers(side) < 2.0 || fits_first_level(nest) => &[Packing::None],
        Packing::None if nest.is_strided(side) => &[Packing::None, Packing::Fused, Packing::Block],
        Packing::None if conflicts => &[Packing::None, Packing::Block],
        Packing::None => &[Packing::None],
        _ => &[Packing::Block],
    }
}

fn outer_sides(nest: &Nest) -> impl Iterator<Item = Side> + use<> {
    let has_choice =
        Side::BOTH.into_iter().all(|it| nest.tiles(it) > 1.0) && !fits_first_level(nest);
    // The sums of a panel's columns must serve all of its tiles.
    let is_fixed = nest.plan.offsets_a();
    let first = if is_fixed { Side::B } else { nest.outer };
    [first].into_iter().chain((has_choice && !is_fixed).then_some(first.other()))
}

/// 0 stands for all of K. Blocks need a C whose type can hold partial sums.
fn depths(nest: &Nest) -> impl Iterator<Item = u32> + use<> {
    let can_cut = nest.plan.problem.c_dtype().bytes() >= 4 && !fits_first_level(nest);
    let has_strided = Side::BOTH.into_iter().any(|side| nest.is_strided(side));
    let shallow = SHALLOW_DEPTHS.into_iter().filter(move |_| has_strided);
    let k = nest.k();
    let deepest = if nest.plan.config.split_sums { SPLIT_DEPTH } else { 0 };
    [deepest]
        .into_iter()
        .chain(shallow.chain(DEPTHS).filter(move |&it| can_cut && u64::from(it) < k))
}

/// The config of `nest`, which has no blocks yet, with these choices and the blocks that suit them.
fn blocked(nest: &Nest, outer: Side, block_k: u32, mut packing: [Packing; 2]) -> Config {
    let plan = nest.plan;
    let depth = if block_k == 0 { nest.k() } else { block_k.into() };
    let blocks = block_sizes(nest, outer, depth, &mut packing);
    let remainder = |side: Side| match packing[side] {
        Packing::Block => Remainder::Peel,
        _ => side.settings(&plan.config).remainder,
    };
    let is_far =
        nest.target.is_cold || nest.evicted_between_calls(Cache::second(nest.target)) > 0.0;
    Config {
        pack_a: packing[Side::A],
        pack_b: if plan.problem.const_b { Packing::Whole } else { packing[Side::B] },
        remainder_m: remainder(Side::A),
        remainder_n: remainder(Side::B),
        block_m: blocks[Side::A],
        block_n: blocks[Side::B],
        block_k,
        remainder_k: if plan.problem.k.is_dynamic() { Remainder::Peel } else { Remainder::Balance },
        loop_order: [LoopOrder::Mkn, LoopOrder::Nkm][outer],
        tile_order: [TileOrder::Mn, TileOrder::Nm][outer],
        // Results that must be transposed would be so for each block of K. A packed C does it once.
        pack_c: plan.config.pack_c
            || (block_k > 0 && (plan.lanes.side == Side::A) != plan.has_transposed_c),
        prefetch_next: if is_far { panels_ahead(nest, outer) } else { 0 },
        ..plan.config.clone()
    }
}

/// MC and NC. An outer side whose micropanels are each read in a single sweep needs no block, and
/// is packed panel by panel if its stored rows allow.
fn block_sizes(nest: &Nest, outer: Side, depth: u64, packing: &mut [Packing; 2]) -> [u32; 2] {
    let fitting = |side: Side, bytes: u64| {
        let row = depth * u64::from(nest.plan.lanes.input(side).bytes());
        (bytes / row).clamp(nest.tile[side], 1 << 20) as u32
    };
    let (second, last) = (Cache::second(nest.target).bytes, Cache::last(nest.target).bytes);
    let (inner, mut blocks) = (outer.other(), [0; 2]);
    blocks[inner] = fitting(inner, second / 2);
    let has_inner_blocks = u64::from(blocks[inner]) < nest.size[inner];
    if packing[outer] == Packing::Block && nest.has_rows_along_k(outer) && !has_inner_blocks {
        packing[outer] = Packing::Panel;
    }
    if has_inner_blocks || packing[outer] == Packing::Block {
        // Each further outer block fetches or packs the inner side again.
        let is_dear = has_inner_blocks || packing[inner] != Packing::None;
        blocks[outer] = fitting(outer, if is_dear { second.max(last / 4) / 2 } else { second / 4 });
    }
    blocks
}
