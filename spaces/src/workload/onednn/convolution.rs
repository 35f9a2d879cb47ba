//! Translates a forward convolution, without its attributes.
//!
//! The dimensions of an image are the batch, the channels and then the pixels, whatever its layout.

use tilewright_kernels::{ImageLayout, Size};

use super::{Memory, Primitive, descriptor::Descriptor};
use crate::workload::{
    findings::{Skip, Translation},
    strided::{Extent, Folding},
};

/// If `calls` is 1, each image is a call.
pub(super) fn translate(
    primitive: &Primitive,
    descriptor: &Descriptor,
    calls: usize,
) -> Result<(Translation, Folding), Skip> {
    descriptor.check_rank()?;
    let mut types = primitive.memories.iter().chain(&primitive.bias).map(|memory| memory.dtype);
    if let Some(dtype) = types.find(|&dtype| dtype != "f32") {
        return Err(Skip(format!("a convolution of {dtype}")));
    }
    let ([input, _, output], [from, mut to]) =
        (primitive.memories, descriptor.image_sizes().map(image));
    let layout = layout([(input, &from), (output, &to)])?;
    let mut translation = Translation::from(descriptor.problem(layout)?);
    if input.is_blocked() || output.is_blocked() {
        translation.leave_out(format!("a convolution's blocked layout, and read it as {layout}"));
    }
    if calls > 0 {
        translation.problem.batch = Size::Static(1);
        translation.repeat(to.sizes[0].size());
        to.batch.clear();
    }
    Ok((translation, to))
}

/// A pixel is a row, and a channel a column.
fn image(sizes: Vec<Extent>) -> Folding {
    let rows = (2..sizes.len()).rev().collect();
    Folding { sizes, columns: vec![1], rows, batch: vec![0], is_exchanged: false }
}

/// The layout of the input and the output. One that is oneDNN's own choice yields to the other, or
/// else to NHWC, which is nearest to its blocked layouts.
fn layout(sides: [(Memory, &Folding); 2]) -> Result<ImageLayout, Skip> {
    let fits = |&layout: &ImageLayout| {
        sides.iter().all(|(memory, image)| {
            let order = if layout == ImageLayout::Nhwc {
                image.matrix()
            } else {
                image.transposed_matrix()
            };
            memory.is_free()
                || memory.tensor(&image.sizes).is_some_and(|it| it.is_contiguous(order))
        })
    };
    let [from, to] = sides.map(|(memory, _)| memory);
    let misfit = || match from.strides.is_empty() && to.strides.is_empty() {
        true => Skip(format!("a convolution from the layout {} to {}", from.tag, to.tag)),
        false => Skip::new("a convolution of images with gaps"),
    };
    [ImageLayout::Nhwc, ImageLayout::Nchw].into_iter().find(fits).ok_or_else(misfit)
}
