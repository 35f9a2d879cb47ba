//! What the reader makes of one costly operation.

use tilewright_kernels::Problem;

use super::named_convolutions::NamedConvolution;
use crate::workload::findings::Skip;

/// Its problem, without the steps that follow it, or why it has none.
pub(super) type Reading = Result<(Kind, Problem), Skip>;

/// What is needed to find those steps.
pub(super) enum Kind {
    /// With the dimension of its result that runs along N, if there is one.
    Product(Option<usize>),
    Convolution(&'static NamedConvolution),
}
