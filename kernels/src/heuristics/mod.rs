//! What can be said about configs without measuring: the default, and the values worth trying.
//!
//! The default comes from an analytical model, in the spirit of Low et al., "Analytical Modeling Is
//! Enough for High-Performance BLIS" (2016). [`tiles`] enumerates the register tiles,
//! [`schedule`] and [`prefetch`] the loops around each, and [`cost`] estimates their cycles.
//! [`grouped`] does all three for weights that are quantised in groups, and [`conv`] for
//! convolutions.
//!
//! Nothing here decides what is legal, or what code a config gives. So a change here makes no
//! stored winner stale.

mod adapt;
mod complete;
mod conv;
mod cost;
mod default;
mod grouped;
mod parts;
mod prefetch;
mod schedule;
mod tiles;
mod values;

pub use self::{
    adapt::adapt_config,
    complete::complete_config,
    default::{default_config, likely_configs},
    parts::{cut_for_threads, recut_for_threads, worthwhile_parts},
    values::knob_values,
};
