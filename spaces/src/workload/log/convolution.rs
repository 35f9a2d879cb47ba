//! Translates a record of oneDNN's forward convolution.

use tilewright_kernels::ImageLayout;

use super::{GARBLED, image::Image, memory::Memory, post_ops::PostOps};
use crate::workload::{
    descriptor::Descriptor,
    findings::{Skip, Translation},
};

pub(super) fn interpret(
    sizes: &str,
    [input, weights, output]: [&Memory; 3],
    bias: Option<&Memory>,
    attributes: &str,
) -> Result<Translation, Skip> {
    // A log always has the batch. Without it, benchdnn's default would hide the damage.
    let descriptor = Descriptor::parse(sizes).filter(|_| sizes.contains("mb"));
    let descriptor = descriptor.ok_or_else(|| Skip::new(GARBLED))?;
    descriptor.check_rank()?;
    let mut types = [input, weights, output].into_iter().chain(bias).map(|memory| memory.dtype);
    if let Some(dtype) = types.find(|&dtype| dtype != "f32") {
        return Err(Skip(format!("a convolution of {dtype}")));
    }
    let images = descriptor.image_sizes().map(|sizes| Image::new(&sizes));
    let layout = layout([(input, &images[0]), (output, &images[1])])?;
    let mut translation = Translation::from(descriptor.problem(layout)?);
    if input.is_reordered() || output.is_reordered() {
        translation
            .omitted
            .push(format!("a convolution's blocked layout, and read it as {layout}"));
    }
    let mut post_ops = PostOps { translation: &mut translation, rank: 2, image: Some(&images[1]) };
    post_ops.apply(bias.map(|_| None), attributes, output.dtype);
    Ok(translation)
}

/// The layout of the input and the output. A blocked one is oneDNN's own choice, so it yields to
/// the other, or else to NHWC, which is nearest to it.
fn layout(sides: [(&Memory, &Image); 2]) -> Result<ImageLayout, Skip> {
    if sides.iter().any(|(memory, _)| memory.strides.is_some()) {
        return Err(Skip::new("a convolution of images with gaps"));
    }
    let fits = |&layout: &ImageLayout| {
        sides
            .iter()
            .all(|(memory, image)| memory.is_reordered() || image.is_stored_as(memory.tag, layout))
    };
    let [from, to] = sides.map(|(memory, _)| memory.tag);
    let found = [ImageLayout::Nhwc, ImageLayout::Nchw].into_iter().find(fits);
    found.ok_or_else(|| Skip(format!("a convolution from the layout {from} to {to}")))
}
