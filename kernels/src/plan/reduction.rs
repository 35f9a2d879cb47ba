//! Plans K: its cache block (KC) and its remainder.

use super::{
    Illegal, LaneLayout,
    axis::{even_block, has_remainder},
    illegal::require,
};
use crate::{Config, Knob, Problem, Remainder};

/// The bytes along K that one trip of a packing loop copies from each row.
pub(super) const PACKING_STRIDE: u32 = 32;

/// KC, if there can be several blocks. It is a multiple of the trips of the microkernel, the fringe
/// and the packing loops, so that only the last block has a remainder.
pub(super) fn block(problem: &Problem, config: &Config, fringe_trip: u32) -> Option<u32> {
    let trip = config.tile_k * config.unroll_k;
    let suits_packing = |k: &u32| (k * problem.dtype.bytes()).is_multiple_of(PACKING_STRIDE);
    let least =
        (trip..).step_by(trip as usize).filter(suits_packing).find(|k| k % fringe_trip == 0)?;
    let most = (config.block_k > 0).then(|| (config.block_k / least).max(1))?;
    let units = match problem.k.fixed().map(|k| (k as u32).div_ceil(least)) {
        Some(total) if config.remainder_k == Remainder::Balance => even_block(total, most)?,
        Some(total) if total <= most => return None,
        _ => most,
    };
    Some(units * least)
}

/// `remainder_k` applies to what is left of K after whole multiples of this: a tile, or a trip if
/// tiles have depth 1.
pub(super) fn unit(config: &Config) -> u32 {
    if config.tile_k > 1 { config.tile_k } else { config.unroll_k }
}

/// The remainder that takes effect: `Peel` wherever the choice makes no difference.
pub(super) fn remainder(
    problem: &Problem,
    config: &Config,
    lanes: &LaneLayout,
    has_blocks: bool,
) -> Result<Remainder, Illegal> {
    let asked = config.remainder_k;
    require!(
        asked != Remainder::Balance || !problem.k.is_dynamic(),
        [Knob::RemainderK],
        "remainder_k is balance, which needs a static size"
    );
    let matters = match asked {
        Remainder::Balance => has_blocks,
        Remainder::Mask => lanes.is_dot && has_remainder(problem.k, lanes.k_per_step()),
        Remainder::Pad => has_remainder(problem.k, config.tile_k),
        _ => has_remainder(problem.k, unit(config)),
    };
    require!(
        !matters || asked != Remainder::Scalarize || lanes.is_dot || lanes.k_per_step() == 1,
        [Knob::RemainderK],
        "remainder_k is scalarize, but k_interleave keeps {} values of K together",
        lanes.k_per_step()
    );
    Ok(if matters { asked } else { Remainder::Peel })
}
