//! The estimate's constants that are no fact of one core.
//!
//! They are rounded from a fit to 40,000 timed configs of some 480 shapes, most of them random, on Zen 2.
//! The fit minimised what the config that is estimated best loses to the one that measured best.

// The friction of `overlap`: between multiply-adds and loads, with the latency, with misses of the
// first level, and with those of the second.
pub const PORT_FRICTION: f64 = 0.21;
pub const LATENCY_FRICTION: f64 = 0.12;
pub const NEAR_FRICTION: f64 = 0.28;
pub const MEMORY_FRICTION: f64 = 0.43;
/// The share of the friction that is left if one of the two is far shorter.
pub const LEAST_FRICTION: f64 = 0.067;

/// Most cores have three ports for simple vector operations beside two for multiply-adds.
pub const VECTOR_PORTS_PER_MULTIPLIER: f64 = 1.5;

// Cycles in a tile, beside those that the core's ports account for.
pub const WIDE_LOAD_CYCLES: f64 = 0.037;
pub const TILE_OVERHEAD: f64 = 1.5;
/// For each further block of K, in which a tile must drain and refill the pipeline.
pub const K_BLOCK_OVERHEAD: f64 = 20.0;
/// For each row of C, and for each load or store of it.
pub const ROW_CYCLES: f64 = 0.49;
pub const STORE_CYCLES: f64 = 0.54;
/// For summing the lanes of one dot product, and for one sum of pairs.
pub const DOT_SUM_CYCLES: f64 = 2.0;
pub const PAIR_SUM_CYCLES: f64 = 2.7;
/// A prefetch holds a load port for as long as so many loads.
pub const PREFETCH_LOADS: f64 = 1.4;
/// A step of one row of a fringe takes as long as so many loads.
pub const FRINGE_STEP_LOADS: f64 = 2.5;

// Cycles for results that go through a buffer: for a vector, for an element, and for a tile.
pub const TRANSPOSED_STORE_CYCLES: f64 = 5.7;
pub const SCATTER_CYCLES: f64 = 2.0;
pub const STAGING_OVERHEAD: f64 = 4.4;

// Cycles of a packing loop: for each store, copied or transposed, and for each block.
pub const COPY_CYCLES: f64 = 1.0;
pub const TRANSPOSE_CYCLES: f64 = 2.9;
pub const PACKING_OVERHEAD: f64 = 25.0;
/// What is left of those if the microkernel does the packing.
pub const FUSED_SHARE: f64 = 0.59;

/// Misses begin at a cache's size over this, and are certain at its size times this. The outer
/// levels are vaguer, since their sets depend on which pages the system hands out.
pub const FIRST_LEVEL_BLUR: f64 = 1.5;
pub const OUTER_LEVEL_BLUR: f64 = 2.2;

/// The time of a line from the last level in the best pattern, over what its bandwidth gives.
pub const FAR_SCALE: f64 = 0.74;
/// The cost of a line that is written, over that of one that is read.
pub const STORE_WEIGHT: f64 = 1.3;
/// The same for a line of a block that nearly fits the second level, and is read again.
pub const REFETCH_WEIGHT: f64 = 0.63;
/// The same for a line of a packed C on its way to C.
pub const UNPACKING_WEIGHT: f64 = 5.7;

// What a line costs more, as a share: from memory, if no prefetcher foresees it, as part of the only
// stream, and if it misses the first-level TLB.
pub const MEMORY_PENALTY: f64 = 4.9;
pub const UNPREDICTED_PENALTY: f64 = 1.9;
pub const SINGLE_STREAM_PENALTY: f64 = 0.58;
pub const TLB_PENALTY: f64 = 1.0;

/// The pages of one operand for which the first-level TLB has room.
pub const TLB_ENTRIES: f64 = 52.0;
/// A stream of this length gets half of the prefetchers' help.
pub const RAMP_BYTES: f64 = 640.0;
/// Rows that span no more than this are a single stream to the prefetchers.
pub const SHORT_SPAN_BYTES: f64 = 960.0;
/// The share of a penalty that prefetch instructions remove.
pub const PREFETCH_GAIN: f64 = 0.19;
/// The share of a first reader's wait that later tiles do not make up for.
pub const STALL_SHARE: f64 = 0.87;
/// What tiles wait for each line of C from the second level and from beyond, over its transfer.
pub const NEAR_RESULT_STALL: f64 = 0.31;
pub const FAR_RESULT_STALL: f64 = 1.5;
/// The share of the latter that `prefetch_c` removes.
pub const RESULT_PREFETCH_GAIN: f64 = 0.36;
