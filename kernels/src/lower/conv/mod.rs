//! Lowers a convolution: other loops around the microkernel, the packing and the epilogue of a
//! product.
//!
//! ```text
//! direct                                       winograd
//!   for each part and image                      for each part and image
//!     for each block, in any order                 for each block of patches
//!       copy a slice             slice               copy slices, and transform them
//!       for each tile                                for each block of filters
//!         for channels and taps  taps                  for 16 positions: a macrokernel
//!           a K step, or         depthwise             transform back              transform
//!         epilogue and store                           epilogue and store
//! ```
//!
//! [`image`] addresses the input or its slice, and [`weights`] packs the filters.

mod depthwise;
mod direct;
mod image;
mod slice;
mod taps;
mod transform;
pub(super) mod weights;
mod winograd;

pub(super) use self::{direct::DirectLoops, winograd::WinogradLoops};
