//! Reads dynamically quantised products: `MatMulInteger` with the `Cast` and the `Mul` that make
//! floats of it, and ONNX Runtime's fused forms of those.
//!
//! The kernel multiplies the stored integers. The zero point of A then amounts to a bias, and those
//! of B, unless they are 0, to a whole matrix. Unsigned weights count as signed ones, 128 less.

use tilewright_kernels::{ElementType, Problem, Step};

use super::{epilogue, layer::Layer, reader::Reader};
use crate::workload::{
    findings::Skip,
    onnx::{
        proto::{DataType, Node, Tensor},
        shapes::Axis,
    },
};

/// Since this operator set, ONNX has `DynamicQuantizeLinear`.
const QUANTIZES_SINCE: i64 = 11;

/// The inputs beside A and B.
struct Parameters<'a> {
    a_zero: Option<&'a str>,
    b_zero: Option<&'a str>,
    /// Their product turns sums into floats.
    scales: Vec<&'a str>,
    bias: Option<&'a str>,
}

impl<'a> Parameters<'a> {
    fn of(node: &'a Node) -> Self {
        let input = |index| node.optional_input(index);
        let (a_zero, b_zero, scales, bias) = match node.op() {
            "MatMulInteger" => (input(2), input(3), Vec::new(), None),
            "MatMulIntegerToFloat" => {
                (input(4), input(5), vec![node.input(2), node.input(3)], input(6))
            }
            _ => (None, input(3), vec![node.input(2)], input(4)),
        };
        Self { a_zero, b_zero, scales, bias }
    }
}

pub(super) fn read(reader: &mut Reader, index: usize) -> Result<Layer, Skip> {
    let node = reader.graph.node(index);
    let (mut parameters, (b, weights)) = (Parameters::of(node), reader.weights(node, 1)?);
    let problem = problem(reader, node, weights)?;
    let mut layer = reader.start(index, problem, &[node.input(0), b]);
    let have_shapes = parameters.a_zero.is_none_or(|name| reader.has_one_value(name))
        && parameters
            .scales
            .iter()
            .chain(&parameters.b_zero)
            .all(|it| is_parameter(reader, &layer, it));
    if !have_shapes
        || parameters.scales.iter().any(|it| reader.shapes.data_type(it) != DataType::Float)
    {
        return Err(Skip(format!(
            "{} with scales or zero points of this shape or type",
            node.op()
        )));
    }
    let is_centred = is_centred(reader, weights, parameters.b_zero);
    layer.problem.epilogue.0.push(if is_centred { Step::Bias } else { Step::Add });
    if parameters.scales.is_empty() {
        parameters.scales = take_scaling(reader, &mut layer).unwrap_or_default();
    }
    if parameters.scales.is_empty() {
        layer.obstacle = Some("its sums stay integers".into());
        return Ok(layer);
    }
    layer.problem.epilogue.0.push(Step::Dequant);
    add_inputs(reader, &mut layer, &parameters);
    if !is_centred {
        layer.obstacle = Some(
            "its own kernels are faster for weights with zero points; quantise them symmetrically, as QInt8"
                .into(),
        );
    }
    epilogue::add_own(reader, &mut layer, &[parameters.bias]);
    epilogue::extend(reader, &mut layer);
    Ok(layer)
}

fn problem(reader: &mut Reader, node: &Node, weights: &Tensor) -> Result<Problem, Skip> {
    let (&[k @ (0..), n @ (0..)], DataType::Int8 | DataType::Uint8) =
        (&weights.dims[..], weights.data_type())
    else {
        return Err(Skip(format!("{} whose weights are no matrix of bytes", node.op())));
    };
    let mut problem = Problem::new(reader.rows(node)?, n.cast_unsigned(), k.cast_unsigned());
    problem.dtype = match reader.shapes.data_type(node.input(0)) {
        _ if node.op() == "DynamicQuantizeMatMul" => ElementType::U8,
        DataType::Uint8 => ElementType::U8,
        DataType::Int8 => ElementType::I8,
        other => return Err(Skip(format!("{} of {other}", node.op()))),
    };
    (problem.b_dtype, problem.const_b) = (ElementType::I8, true);
    let offset = offset(weights);
    if reader
        .graph
        .file
        .all_bytes(weights, |byte| (-64..=64).contains(&(byte ^ offset).cast_signed()))
    {
        problem.b_bits = 7;
    }
    Ok(problem)
}

