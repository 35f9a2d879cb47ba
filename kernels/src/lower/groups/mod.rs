//! Lowers what is particular to weights that are quantised in groups.
//!
//! The loops over blocks and tiles, the K step and the output are those of any product.
//! [`GroupPlan`](crate::plan::GroupPlan) explains the arithmetic.
//!
//! | Module | Emits |
//! |---|---|
//! | [`prepack`] | `pack_b`, which writes what [`layout`] describes |
//! | [`rounding`] | The packing of an A that is rounded to bytes |
//! | [`microkernel`] | The loop over groups and spans, and the fold |

mod layout;
mod microkernel;
mod prepack;
mod rounding;

pub(super) use self::{
    layout::{PackedWeights, rounded_rows},
    microkernel::GroupedMicrokernel,
    prepack::pack_weights,
    rounding::pack_or_round,
};
