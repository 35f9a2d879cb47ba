//! Turns linalg's named convolutions into problems.
//!
//! linalg has no padding, and adds a convolution to whatever its result starts as. So the pad
//! before it, and that start, are part of the problem.

use tilewright_kernels::{Convolution, Problem, Size, Step};

use super::{
    fusion::{Fuser, is_bias},
    graph::{Definition, Graph, ValueId},
    named_convolutions::NamedConvolution,
    operand::{Operand, size},
    reading::{Kind, Reading},
    spellings::FUSED_STEP_LIMIT,
    statement::Statement,
    values::ValueFacts,
};
use crate::workload::{Cause, findings::Skip};

/// `None` if it is no named convolution. The epilogue has only what the result starts as.
pub(super) fn read(
    statement: &Statement,
    values: &ValueFacts,
    graph: &mut Graph,
) -> Result<Option<Reading>, Cause> {
    let name = statement.operation().strip_prefix("linalg.");
    let Some(named) = NamedConvolution::ALL.iter().find(|it| Some(it.name) == name) else {
        return Ok(None);
    };
    let operands = Operand::all(statement, named.dims)?;
    let sizes = "ngcfyx".chars().map(|dim| size(&operands, dim)).collect::<Option<Vec<_>>>();
    let sizes = sizes.ok_or_else(|| statement.lacks("sizes that agree"))?;
    let [stride, dilation] = ["strides", "dilations"].map(|name| attribute(statement, named, name));
    let steps =
        stride.zip(dilation).ok_or_else(|| statement.lacks("plain strides and dilations"))?;
    let reading = check(&operands, values).and_then(|()| {
        let conv = padded(named, &operands, &sizes[1..], steps)?;
        let [input, _, start] = operands.each_ref().map(|it| graph.id(it.value));
        let conv = with_pad(conv, named, graph, input);
        let mut problem = Problem::convolution(conv).map_err(Skip::of_convolution)?;
        problem.batch = sizes[0];
        if !values.is_blank(operands[2].value) {
            problem.epilogue.0.push(if is_broadcast_bias(named, graph, start) {
                Step::Bias
            } else {
                named.layout().residual()
            });
        }
        Ok((Kind::Convolution(named), problem.into()))
    });
    Ok(Some(reading))
}

/// Appends the steps that follow the operation's result.
pub(super) fn fuse(
    named: &NamedConvolution,
    problem: &mut Problem,
    result: ValueId,
    (graph, fuser): (&Graph, &mut Fuser),
) {
    let merged = match (NamedConvolution::reassociation(named.dims[2]), &graph.nodes[result]) {
        (None, _) => Some(result),
        (Some(groups), node) => {
            let only_user = node.users.first().copied().filter(|_| node.uses == 1);
            only_user.filter(|&user| graph.reshaped(user, &groups) == Some(result))
        }
    };
    let limit = FUSED_STEP_LIMIT - problem.epilogue.0.len();
    let steps = merged.into_iter().flat_map(|it| fuser.steps(it, named.filters_dim(), limit));
    problem
        .epilogue
        .0
        .extend(steps.map(|it| if it == Step::Add { named.layout().residual() } else { it }));
}

/// Down and across. A splat has one number for both.
fn attribute(statement: &Statement, named: &NamedConvolution, name: &str) -> Option<[u32; 2]> {
    let mut mentions = statement.rest().split(name).skip(1);
    let Some(rest) = mentions.find(|it| it.trim_start().starts_with('=')) else {
        return Some([1; 2]);
    };
    let list = rest.split_once("dense<")?.1.split_once('>')?.0.trim_matches(['[', ']']);
    match list.split(',').map(|it| it.trim().parse().ok()).collect::<Option<Vec<u32>>>()?[..] {
        [across] if !named.dims[0].contains('h') => Some([1, across]),
        [both] => Some([both; 2]),
        [down, across] => Some([down, across]),
        _ => None,
    }
}

