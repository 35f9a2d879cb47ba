//! Frames as tables and sentences for people, the same in a terminal and on a page.
//!
//! A row's name is followed by its result, and only then by the details. The rows that matter most
//! come first, so a table that is cut short still has them.

mod advice;
mod columns;
mod comparison;
pub(super) mod knobs;
mod machines;
mod remark;
mod section;
mod winners;

pub(super) use self::columns::failures;
pub(crate) use self::{
    advice::progress,
    comparison::comparison,
    knobs::knobs,
    machines::machines,
    remark::{Remark, Tone},
    section::{Line, Section, Title},
    winners::{buckets, summary},
};
