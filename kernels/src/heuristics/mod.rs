//! What can be said about configs without measuring: the default, and the values worth trying.
//!
//! The default comes from an analytical model, in the spirit of Low et al., "Analytical Modeling Is
//! Enough for High-Performance BLIS" (2016). [`default`] enumerates the register tiles,
//! [`blocking`] derives each one's packing and cache blocks, and [`cost`] estimates its cycles.
//!
//! Nothing here decides what is legal, or what code a config gives. So a change here makes no
//! stored winner stale.

mod adapt;
mod blocking;
mod complete;
mod cost;
mod default;
mod parts;
mod values;

pub use self::{
    adapt::adapt_config,
    complete::complete_config,
    default::{default_config, likely_configs},
    parts::cut_for_threads,
    values::knob_values,
};
