//! What the reader makes of one costly operation.

use super::named_convolutions::NamedConvolution;
use crate::workload::findings::{Skip, Translation};

/// Its problem, without the steps that follow it, or why it has none.
pub(super) type Reading = Result<(Kind, Translation), Skip>;

/// What is needed to find those steps.
pub(super) enum Kind {
    /// With the dimension of its result that runs along N, if there is one.
    Product(Option<usize>),
    /// A product whose result is not that of one call, or not laid out as a step's operand is.
    Unfused,
    Convolution(&'static NamedConvolution),
}
