//! A convolution and its epilogue in `f64`, straight from the definition.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use super::EPSILONS;
use crate::{
    convolution::{Convolution, Image, Step},
    operands::{Memory, Operands},
    shape::{A, B},
};

const UNIT: f64 = EPSILONS * f32::EPSILON as f64;

/// No step is steeper: GELU reaches 1.13, and factors lie within -1 to 1.
const SLOPE: f64 = 1.2;

// SAFETY: this is the signature in math.h, and any argument is allowed.
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
}

/// The value and the tolerance of each element of the output, in stored order.
pub fn expected(conv: &Convolution, on: &Operands) -> Vec<(f64, f64)> {
    let output = conv.output(on.shape.batch);
    // Winograd's algorithm mixes neighbouring windows, so an element's own terms do not bound its
    // error. No term is above 1.
    let tolerance = UNIT * on.shape.k as f64;
    let mut expected = Vec::from_iter(sums(conv, on).into_iter().map(|sum| (sum, tolerance)));
    let mut memories = on.epilogue.iter();
    for &step in &conv.epilogue {
        let operand = step.operand(output).and_then(|image| Some((image, widen(memories.next()?))));
        for at in places(output.sizes) {
            let (value, tolerance) = &mut expected[output.index(at)];
            let other = operand.as_ref().map_or(0.0, |(image, all)| all[image.index(at)]);
            *tolerance = SLOPE * *tolerance + UNIT * (1.0 + value.abs());
            *value = apply(step, *value, other);
        }
    }
    expected
}

fn sums(conv: &Convolution, on: &Operands) -> Vec<f64> {
    let [input, weights] = [A, B].map(|operand| widen(&on.memories[operand]));
    let (image, output) = (conv.input(on.shape.batch), conv.output(on.shape.batch));
    let ([batch, filters, height, width], mut sums) = (output.sizes, vec![0.0; output.elements()]);
    let group_filters = filters / conv.groups;
    for at @ [member, group, y, x] in places([batch, conv.groups, height, width]) {
        let window = window(conv, image, &input, at);
        for filter in group * group_filters..(group + 1) * group_filters {
            let terms = window.iter().zip(&weights[filter * window.len()..]);
            sums[output.index([member, filter, y, x])] = terms.map(|(a, b)| a * b).sum();
        }
    }
    sums
}

/// The inputs of one group under one pixel of the output, in the order of a filter's weights.
fn window(conv: &Convolution, image: Image, input: &[f64], at: [usize; 4]) -> Vec<f64> {
    let ([member, group, y, x], channels) = (at, conv.channels / conv.groups);
    let position = |axis: usize, output: usize, tap: usize| {
        let padded = output * conv.stride[axis] + tap * conv.dilation[axis];
        padded.checked_sub(conv.pad[axis]).filter(|&it| it < image.sizes[2 + axis])
    };
    let value = |[_, channel, down, across]: [usize; 4]| {
        let at =
            [member, group * channels + channel, position(0, y, down)?, position(1, x, across)?];
        Some(input[image.index(at)])
    };
    places([1, channels, conv.kernel[0], conv.kernel[1]])
        .map(|tap| value(tap).unwrap_or(0.0))
        .collect()
}

fn apply(step: Step, x: f64, operand: f64) -> f64 {
    match step {
        Step::Add(_) => x + operand,
        Step::Multiply(_) => x * operand,
        Step::Relu => x.max(0.0),
        Step::Clamp(low, high) => x.clamp(low.into(), high.into()),
        Step::Gelu => x * (1.0 + erf(x / SQRT_2)) / 2.0,
        Step::GeluTanh => x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()) / 2.0,
        Step::Silu => x / (1.0 + (-x).exp()),
    }
}

/// Every index within these sizes, with the last changing fastest.
fn places([a, b, c, d]: [usize; 4]) -> impl Iterator<Item = [usize; 4]> {
    (0..a * b * c * d).map(move |at| [at / (b * c * d), at / (c * d) % b, at / d % c, at % d])
}

fn widen(memory: &Memory) -> Vec<f64> {
    memory.with(|all| bytemuck::cast_slice::<_, f32>(all).iter().map(|&it| it.into()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        reference::Reference,
        shape::{C, Shape},
    };

    fn fill(memory: &Memory, values: &[f32]) {
        memory.with(|all| all.copy_from_slice(bytemuck::cast_slice(values)));
    }

    /// Each of two channels of 1x4 has its own filter, whose taps fall on the pixels -1 and 1, and
    /// then on 1 and 3. So the sums are 20 and 42, and -6 and -2.
    fn accepts(layout: &str, input: [f32; 8], output: [f32; 4]) -> bool {
        let shape = Shape::convolution_example(layout, "bias+add_t+clamp(0:50)");
        let on = Operands::random(&shape, 0).unwrap();
        fill(&on.memories[A], &input);
        fill(&on.memories[B], &[1.0, 10.0, 1.0, -1.0]);
        fill(&on.epilogue[0], &[0.5, 3.0]);
        fill(&on.epilogue[1], &[1.0, 9.0, 2.0, 4.0]);
        Reference::new(&on).accepts(|| fill(&on.memories[C], &output))
    }

    #[test]
    fn a_worked_example_passes_only_in_its_own_layout() {
        let (planes, pixels) = ([1., 2., 3., 4., 5., 6., 7., 8.], [1., 5., 2., 6., 3., 7., 4., 8.]);
        assert!(accepts("nchw", planes, [21.5, 50.0, 0.0, 5.0]));
        assert!(accepts("nhwc", pixels, [21.5, 0.0, 50.0, 5.0]));
        assert!(!accepts("nhwc", pixels, [21.5, 50.0, 0.0, 5.0]));
        assert!(!accepts("nchw", planes, [21.5, 50.0, 0.0, 5.001]));
    }
}
