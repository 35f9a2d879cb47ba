//! Estimates the cycles of a plan, only well enough to rank the plans of one problem.
//!
//! - [`compute`] counts the work of the core's ports.
//! - [`traffic`] counts the misses in each cache, by the [`footprint`]s of the loops in a [`nest`].
//! - [`streams`] prices the misses that go beyond the second level.
//!
//! The three overlap, but not perfectly. What differs between CPUs comes from the target's core and
//! caches. [`constants`] has the rest.

mod compute;
mod constants;
mod footprint;
mod nest;
mod streams;
mod traffic;

pub(super) use self::{
    compute::{Tiles, operation_cycles, peeled_runs, product_cycles},
    footprint::Cache,
    nest::Nest,
};
use self::{constants::*, footprint::Footprint, streams::Streams, traffic::Traffic};
use crate::{
    Target,
    ir::CACHE_LINE,
    plan::{PackingMode, Plan, Side},
};

/// For one batch member, at the problem's largest sizes.
pub(super) fn cycles(plan: &Plan, target: &Target) -> f64 {
    let estimate = Estimate::new(plan, target);
    estimate.packing(Side::A) + estimate.packing(Side::B) + estimate.tiles() + estimate.unpacking()
}

/// The time of two things that run at once. `friction` is what equal ones add, as a share of one.
pub(super) fn overlap(first: f64, second: f64, friction: f64) -> f64 {
    let (shorter, longer) = (first.min(second), first.max(second));
    let closeness = if shorter > 0.0 { (shorter / longer).powi(2) } else { 0.0 };
    longer + friction * shorter * (LEAST_FRICTION + (1.0 - LEAST_FRICTION) * closeness)
}

struct Estimate<'a> {
    nest: Nest<'a>,
    tiles: Tiles<'a>,
    /// What misses the first level, and the second.
    near: Traffic,
    far: Traffic,
    /// Cycles for a line from the second level, and from beyond it in the best pattern.
    near_line: f64,
    far_line: f64,
}

impl<'a> Estimate<'a> {
    fn new(plan: &'a Plan, target: &'a Target) -> Self {
        let nest = Nest::new(plan, target);
        let (k_blocks, prefetches) = (nest.k_blocks(), nest.prefetches_per_step());
        let [near_line, last_line] =
            target.core.cache_bandwidths.map(|bytes| f64::from(CACHE_LINE) / f64::from(bytes));
        Self {
            tiles: Tiles { k_blocks, prefetches, ..Tiles::of(plan, target) },
            near: Traffic::of(&nest, Cache::first(target)),
            far: Traffic::of(&nest, Cache::second(target)),
            near_line,
            far_line: last_line * FAR_SCALE * (1.0 + MEMORY_PENALTY * nest.share_from_memory()),
            nest,
        }
    }

    /// Nothing overlaps a packing loop but its own misses.
    fn packing(&self, side: Side) -> f64 {
        if !self.nest.is_packed_in_call(side) {
            return 0.0;
        }
        let copying = self.tiles.packing_cycles(side) * traffic::passes(&self.nest, side);
        if self.nest.mode(side) == PackingMode::Fused {
            return FUSED_SHARE * copying;
        }
        let fetching = self.near.fetched[side] * self.near_line + self.far_fetch(side);
        overlap(copying, fetching, MEMORY_FRICTION)
    }

    fn tiles(&self) -> f64 {
        let nest = &self.nest;
        let busy = overlap(self.tiles.cycles(), self.near_lines() * self.near_line, NEAR_FRICTION);
        let fetches =
            Side::BOTH.map(|it| if nest.has_packing_loop(it) { 0.0 } else { self.far_fetch(it) });
        // Without a prefetch, the first of a micropanel's readers waits while the others do not.
        let stall = |side: Side| {
            let (first, fetch) = (1.0 / nest.readers(side), fetches[side]);
            (1.0 - first) * (1.0 - self.prefetched(side)) * fetch * fetch / (fetch + first * busy)
        };
        let refetches = self.far.refetched.iter().sum::<f64>() * self.far_line * REFETCH_WEIGHT;
        let far = fetches.iter().sum::<f64>() + refetches + self.far_results();
        overlap(busy, far, MEMORY_FRICTION)
            + STALL_SHARE * (stall(Side::A) + stall(Side::B))
            + self.result_stalls()
    }