/// The stored byte that counts as 0.
fn offset(weights: &Tensor) -> u8 {
    if weights.data_type() == DataType::Uint8 { 0x80 } else { 0 }
}

/// Whether the zero points of B are constant, and all count as 0.
fn is_centred(reader: &Reader, weights: &Tensor, zeros: Option<&str>) -> bool {
    zeros.map_or(offset(weights) == 0, |name| {
        let zeros = reader.graph.constant(reader.graph.original(name));
        zeros
            .is_some_and(|zeros| reader.graph.file.all_bytes(zeros, |byte| byte == offset(weights)))
    })
}

/// Whether it has the shape of a scale or a zero point: one value, or one for each column.
fn is_parameter(reader: &Reader, layer: &Layer, value: &str) -> bool {
    let is_per_column =
        |axes: Vec<Axis>| matches!(&axes[..], [axis] if axis.fixed() == layer.problem.n.fixed());
    reader.has_one_value(value) || reader.shapes.axes(value).is_some_and(is_per_column)
}

/// Takes the `Cast` and the `Mul` after a `MatMulInteger`, and gives the factors of the scale.
fn take_scaling<'a>(reader: &mut Reader<'a>, layer: &mut Layer) -> Option<Vec<&'a str>> {
    let is_cast = |node: &Node| {
        node.op() == "Cast" && reader.shapes.data_type(node.result()) == DataType::Float
    };
    let (cast, floats) = reader.next(&layer.output).filter(|it| is_cast(it.1))?;
    let (product, node) = reader.next(floats.result()).filter(|it| it.1.op() == "Mul")?;
    let suits = |name: &&str| is_parameter(reader, layer, name);
    let scale = node.other_input(floats.result()).filter(suits)?;
    let factors = reader.previous(scale).filter(|it| it.1.op() == "Mul");
    let factors = factors
        .map(|(_, node)| vec![node.input(0), node.input(1)])
        .filter(|it| it.iter().all(suits));
    [cast, product].into_iter().for_each(|index| reader.take(layer, index));
    Some(factors.unwrap_or(vec![scale]))
}

/// Adds the three inputs that [`Layer::inputs`] describes, with constants for those that are
/// missing.
fn add_inputs(reader: &Reader, layer: &mut Layer, parameters: &Parameters) {
    let mut a_zero = parameters.a_zero.map(str::to_owned);
    let mut scales = Vec::from_iter(parameters.scales.iter().map(|&it| it.to_owned()));
    if reader.graph.node(layer.first).op() == "DynamicQuantizeMatMul" {
        let [values, scale, zero] = ["values", "scale", "zero"].map(|it| layer.fresh(it));
        let mut node = Node::new("DynamicQuantizeLinear", &[&layer.inputs[0]], &values);
        node.output.extend([scale.clone(), zero.clone()]);
        layer.prelude.push(node);
        (layer.inputs[0], a_zero) = (values, Some(zero));
        scales.push(scale);
        if reader.graph.file.opset("") < Some(QUANTIZES_SINCE) {
            layer.obstacle = Some("the model's operator set has no DynamicQuantizeLinear".into());
        }
    }
    let a_zero = a_zero.unwrap_or_else(|| layer.constant(DataType::Uint8, &[0]));
    scales.resize_with(2, || layer.constant(DataType::Float, &1f32.to_le_bytes()));
    layer.inputs.extend([a_zero].into_iter().chain(scales));
}
