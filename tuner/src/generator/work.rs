//! The arithmetic and the traffic of one call, from which its speed and its limit follow.

use tilewright_kernels::{Problem, Size};

use crate::provider::Work;

pub(super) fn of(problem: &Problem) -> Work {
    let is_range = |size| matches!(size, Size::Dynamic { min, max } if min < max);
    Work {
        flops: problem.largest_sizes().flops(),
        needed_flops: problem.needed_flops(problem.largest_sizes()),
        bytes: problem.needed_bytes().iter().sum(),
        is_range: problem.dimensions().into_iter().any(is_range),
    }
}