    /// A tile's accesses to C come all at once. It waits for their misses if it loads the sums of
    /// earlier blocks, or if no prefetcher has foreseen its stores.
    fn result_stalls(&self) -> f64 {
        let nest = &self.nest;
        let reloads = 1.0 - 1.0 / nest.k_blocks();
        let exposed = reloads.max(Streams::of_results(nest).unpredicted(nest.target));
        let hidden = RESULT_PREFETCH_GAIN * f64::from(nest.plan.config.prefetch_c);
        NEAR_RESULT_STALL * reloads * self.near.results * self.near_line
            + FAR_RESULT_STALL * exposed * (1.0 - hidden) * self.far.results * self.far_line
    }

    /// A packed C is read once more, in a loop that waits for C's own lines too.
    fn unpacking(&self) -> f64 {
        let nest = &self.nest;
        if nest.plan.packed_c.is_none() {
            return 0.0;
        }
        let spilled = nest.evicted_between_calls(Cache::second(nest.target));
        UNPACKING_WEIGHT
            * nest.results(nest.size).lines()
            * (self.near_line + spilled * self.far_line)
    }

    /// The tiles' misses in the first level, weighted by what they cost.
    fn near_lines(&self) -> f64 {
        let (nest, near) = (&self.nest, &self.near);
        let input = |side: Side| {
            let weight = |panel| if nest.has_rows_along_k(side) { 1.0 } else { tlb_weight(panel) };
            let fetched = if nest.has_packing_loop(side) { 0.0 } else { near.fetched[side] };
            fetched * weight(nest.given_panel(side))
                + near.refetched[side] * weight(nest.panel(side))
        };
        let results = near.results * STORE_WEIGHT * tlb_weight(nest.swept_results());
        input(Side::A) + input(Side::B) + results + traffic::thrashed_loads(nest)
    }

    /// The share of a side's micropanels that a prefetch brings in, and that stays until it is read.
    fn prefetched(&self, side: Side) -> f64 {
        let nest = &self.nest;
        let is_by_blocks = matches!(nest.mode(side), PackingMode::Block | PackingMode::Whole);
        if nest.plan.next_panel() != Some(side) || is_by_blocks {
            return 0.0;
        }
        let panel = nest.given_panel(side);
        1.0 - Cache::second(nest.target).miss_rate(&[panel, panel, nest.block(side.other())])
    }

    fn far_fetch(&self, side: Side) -> f64 {
        let (nest, streams) = (&self.nest, Streams::of_input(&self.nest, side));
        let looks_ahead =
            side.settings(&nest.plan.config).prefetch > 0 && !nest.has_packing_loop(side);
        let penalty = UNPREDICTED_PENALTY
            * streams.unpredicted(nest.target)
            * (1.0 - PREFETCH_GAIN * self.prefetched(side))
            + streams.idleness() * (1.0 - PREFETCH_GAIN * f64::from(looks_ahead));
        self.far.fetched[side] * self.far_line * (1.0 + penalty)
    }

    fn far_results(&self) -> f64 {
        let streams = Streams::of_results(&self.nest);
        let hidden = PREFETCH_GAIN * f64::from(self.nest.plan.config.prefetch_c);
        let penalty = UNPREDICTED_PENALTY * streams.unpredicted(self.nest.target) * (1.0 - hidden)
            + streams.idleness();
        self.far.results * self.far_line * STORE_WEIGHT * (1.0 + penalty)
    }
}

/// Lines cost more if they are taken in turn from more pages than the first-level TLB holds.
fn tlb_weight(rows: Footprint) -> f64 {
    let excess = if rows.is_dense() { 0.0 } else { rows.pages() / TLB_ENTRIES - 1.0 };
    1.0 + TLB_PENALTY * excess.clamp(0.0, 1.0)
}
