//! Puts loops around a convolution's register tile. The blocks follow from the size of the
//! second-level cache, of which they take half.

use super::cost::weight_bytes;
use crate::{
    Config, Convolution, Dim, LoopOrder, Packing, Target, TileOrder, heuristics::cost::Cache,
    plan::POSITIONS,
};

/// The fewest patches in a block, so that reading the weights once more costs little beside them.
const LEAST_PATCHES: u32 = 48;
/// The same for pixels.
const LEAST_PIXELS: u32 = 96;
/// The filters in a block: of groups, and of Winograd's products.
const GROUPED_FILTERS: u32 = 32;
const WINOGRAD_FILTERS: u32 = 256;
/// The values of K in a block, where a panel of weights is too large without blocks.
const BLOCK_DEPTH: u32 = 512;

/// The config with the loops that suit its tile.
pub(super) fn scheduled(conv: &Convolution, target: &Target, config: Config) -> Config {
    let room = Cache::second(target).bytes / 2;
    if config.winograd {
        winograd(conv, room, config)
    } else if conv.groups > 1 {
        grouped(conv, config)
    } else if weight_bytes(conv) <= room as f64 && !target.is_cold {
        // Each tile of pixels meets all of the weights, so the output is written in order.
        Config { block_m: pixels(conv, room, conv.channels), ..config }
    } else {
        by_panels(conv, room, config)
    }
}

/// Each panel of weights meets a block of pixels, while the next is prefetched.
fn by_panels(conv: &Convolution, room: u64, config: Config) -> Config {
    let panel = weight_bytes(conv) * f64::from(config.tile_n) / f64::from(conv.filters);
    // Partial sums that must be transposed cost more, so they take a larger panel to pay.
    let transposes = conv.is_planar() != (config.vectorize == Dim::M);
    let is_cut = panel > room as f64 / if transposes { 1.0 } else { 2.0 };
    let channels = if is_cut { BLOCK_DEPTH.div_ceil(conv.taps()) } else { conv.channels };
    Config {
        block_m: pixels(conv, room, channels).max(LEAST_PIXELS),
        block_k: if is_cut { BLOCK_DEPTH } else { 0 },
        loop_order: LoopOrder::Mkn,
        tile_order: TileOrder::Nm,
        prefetch_next: 1,
        ..config
    }
}

/// Groups share no input. Planes and slices are taken a few channels at a time, and interleaved
/// channels a row at a time, so either stays in the first-level cache.
fn grouped(conv: &Convolution, config: Config) -> Config {
    let (block_m, block_n) = match config.pack_a == Packing::Block || conv.is_planar() {
        true => (0, config.tile_n.max(GROUPED_FILTERS)),
        false => (conv.output()[1], 0),
    };
    Config { block_m, block_n, loop_order: LoopOrder::Nmk, tile_order: TileOrder::Nm, ..config }
}

/// If the transformed input exceeds its room, each block of filters fetches it again, so there are
/// few of those.
fn winograd(conv: &Convolution, room: u64, config: Config) -> Config {
    let patches = fitting(room, u64::from(POSITIONS) * u64::from(conv.channels));
    let block_n = match patches {
        ..LEAST_PATCHES => WINOGRAD_FILTERS,
        _ => fitting(room / 2, (POSITIONS * patches).into()),
    };
    let block_m = patches.max(LEAST_PATCHES);
    Config { block_m, block_n, tile_order: TileOrder::Nm, prefetch_next: 1, ..config }
}

/// The pixels of the output whose input, over so many channels, takes half of the room.
fn pixels(conv: &Convolution, room: u64, channels: u32) -> u32 {
    let inputs = conv.taps().min(conv.stride[0] * conv.stride[1]);
    fitting(room / 2, u64::from(channels) * u64::from(inputs))
}

/// How many rows of so many floats fit these bytes.
fn fitting(bytes: u64, floats: u64) -> u32 {
    (bytes / (4 * floats)).clamp(1, 1 << 20) as u32
}
