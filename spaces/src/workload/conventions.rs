//! What several formats leave unsaid in the same way.

use tilewright_kernels::{Convolution, ElementType, Problem};

/// Sets the type of A, and that of B to the one that goes with it. Unsigned bytes are multiplied
/// only by signed ones, as in VNNI.
pub(super) fn set_dtypes(problem: &mut Problem, dtype: ElementType) {
    let b_dtype = if dtype == ElementType::U8 { ElementType::I8 } else { dtype };
    (problem.dtype, problem.b_dtype) = (dtype, b_dtype);
}

/// The padding that frameworks call `same`: the least that gives an output for each stride of the
/// input. Of an odd amount, the larger half goes at the end.
pub(super) fn same_pad(conv: &Convolution) -> [u32; 4] {
    let [down, across] = [(0, conv.height), (1, conv.width)].map(|(axis, size)| {
        let window = conv.kernel[axis].saturating_sub(1).saturating_mul(conv.dilation[axis]);
        let after_last_start = size.saturating_sub(1) % conv.stride[axis].max(1);
        window.saturating_sub(after_last_start)
    });
    [down / 2, across / 2, down.div_ceil(2), across.div_ceil(2)]
}

/// The `f64` with the shortest digits of a model's `f32`. So its 0.1 gives the same problem as a
/// typed 0.1 does, and not one with 0.10000000149.
pub(super) fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}
