//! Writes the definitions of `table.h`: each kernel's sizes, and the parameters of its functions.

use tilewright_kernels::{
    Entry, Problem,
    internal::{ArgumentKind, Operand, Parameter},
};

use super::signature::{Signature, numpy_type};
use crate::{
    NamedAnswer,
    export::native::{adapter, braced, ld_index, ld_text, sizes_text, stride_text},
};

/// The kernels are sorted by name, for a binary search.
pub(super) fn source(answers: &[NamedAnswer]) -> String {
    let mut sorted = Vec::from_iter(answers.iter().enumerate());
    sorted.sort_by_key(|(_, named)| &named.name);
    let kernels =
        sorted.iter().map(|(index, named)| kernel(*index, &named.name, &named.answer.problem));
    let (kernels, count) = (String::from_iter(kernels), answers.len());
    format!(
        "const struct kernel kernels[] = {{\n{kernels}}};\nconst size_t kernel_count = {count};\n"
    )
}

fn kernel(index: usize, name: &str, problem: &Problem) -> String {
    let sizes = sizes_text(problem.dimensions());
    let group = problem.b_group.unwrap_or(1);
    let beta = problem.coefficients()[1].fixed().unwrap_or(0.0);
    let functions = String::from_iter(Signature::all(problem).iter().map(|it| function(index, it)));
    format!("{{{name:?}, {sizes}, {group}, {beta:e},\n{functions}}},\n")
}

/// A docstring that starts with the signature and `--` gives that to `inspect` and `help`.
fn function(index: usize, signature: &Signature) -> String {
    let (name, count) = (signature.name(), signature.parameters.len());
    let doc = format!(
        "{name}({})\n--\n\n{}",
        signature.declaration(false),
        signature.documentation().join("\n")
    );
    let parameters = signature.parameters.iter().map(|(it, slot)| parameter(signature, it, *slot));
    let parameters = String::from_iter(parameters.map(|it| format!("        {{{it}}},\n")));
    let bytes =
        if signature.entry == Entry::Run { Entry::ScratchBytes } else { Entry::PackedBBytes };
    let adapters = [bytes, signature.entry].map(|entry| adapter(index, entry)).join(", ");
    format!(
        "    .{name} = {{{name:?}, {doc:?}, {count}, (const struct parameter[]){{\n\
         {parameters}    }}, {adapters}}},\n"
    )
}

fn parameter(
    signature: &Signature,
    Parameter { name, kind, .. }: &Parameter,
    slot: usize,
) -> String {
    let number = numpy_type(signature.problem.c_dtype()).0;
    let details = match kind {
        ArgumentKind::Operand(operand) => array(signature, operand, slot),
        ArgumentKind::Alpha => format!(".kind = ALPHA, .dtype = {number:?}"),
        ArgumentKind::Beta => format!(".kind = BETA, .dtype = {number:?}"),
        _ => ".kind = PACKED_B".into(),
    };
    format!(".name = {name:?}, {details}")
}

/// The fields of an array's `struct parameter`, after its name.
fn array(signature: &Signature, operand: &Operand, slot: usize) -> String {
    let kind = if operand.is_output() { "OUTPUT" } else { "INPUT" };
    let ((dtype, letters), bytes) = (numpy_type(operand.element), operand.element.bytes());
    let axes = signature.axes(operand);
    let padded = braced(&[0, 1, 2].map(|axis| axes.get(axis).map_or(0, |&it| it as usize)));
    let (group, per_group) = operand.grouping.map_or((0, 0), |it| (it.size, it.elements));
    let mut fields = vec![
        format!(".kind = {kind}, .element_bytes = {bytes}"),
        format!(".dtype = {dtype:?}, .letters = {letters:?}"),
        format!(".slot = {slot}, .ld_slot = {}", ld_index(operand.role).unwrap_or(0)),
        format!(".rank = {}, .axes = {padded}", axes.len()),
        format!(".shape = {:?}", signature.shape(operand)),
        format!(".ld = {}, .stride = {}", ld_text(operand.ld), stride_text(operand.stride)),
        format!(".group = {group}, .group_elements = {per_group}"),
    ];
    if let Some(image) = operand.unfolding.map(|it| it.shape()) {
        fields.push(format!(".image_rank = {}, .image = {}", image.len(), braced(&image)));
    }
    fields.join(", ")
}
