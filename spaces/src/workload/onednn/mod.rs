//! oneDNN's primitives, which its logs and benchdnn's files both describe.
//!
//! A reader fills in a [`Primitive`], and [`Primitive::translate`] gives its problem. That
//! addresses no element that the primitive does not. Whatever it cannot express is named in a note.

mod attributes;
mod convolution;
mod descriptor;
mod epilogue;
mod memory;
mod operands;
mod post_ops;
mod product;
mod scales;
mod shape;

pub(super) use self::{attributes::Attributes, memory::Memory, shape::Shape};
use super::findings::{Skip, Translation};

pub(super) struct Primitive<'a> {
    pub shape: &'a Shape,
    /// The source, the weights and the destination.
    pub memories: [Memory<'a>; 3],
    pub bias: Option<Memory<'a>>,
    pub attributes: Attributes,
    /// Its propagation kind is inference, so an inner product's weights are constant.
    pub is_inference: bool,
}

impl Primitive<'_> {
    /// A post-op's operand may be broadcast along the batch in a way that no step can read, unless
    /// the outer dimensions of the batch become separate calls. So this tries each number of those,
    /// at most ten, and takes the lowest that gives the fewest notes.
    pub fn translate(&self) -> Result<Translation, Skip> {
        let mut best = self.with_calls(0)?;
        for calls in 1..=self.shape.batch_rank() {
            if best.notes.is_empty() {
                break;
            }
            if let Ok(other) = self.with_calls(calls) {
                best = if other.notes.len() < best.notes.len() { other } else { best };
            }
        }
        Ok(best)
    }

    /// The translation in which at least the first `calls` dimensions of the batch become calls.
    fn with_calls(&self, calls: usize) -> Result<Translation, Skip> {
        let (translation, folding) = match self.shape {
            Shape::Matmul(sizes) => product::matmul(self, sizes, calls)?,
            Shape::InnerProduct(sizes) => product::inner_product(self, sizes)?,
            Shape::Convolution(descriptor) => convolution::translate(self, descriptor, calls)?,
        };
        Ok(epilogue::complete(translation, self, &folding))
    }
}
