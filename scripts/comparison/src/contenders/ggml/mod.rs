//! The products of llama.cpp's ggml on Q4_0 and Q8_0 weights, both plain and repacked.

mod backend;
mod blocks;

use anyhow::Result;

pub use self::backend::Ggml;
use super::Contender;
use crate::{groups::ScaleType, operands::Operands, shape::Shape};

/// ggml always rounds A. Its blocks have an `f16` scale and no zero point, and cannot be cut short.
pub fn suits(shape: &Shape) -> bool {
    let fills_blocks = |count: usize| count.is_multiple_of(blocks::LENGTH);
    shape.groups.is_some_and(|groups| {
        let has_the_format = groups.scale_type == ScaleType::F16 && !groups.has_zeros;
        has_the_format && groups.rounds_a && fills_blocks(groups.size) && fills_blocks(shape.k)
    }) && shape.has_dense_a_and_c()
}

/// One for each of ggml's layouts that has a kernel for this shape on this CPU.
pub fn products<'a>(ggml: &Ggml, on: &'a Operands) -> Result<Vec<Contender<'a>>> {
    let encode = || on.with_weights(|weights| blocks::encode(weights, on.shape.n, on.shape.k));
    let Some(blocks) = suits(on.shape).then(encode).flatten() else { return Ok(Vec::new()) };
    let products = ggml.layouts.iter().map(|&layout| ggml.product(on, &blocks, layout));
    let products = products.filter_map(Result::transpose);
    products.map(|product| Ok(Contender::new("ggml", product?))).collect()
}
