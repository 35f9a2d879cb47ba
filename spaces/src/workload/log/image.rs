//! The input or the output of a logged convolution: what layout a tag means for it, and what a
//! post-op's operand is.
//!
//! oneDNN's dimensions are the batch, the channels and then the pixels. A tag calls them `a`, `b`
//! and so on, and a mask has a bit for each.

use tilewright_kernels::{ImageLayout, Step};

const BATCH: u32 = 1;
const CHANNELS: u32 = 2;

pub(super) struct Image {
    /// The mask of the dimensions whose size is not 1. The place of any other means nothing.
    extended: u32,
}

impl Image {
    pub fn new(sizes: &[i64]) -> Self {
        Self { extended: sizes.iter().enumerate().map(|(at, &it)| u32::from(it != 1) << at).sum() }
    }

    /// Whether a plain tag gives the same order of elements as this layout.
    pub fn is_stored_as(&self, tag: &str, layout: ImageLayout) -> bool {
        let is_extended = |letter: &u8| {
            !(b'a'..=b'd').contains(letter) || self.extended >> (letter - b'a') & 1 == 1
        };
        let order = if layout == ImageLayout::Nchw { "abcd" } else { "acdb" };
        !tag.is_empty() && tag.bytes().filter(is_extended).eq(order.bytes().filter(is_extended))
    }

    /// The step for `binary_add` or `binary_mul` on this output, whose layout is `own`. `fields`
    /// are the operand's type and mask, and perhaps its tag and its strides.
    pub fn binary(&self, adds: bool, fields: &[&str], own: ImageLayout) -> Option<Step> {
        let ["f32", mask, storage @ ..] = fields else { return None };
        let (mask, pixels) = (mask.parse::<u32>().ok()?, self.extended & !(BATCH | CHANNELS));
        if mask == self.extended & CHANNELS {
            return Some(if adds { Step::Bias } else { Step::ScaleN });
        } else if mask | BATCH != self.extended | BATCH {
            return (!adds && mask == pixels).then_some(Step::ScaleM);
        }
        let layout = match storage {
            [] | ["any"] => own,
            [tag] if is_blocked(tag) => own,
            [tag] => [own, ImageLayout::Nhwc, ImageLayout::Nchw]
                .into_iter()
                .find(|&layout| self.is_stored_as(tag, layout))?,
            _ => return None,
        };
        if adds {
            Some(layout.residual())
        } else {
            (layout == ImageLayout::Nhwc).then_some(Step::Mul)
        }
    }
}

/// A capital marks a dimension that is split into blocks.
pub(super) fn is_blocked(tag: &str) -> bool {
    tag.bytes().any(|letter| letter.is_ascii_uppercase())
}
