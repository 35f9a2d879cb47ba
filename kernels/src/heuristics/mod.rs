//! What can be said about configs without measuring: a good guess, and the values worth trying.

mod complete;
mod default;
mod guess;
mod parts;
mod values;

pub use self::{
    complete::complete_config,
    default::{default_config, likely_configs},
    parts::cut_for_threads,
    values::knob_values,
};
