//! The arithmetic and the traffic of one call, from which its speed and its limit follow.
//!
//! Speeds are given in the nominal operations, `2 x batch x m x n x k`, as other libraries give
//! them. A convolution's kernel may do fewer, and read less than its whole operands. So the limit
//! counts only what no kernel can leave out. It belongs to the problem and not to a config, so that
//! a direct kernel at the peak does not end a search in which Winograd's algorithm could win.

use tilewright_kernels::{Convolution, Problem, Size, Sizes};

use crate::provider::Work;

/// The multiplications of Winograd's F(2x2, 3x3) for 2x2 pixels, one channel and one filter.
const WINOGRAD_PRODUCTS: u64 = 16;

pub(super) fn of(problem: &Problem) -> Work {
    let is_range = |size| matches!(size, Size::Dynamic { min, max } if min < max);
    Work {
        flops: problem.largest_sizes().flops(),
        needed_flops: needed_flops(problem, problem.largest_sizes()),
        bytes: needed_bytes(problem).iter().sum(),
        is_range: problem.dimensions().into_iter().any(is_range),
    }
}

/// The fewest operations of any kernel, in a call with these sizes.
pub(super) fn needed_flops(problem: &Problem, sizes: Sizes) -> f64 {
    let Some(conv) = &problem.conv else { return sizes.flops() };
    let direct: f64 = Reach::of(conv).iter().map(|it| it.products as f64).product();
    let patches: u64 = conv.output().iter().map(|&it| u64::from(it).div_ceil(2)).product();
    let winograd = allows_winograd(conv).then_some((WINOGRAD_PRODUCTS * patches) as f64);
    let pairs = f64::from(conv.channels / conv.groups) * f64::from(conv.filters);
    2.0 * sizes.batch as f64 * pairs * winograd.map_or(direct, |it| it.min(direct))
}

/// The bytes of A, B and C that every kernel touches, at the largest sizes.
pub(super) fn needed_bytes(problem: &Problem) -> [u64; 3] {
    let [a, b, c] = problem.operand_bytes();
    let Some(conv) = &problem.conv else { return [a, b, c] };
    let ([down, across], area) =
        (Reach::of(conv), |it: [u32; 2]| it.map(u64::from).iter().product::<u64>());
    let input = a / area([conv.height, conv.width]) * down.pixels * across.pixels;
    [input, b / area(conv.kernel) * down.taps * across.taps, c]
}

fn allows_winograd(conv: &Convolution) -> bool {
    let form = (conv.kernel, conv.stride, conv.dilation, conv.groups);
    conv.winograd && form == ([3; 2], [1; 2], [1; 2], 1)
}

/// What the windows along one axis find inside the input.
struct Reach {
    /// The pairs of an output and a tap that lie outside the padding.
    products: u64,
    /// The taps that are in any such pair.
    taps: u64,
    /// The positions of the input that are in any. Windows that overlap count as covering it.
    pixels: u64,
}

impl Reach {
    /// Down the image, and across it.
    fn of(conv: &Convolution) -> [Self; 2] {
        [0, 1].map(|axis| {
            let size = u64::from([conv.height, conv.width][axis]);
            let [pad, stride, dilation, outputs] =
                [conv.pad[axis], conv.stride[axis], conv.dilation[axis], conv.output()[axis]]
                    .map(u64::from);
            let inside = |tap: u64| {
                let before =
                    |end: u64| end.saturating_sub(tap * dilation).div_ceil(stride).min(outputs);
                before(pad + size) - before(pad)
            };
            let counts = (0..conv.kernel[axis].into()).map(inside);
            let (products, taps) = (counts.clone().sum(), counts.filter(|&it| it > 0).count());
            Self { products, taps: taps as u64, pixels: size.min(products) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(words: &str) -> Problem {
        format!("conv 2x4x8x8 filters=4 {words}").parse().unwrap()
    }

    #[test]
    fn the_limit_counts_neither_the_padding_nor_what_winograd_saves() {
        for (words, share) in [
            ("kernel=3", 16.0 / 36.0),
            ("kernel=3 winograd=0", 1.0),
            ("kernel=3 pad=1 groups=4", (22.0 * 22.0) / (24.0 * 24.0)),
            ("kernel=3 stride=2 pad=1", (11.0 * 11.0) / (12.0 * 12.0)),
            ("kernel=3 dilation=8 pad=8", 1.0 / 9.0),
        ] {
            assert_eq!(of(&problem(words)).needed_share(), share, "{words}");
        }
        assert_eq!(of(&Problem::new(3, 5, 7)).needed_share(), 1.0);
    }

    #[test]
    fn nor_what_no_window_reads() {
        assert_eq!(needed_bytes(&problem("kernel=3 pad=1")), [2048, 576, 2048]);
        assert_eq!(needed_bytes(&problem("kernel=1 stride=2")), [512, 64, 512]);
        assert_eq!(needed_bytes(&problem("kernel=3 dilation=8 pad=8")), [2048, 64, 2048]);
    }
}