fn check([input, weights, output]: &[Operand; 3], values: &ValueFacts) -> Result<(), Skip> {
    let [a, b, c] = [input, weights, output].map(|it| it.shaped.element);
    if [a, b, c] != ["f32"; 3] {
        Err(Skip(format!("a convolution of {a} and {b} into {c}")))
    } else if ![input, weights, output].iter().all(|it| it.is_dense()) {
        Err(Skip::new("a convolution of a memref with gaps or another order"))
    } else if !values.facts(weights.value).is_constant {
        Err(Skip::new("a convolution whose weights are not constant"))
    } else {
        Ok(())
    }
}

/// The convolution of the input as the operation gets it. `sizes` are along `gcfyx`.
fn padded(
    named: &NamedConvolution,
    [input, _, output]: &[Operand; 3],
    sizes: &[Size],
    (stride, dilation): ([u32; 2], [u32; 2]),
) -> Result<Convolution, Skip> {
    let image =
        [input, output].map(|it| ['h', 'w'].map(|dim| it.size(dim).unwrap_or(Size::Static(1))));
    let fixed = |size: &Size| Some(size.fixed()?.try_into().unwrap_or(u32::MAX));
    let all: Option<Vec<u32>> = sizes.iter().chain(image.as_flattened()).map(fixed).collect();
    let Some(&[groups, channels, filters, y, x, height, width, down, across]) = all.as_deref()
    else {
        return Err(Skip::new("a convolution with a dynamic size other than the batch"));
    };
    let [channels, filters] = [channels, filters].map(|it| it.saturating_mul(groups));
    let mut conv = Convolution::new([channels, height, width], filters, 1);
    (conv.kernel, conv.stride, conv.dilation) = ([y, x], stride, dilation);
    (conv.groups, conv.layout) = (groups, named.layout());
    let is_whole = conv.output() == [down, across];
    is_whole.then_some(conv).ok_or(Skip::new("a convolution whose result is cropped or too large"))
}

/// With the zeros that a `tensor.pad` has put around its images, if one has.
fn with_pad(
    mut conv: Convolution,
    named: &NamedConvolution,
    graph: &Graph,
    input: ValueId,
) -> Convolution {
    let Some(Definition::ZeroPad(amounts)) = merged(graph, input, named.dims[0]) else {
        return conv;
    };
    let dims = NamedConvolution::merged(named.dims[0]);
    let is_around_images = |amounts: &Vec<u32>| {
        amounts.len() == dims.len()
            && dims.chars().zip(amounts).all(|(dim, &it)| it == 0 || "hw".contains(dim))
    };
    if !amounts.iter().all(is_around_images) {
        return conv;
    }
    let [[top, left], [bottom, right]] =
        amounts.each_ref().map(|it| ['h', 'w'].map(|dim| dims.find(dim).map_or(0, |at| it[at])));
    conv.pad = [top, left, bottom, right];
    conv.height = conv.height.saturating_sub(top).saturating_sub(bottom);
    conv.width = conv.width.saturating_sub(left).saturating_sub(right);
    conv
}

fn is_broadcast_bias(named: &NamedConvolution, graph: &Graph, start: ValueId) -> bool {
    let Some(Definition::Elementwise(generic)) = merged(graph, start, named.dims[2]) else {
        return false;
    };
    let is_along_filters = |access| is_bias(access, generic.rank, named.filters_dim());
    generic.body.is_empty()
        && matches!(generic.inputs[..], [(_, access)] if is_along_filters(access))
}

/// The definition of an image with these dimensions, before its groups were split off.
fn merged<'a>(graph: &'a Graph, image: ValueId, dims: &str) -> Option<&'a Definition> {
    let id =
        NamedConvolution::reassociation(dims).map_or(Some(image), |it| graph.reshaped(image, &it));
    Some(graph.definition(id?))
}
