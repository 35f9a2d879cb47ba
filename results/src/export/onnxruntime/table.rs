//! Writes the definitions of `table.h`. Layers that differ only in their values share an entry.

use std::collections::HashMap;

use tilewright_kernels::{
    Convolution, ElementType, Entry, ImageLayout, Problem,
    internal::{ArgumentKind, Operand},
};
use tilewright_spaces::workload::onnx::{DOMAIN, Layer};
use xxhash_rust::xxh3::xxh3_64;

use super::kernels::{Kernels, Version};
use crate::{
    ExportError,
    export::native::{adapter, braced, ld_text, sizes_text, stride_text},
};

pub(super) struct Table {
    pub source: String,
    /// The entry of each layer.
    pub entries: Vec<i64>,
    /// Changes with the source and with any kernel's code.
    pub id: i64,
}

impl Table {
    pub fn new(layers: &[&Layer], kernels: &Kernels) -> Result<Self, ExportError> {
        let (mut known, mut texts, mut entries) = (HashMap::new(), String::new(), Vec::new());
        for layer in layers {
            let versions = kernels.versions.get(&layer.problem).ok_or(ExportError::Members)?;
            let next = known.len() as i64;
            let key = (&layer.problem, &layer.orders, layer.merges_rows);
            let index = *known.entry(key).or_insert(next);
            if index == next {
                texts += &entry(layer, versions, kernels);
            }
            entries.push(index);
        }
        let answers = kernels.members.iter().flat_map(|member| &member.answers);
        let hashes = Vec::from_iter(answers.map(|named| named.answer.kernel.hash()));
        let id = (xxh3_64(format!("{texts}{hashes:?}").as_bytes()) >> 1).cast_signed();
        let (count, targets) = (known.len(), targets(kernels));
        let source = format!(
            "const struct layer layers[] = {{\n{texts}}};\n\
             const int64_t layer_count = {count}, export_id = {id};\n\
             const char domain_name[] = {DOMAIN:?}, targets[] = {targets:?};\n"
        );
        Ok(Self { source, entries, id })
    }
}

/// Their instruction sets, since a machine's name is a user's text.
fn targets(kernels: &Kernels) -> String {
    let mut isas = Vec::from_iter(kernels.members.iter().map(|it| it.platform.target.isa));
    isas.sort();
    isas.dedup();
    Vec::from_iter(isas.iter().map(ToString::to_string)).join(" or ")
}

fn entry(layer: &Layer, versions: &[Version], kernels: &Kernels) -> String {
    let (problem, inputs) = (&layer.problem, layer.inputs.len());
    let operands = operands(problem).len();
    let of_epilogue = operands - if problem.const_b { 2 } else { 3 };
    // The operator itself computes the first two of those for an integer product.
    let (kind, given) = match (problem.conv, problem.dtype.is_float()) {
        (Some(_), _) => ("CONVOLUTION", of_epilogue),
        (None, true) => ("PRODUCT", of_epilogue),
        (None, false) => ("INTEGER_PRODUCT", of_epilogue - 2),
    };
    let list = String::from_iter(versions.iter().map(|it| kernel(it, kernels.problem(it))));
    let ranks = braced(&layer.orders.each_ref().map(Vec::len));
    let orders = layer.orders.each_ref().map(|it| braced(if it.is_empty() { &[0] } else { it }));
    let fields = [
        format!(".kind = {kind}, .problem = {:?}, .operands = {operands}", problem.to_string()),
        format!(".inputs = {inputs}, .first_epilogue_input = {}", inputs - given),
        format!(".kernel_count = {}", versions.len()),
        format!(".kernels = (const struct kernel[]){{\n{list}}}"),
        format!(".ranks = {ranks}, .orders = {}", braced(&orders)),
        format!(".merges_rows = {}", layer.merges_rows),
    ];
    let others = [weights(problem, versions[0].index), problem.conv.as_ref().map(convolution)];
    braced(&Vec::from_iter(fields.into_iter().chain(others.into_iter().flatten()))) + ",\n"
}

/// The fields of constant weights.
fn weights(problem: &Problem, index: usize) -> Option<String> {
    let (n, k) = (problem.n.fixed().filter(|_| problem.const_b)?, problem.k.fixed()?);
    let bits = if problem.b_dtype == ElementType::U4 { 4 } else { 8 * problem.b_dtype.bytes() };
    let [bytes, pack] = [Entry::PackedBBytes, Entry::PackB].map(|entry| adapter(index, entry));
    let (group, has_zeros) = (problem.b_group.unwrap_or(0), problem.b_zero);
    Some(format!(
        ".n = {n}, .k = {k}, .group = {group}, .bits = {bits}, .has_zeros = {has_zeros}, \
         .packed_bytes = {bytes}, .pack_b = {pack}"
    ))
}

/// The fields of a convolution.
fn convolution(conv: &Convolution) -> String {
    let window = |axis: usize| {
        let [input, output] = [[conv.height, conv.width][axis], conv.output()[axis]].map(u64::from);
        let [stride, before, after] =
            [conv.stride[axis], conv.pad[axis], conv.pad[axis + 2]].map(u64::from);
        braced(&[input, output, conv.extent(axis), stride, before, after])
    };
    let (is_planar, windows) = (conv.layout == ImageLayout::Nchw, braced(&[0, 1].map(window)));
    format!(".channels = {}, .is_planar = {is_planar}, .windows = {windows}", conv.channels)
}

fn operands(problem: &Problem) -> Vec<Operand> {
    let operand = |kind| if let ArgumentKind::Operand(it) = kind { Some(it) } else { None };
    Entry::Run.parameters(problem).into_iter().filter_map(|it| operand(it.kind)).collect()
}

fn kernel(&Version { index, threads, is_general }: &Version, problem: &Problem) -> String {
    let mut sizes = problem.dimensions();
    if problem.conv.is_some() {
        sizes[1..].fill(1.into());
    }
    let operands = braced(&Vec::from_iter(operands(problem).iter().map(operand)));
    let functions = [Entry::Parts, Entry::ScratchBytes, Entry::Run, Entry::Part];
    let functions = functions.map(|entry| adapter(index, entry)).join(", ");
    format!(
        "  {{{}, (const struct operand[]){operands}, {threads}, {is_general}, {functions}}},\n",
        sizes_text(sizes)
    )
}

fn operand(operand: &Operand) -> String {
    let element = match operand.element {
        ElementType::U8 => "UINT8",
        ElementType::I8 => "INT8",
        ElementType::I32 => "INT32",
        _ => "FLOAT",
    };
    let (axes, stride) = match operand.unfolding {
        Some(image) => ([None; 2], operand.stride.or(Some(image.shape().iter().product()))),
        None => (operand.axes, operand.stride),
    };
    let [rows, columns] =
        axes.map(|axis| axis.map_or("NONE".into(), |it| (it as usize).to_string()));
    braced(&[element.into(), rows, columns, ld_text(operand.ld), stride_text(stride)])
}
