//! What can be said about configs without measuring: a good guess, and the values worth trying.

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
