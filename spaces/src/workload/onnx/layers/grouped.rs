//! Reads `MatMulNBits`, whose weights have a scale for each group along K.

use tilewright_kernels::{ElementType, Problem};

use super::{epilogue, layer::Layer, reader::Reader};
use crate::workload::{findings::Skip, onnx::proto::DataType};

/// The `accuracy_level` that lets the runtime round A to bytes.
const ROUNDS_TO_BYTES: i64 = 4;

pub(super) fn read(reader: &mut Reader, index: usize) -> Result<Layer, Skip> {
    let node = reader.graph.node(index);
    let skip = |what: &str| Skip(format!("MatMulNBits {what}"));
    let size = |name| {
        node.int(name)
            .and_then(|it| u32::try_from(it).ok())
            .ok_or_else(|| skip(&format!("without {name}")))
    };
    let ((b, _), (scales, scale_tensor)) = (reader.weights(node, 1)?, reader.weights(node, 2)?);
    let zeros = node.optional_input(3).map(|_| reader.weights(node, 3)).transpose()?;
    if scale_tensor.data_type() != DataType::Float {
        return Err(skip(&format!("of {}", scale_tensor.data_type())));
    } else if zeros.is_some_and(|(_, tensor)| tensor.data_type() != DataType::Uint8) {
        return Err(skip("whose zero points are floats"));
    } else if node.optional_input(4).is_some() {
        return Err(skip("whose groups are reordered by g_idx"));
    }
    let b_dtype = match node.int("bits").unwrap_or(4) {
        4 => ElementType::U4,
        8 => ElementType::I8,
        bits => return Err(skip(&format!("of {bits} bits"))),
    };
    let mut problem =
        Problem::new(reader.rows(node)?, u64::from(size("N")?), u64::from(size("K")?));
    (problem.const_b, problem.trans_b, problem.b_dtype) = (true, true, b_dtype);
    (problem.b_group, problem.b_zero) = (Some(size("block_size")?), zeros.is_some());
    problem.a_quant =
        (node.int("accuracy_level") == Some(ROUNDS_TO_BYTES)).then_some(ElementType::I8);

    let mut layer = reader.start(index, problem.normalized()?, &[node.input(0), b, scales]);
    layer.inputs.extend(zeros.map(|(name, _)| name.into()));
    epilogue::add_own(reader, &mut layer, &[node.optional_input(5)]);
    epilogue::extend(reader, &mut layer);
    Ok(layer)
}
