//! Says in sentences what a convolution's kernel computes, for the documentation in an export.
//!
//! The shapes of its operands stand with their parameters.

use tilewright_kernels::Convolution;

/// `uses_winograd` says whether the kernel of any target does.
pub(super) fn definition(conv: &Convolution, uses_winograd: bool) -> Vec<String> {
    let pairs = [conv.kernel, conv.stride, conv.dilation];
    let [kernel, stride, dilation] = pairs.map(|[down, across]| format!("{down}x{across}"));
    let window = format!(
        "A convolution with unflipped {kernel} filters, a stride of {stride} and a dilation \
         of {dilation}."
    );
    let rounding = "It uses Winograd's algorithm, which rounds differently from a direct sum.";
    let sentences =
        [Some(window), padding(conv), groups(conv), uses_winograd.then(|| rounding.into())];
    sentences.into_iter().flatten().collect()
}

fn padding(conv: &Convolution) -> Option<String> {
    let [top, left, bottom, right] = conv.pad;
    let sides = format!("top {top}, left {left}, bottom {bottom}, right {right}");
    (conv.pad != [0; 4]).then(|| format!("It pads the input with zeros itself: {sides}."))
}

fn groups(conv: &Convolution) -> Option<String> {
    let groups = Some(conv.groups).filter(|&groups| groups > 1)?;
    Some(format!(
        "Channels and filters fall into {groups} consecutive groups. A filter reads only its own."
    ))
}
