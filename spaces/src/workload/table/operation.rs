//! What a row describes: a product or a convolution.

use strum::{Display, VariantArray};
use tilewright_kernels::{Problem, UnknownName};

use super::Cause;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Operation {
    Matmul,
    Conv,
}

impl Operation {
    pub fn of(problem: &Problem) -> Self {
        if problem.conv.is_some() { Self::Conv } else { Self::Matmul }
    }

    /// From a cell of the column `op`, which may have a framework's name for the layer.
    pub fn named(text: &str) -> Result<Self, Cause> {
        match text.to_lowercase().as_str() {
            "matmul" | "mm" | "gemm" | "product" | "linear" | "dense" => Ok(Self::Matmul),
            "conv" | "conv2d" | "convolution" => Ok(Self::Conv),
            _ => Err(UnknownName::new("operation", text, Self::VARIANTS).into()),
        }
    }
}
