//! ONNX Runtime's `MatMulNBits` and `MatMulInteger`, each in a model of one node.

mod nodes;
mod proto;
mod runtime;

use anyhow::Result;

pub use self::runtime::Runtime;
use super::Contender;
use crate::{dtype::Dtype, operands::Operands, shape::Shape};

const NAME: &str = "ONNX Runtime";

// Accuracy levels of `MatMulNBits`.
const KEEPS_A: i64 = 0;
const ROUNDS_A: i64 = 4;

pub fn suits(shape: &Shape) -> bool {
    let has_operator = shape.groups.is_some() || shape.dtype == Dtype::U8;
    has_operator && shape.const_b && shape.batch == 1 && shape.has_dense_a_and_c()
}

pub fn products<'a>(runtime: &Runtime, on: &'a Operands) -> Result<Vec<Contender<'a>>> {
    if !suits(on.shape) {
        return Ok(Vec::new());
    }
    let grouped = on.with_weights(|weights| {
        let levels = [KEEPS_A].into_iter().chain(weights.groups.rounds_a.then_some(ROUNDS_A));
        let models = levels.map(|level| nodes::grouped(on.shape, weights, level));
        models
            .map(|model| Ok(Contender::new(NAME, runtime.product::<f32, f32>(&model, on)?)))
            .collect()
    });
    grouped.unwrap_or_else(|| {
        let models = nodes::integer(on).into_iter();
        models
            .map(|model| Ok(Contender::new(NAME, runtime.product::<u8, i32>(&model, on)?)))
            .collect()
    })
}
