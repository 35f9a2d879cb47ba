//! Checks each knob by itself: that its value is in range, and that the instruction set has it.
//!
//! The ranges come first in planning, so the rest may multiply and divide by knobs freely.

use super::{FIXED_KNOBS, Illegal, illegal::require};
use crate::{Config, Isa, Knob, Problem, Remainder, Value, ir::SEGMENT};

/// The values that numeric knobs may have, ends included. Blocks may have any size.
const RANGES: [(Knob, u32, u32); 12] = [
    (Knob::TileM, 1, 512),
    (Knob::TileN, 1, 512),
    (Knob::TileK, 1, 64),
    (Knob::UnrollK, 1, 128),
    (Knob::Accumulators, 1, 16),
    (Knob::PanelN, 0, 512),
    (Knob::PrefetchA, 0, 4096),
    (Knob::PrefetchB, 0, 4096),
    (Knob::PrefetchNext, 0, 16),
    (Knob::PartsBatch, 1, 1024),
    (Knob::PartsM, 1, 1024),
    (Knob::PartsN, 1, 1024),
];

pub(super) fn check_ranges(problem: &Problem, config: &Config) -> Result<(), Illegal> {
    let is_chosen = |knob: &Knob| problem.b_group.is_none() || !FIXED_KNOBS.contains(knob);
    for (knob, min, max) in RANGES.into_iter().filter(|(knob, ..)| is_chosen(knob)) {
        let value = knob.get(config);
        require!(
            (Value::Number(min)..=Value::Number(max)).contains(&value),
            [knob],
            "{knob} is {value}, but must be from {min} to {max}"
        );
    }
    let depth = config.tile_k;
    require!(depth.is_power_of_two(), [Knob::TileK], "tile_k is {depth}, not a power of two");
    let (bits, least) = (config.vector_bits, 8 * SEGMENT);
    require!(
        bits == 0 || (bits.is_power_of_two() && bits >= least),
        [Knob::VectorBits],
        "vector_bits is {bits}, but must be 0 or a power of two from {least} on"
    );
    Ok(())
}

pub(super) fn check_masks(config: &Config, isa: Isa) -> Result<(), Illegal> {
    for knob in [Knob::RemainderM, Knob::RemainderN, Knob::RemainderK] {
        require!(
            isa.capabilities().has_masks || knob.get(config) != Remainder::Mask.into(),
            [knob],
            "{knob} is mask, but {isa} has no masked loads and stores"
        );
    }
    Ok(())
}
