//! The choices that only hide the latency of memory. Each is tried alone, on a finished schedule.

use super::cost::Nest;
use crate::{
    Config,
    plan::{PackingMode, Side},
};

/// The prefetch distance: about twice what memory delivers during its own latency.
const PREFETCH_BYTES: u64 = 3072;

/// In elements along K.
const LONGEST_DISTANCE: u64 = 256;

/// The stored rows of a strided operand that the tiles sweep along, and how many they look ahead.
const SWEPT_ROWS: u32 = 64;
const ROWS_AHEAD: u32 = 8;

/// That distance covers the last level's latency, so only this share may have to come from memory.
const MOST_FROM_MEMORY: f64 = 0.2;

/// The most sequential streams to read side by side. More than a cache has ways evict each other.
const MOST_STREAMS: u32 = 8;

/// Gives another config to compare with the nest's, if there is one.
type Refinement = fn(&Nest) -> Option<Config>;

pub(super) fn refinements() -> [Refinement; 7] {
    [
        |nest| cyclic(nest, Side::A),
        |nest| cyclic(nest, Side::B),
        narrow_panels,
        |nest| Some(Config { prefetch_next: 0, ..nest.plan.config.clone() }),
        look_ahead,
        sweep_rows,
        |nest| Some(Config { prefetch_c: true, ..nest.plan.config.clone() }),
    ]
}

/// The value of `prefetch_next`. The fewer tiles read a strided micropanel, and the less of a cache
/// line it covers, the sooner the next is due. Weights with a single reader are long streams
/// already.
pub(super) fn panels_ahead(nest: &Nest, side: Side) -> u32 {
    match nest.tiles(side.other()) as u64 {
        1 if nest.plan.problem.const_b && side == Side::B => 0,
        _ if !nest.is_strided(side) => 1,
        _ if !nest.plan.lanes.fills_lanes(side) => 4,
        1 => 4,
        2 => 2,
        _ => 1,
    }
}

fn cyclic(nest: &Nest, side: Side) -> Option<Config> {
    let mut config = nest.plan.config.clone();
    side.knobs().cyclic.set(&mut config, true.into()).ok()?;
    Some(config)
}

/// Cuts a tile of constant weights into several panels, which are read as parallel streams.
fn narrow_panels(nest: &Nest) -> Option<Config> {
    let (plan, lanes) = (nest.plan, &nest.plan.lanes);
    let least =
        if lanes.fills_lanes(Side::B) || lanes.is_dot { lanes.per_vector(Side::B) } else { 2 };
    let divides = |&streams: &u32| plan.config.tile_n.is_multiple_of(streams * least);
    let streams = (2..=MOST_STREAMS).rev().find(divides).filter(|_| plan.problem.const_b)?;
    Some(Config { panel_n: plan.config.tile_n / streams, ..plan.config.clone() })
}

/// Prefetches along K within the streams of the larger operand, if they go on for that long.
fn look_ahead(nest: &Nest) -> Option<Config> {
    let plan = nest.plan;
    let side = larger_side(nest);
    let step = nest.tile[side] * u64::from(plan.inputs[side].element.bytes());
    let distance = (PREFETCH_BYTES / step).max(1).next_power_of_two().min(LONGEST_DISTANCE);
    let is_stream = plan.axes[side].is_cyclic() || nest.panel(side).is_dense();
    let mut config = plan.config.clone();
    side.knobs().prefetch.set(&mut config, (distance as u32).into()).ok()?;
    (is_stream && !nest.is_packed_in_call(side)).then_some(config)
}

/// Cuts a strided operand with short rows into shallow blocks. A tile then prefetches down its own
/// columns, not the next micropanel.
fn sweep_rows(nest: &Nest) -> Option<Config> {
    let side = larger_side(nest);
    let mut config = Config { block_k: SWEPT_ROWS, prefetch_next: 0, ..nest.plan.config.clone() };
    side.knobs().prefetch.set(&mut config, ROWS_AHEAD.into()).ok()?;
    let is_in_place = nest.mode(side) == PackingMode::InPlace && nest.is_strided(side);
    let block = nest.given(side, [nest.block[side], nest.k().min(SWEPT_ROWS.into())]);
    let is_cached = nest.share_from_memory() <= MOST_FROM_MEMORY;
    (is_in_place && block.is_compact() && is_cached).then_some(config)
}

fn larger_side(nest: &Nest) -> Side {
    if nest.size[Side::A] > nest.size[Side::B] { Side::A } else { Side::B }
}
