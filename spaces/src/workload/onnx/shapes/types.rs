//! The element type of each output of a node.

use crate::workload::onnx::proto::{
    DataType::{self, Bool, Float, Int32, Int64, Uint8, Undefined},
    Node,
};

/// Most operators keep the type of their first input.
pub(super) fn of_output(node: &Node, inputs: &[DataType], place: usize) -> DataType {
    let input = |index: usize| inputs.get(index).copied().unwrap_or(Undefined);
    let named = |name| {
        let number = node.int(name)?.try_into().ok()?;
        Some(<DataType as TryFrom<i32>>::try_from(number).unwrap_or(Undefined))
    };
    match (node.op(), place) {
        ("" | "If" | "Loop" | "Scan" | "Constant" | "BitCast", _) => Undefined,
        ("Cast", _) => named("to").unwrap_or(Undefined),
        ("Shape" | "Size" | "NonZero" | "ArgMax" | "ArgMin" | "NonMaxSuppression", _) => Int64,
        ("TopK" | "MaxPool" | "Unique", 1..) => Int64,
        ("Equal" | "Less" | "LessOrEqual" | "Greater" | "GreaterOrEqual", _) => Bool,
        ("IsNaN" | "IsInf", _) | ("Dropout", 1) => Bool,
        ("MatMulInteger" | "ConvInteger", _) => Int32,
        ("DynamicQuantizeLinear", 0 | 2) => Uint8,
        ("QuantizeLinear", _) => input(2),
        ("DequantizeLinear", _) => {
            named("output_dtype").filter(|&it| it != Undefined).unwrap_or(input(1))
        }
        ("Where" | "CastLike", _) => input(1),
        ("OneHot" | "MatMulIntegerToFloat" | "GatherBlockQuantized", _) => input(2),
        ("EmbedLayerNormalization", 1) => Int32,
        ("EmbedLayerNormalization", _) => input(2),
        ("ConstantOfShape", _) => {
            node.attribute("value").and_then(|it| it.t.as_ref()).map_or(Float, |it| it.data_type())
        }
        ("RandomNormal" | "RandomUniform", _) => named("dtype").unwrap_or(Float),
        _ => named("dtype").unwrap_or(input(0)),
    }
}
