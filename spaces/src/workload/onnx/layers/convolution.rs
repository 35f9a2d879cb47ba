//! Reads `Conv`, and ONNX Runtime's fused and blocked forms of it. One along a single axis is that
//! of an image with one row.

use tilewright_kernels::{Convolution, ImageLayout, Problem, Size, Step};

use super::{epilogue, layer::Layer, reader::Reader};
use crate::workload::{
    conventions::same_pad,
    findings::Skip,
    onnx::{
        proto::{BLOCKED, DataType, Node, Tensor},
        shapes::Axis,
        window::{Padding, Window},
    },
};

pub(super) fn read(reader: &mut Reader, index: usize, layout: ImageLayout) -> Result<Layer, Skip> {
    let node = reader.graph.node(index);
    let (name, weights) = reader.weights(node, 1)?;
    if weights.data_type() != DataType::Float {
        return Err(Skip(format!("{} of {}", node.op(), weights.data_type())));
    } else if !matches!(weights.dims.len(), 3 | 4) {
        return Err(Skip(format!("{} that is neither 1-D nor 2-D", node.op())));
    }
    let axes = reader
        .shapes
        .axes_of_fixed_rank(node.input(0))
        .filter(|axes| axes.len() == weights.dims.len());
    let sizes =
        axes.as_ref().and_then(|axes| Some((Axis::merged(&axes[..1])?, image(&axes[2..])?)));
    let (batch, image) = sizes.ok_or_else(|| reader.skip_unknown(node, node.input(0)))?;
    let [Size::Static(height), Size::Static(width)] = image else {
        return Err(Skip(format!(
            "{} whose image has a range of sizes; give --dim one size",
            node.op()
        )));
    };
    let invalid = || Skip(format!("{} whose attributes do not fit its weights", node.op()));
    let window = Window::of(node, weights.dims.len() - 2).ok_or_else(invalid)?;
    let mut conv = describe(node, weights, &window, [height, width]).ok_or_else(invalid)?;
    conv.layout = layout;
    let mut problem = Problem::convolution(conv).map_err(Skip::of_convolution)?;
    problem.batch = batch;

    let mut layer = reader.start(index, problem, &[node.input(0), name]);
    if let Some(bias) = node.optional_input(2) {
        epilogue::push(&mut layer, Step::Bias, bias.into());
    }
    if let Some(addend) = node.optional_input(3) {
        epilogue::push(&mut layer, layout.residual(), addend.into());
    }
    epilogue::add_own_activation(reader, &mut layer);
    epilogue::extend(reader, &mut layer);
    let is_fixed = axes.iter().flat_map(|axes| &axes[2..]).all(|axis| axis.fixed().is_some());
    layer.obstacle = obstacle(node, &conv, &window, is_fixed).map(str::to_owned).or(layer.obstacle);
    Ok(layer)
}

/// The height and the width.
fn image(axes: &[Axis]) -> Option<[Size; 2]> {
    let (rows, columns) = axes.split_at(axes.len() - 1);
    Some([Axis::merged(rows)?, Axis::merged(columns)?])
}

/// Down and across. One value is for across.
fn pair<T: TryInto<u32> + Copy>(values: &[T], default: u32) -> Option<[u32; 2]> {
    let number = |value: T| value.try_into().ok();
    match *values {
        [across] => Some([default, number(across)?]),
        [down, across] => Some([number(down)?, number(across)?]),
        _ => None,
    }
}

fn describe(
    node: &Node,
    weights: &Tensor,
    window: &Window,
    image: [u64; 2],
) -> Option<Convolution> {
    let groups: u32 = node.int("group").unwrap_or(1).try_into().ok()?;
    let ([filters, channels], [height, width]) = (pair(&weights.dims[..2], 0)?, pair(&image, 0)?);
    let mut conv = Convolution::new([channels.checked_mul(groups)?, height, width], filters, 1);
    (conv.kernel, conv.groups) = (pair(&weights.dims[2..], 1)?, groups);
    (conv.stride, conv.dilation) = (pair(&window.strides, 1)?, pair(&window.dilations, 1)?);
    conv.pad = match &window.padding {
        Padding::Given(pads) => {
            let (before, after) = pads.split_at(pads.len() / 2);
            let ([top, left], [bottom, right]) = (pair(before, 0)?, pair(after, 0)?);
            [top, left, bottom, right]
        }
        Padding::Same { is_more_after } => {
            let [top, left, bottom, right] = same_pad(&conv);
            if *is_more_after { [top, left, bottom, right] } else { [bottom, right, top, left] }
        }
    };
    Some(conv)
}

/// Why an export cannot take it. An image of another size than the tuned one is computed in tiles
/// of that size. So the padding must not depend on the size, and a whole window must fit in a tile.
fn obstacle(
    node: &Node,
    conv: &Convolution,
    window: &Window,
    is_fixed: bool,
) -> Option<&'static str> {
    let has_interior = |axis: usize| {
        let [pad, stride] = [conv.pad[axis], conv.stride[axis]].map(u64::from);
        pad.next_multiple_of(stride) - pad + conv.extent(axis)
            <= [conv.height, conv.width][axis].into()
    };
    if node.domain == BLOCKED {
        Some("its optimiser has put the channels into blocks; export the original model")
    } else if is_fixed {
        None
    } else if matches!(window.padding, Padding::Same { .. }) && conv.stride != [1; 2] {
        Some("its padding depends on the size of its image, which the model leaves open")
    } else {
        (!(0..2).all(has_interior))
            .then_some("the size of its image is open, and below its window's")
    }
}
