//! Writes the definitions of `table.h`: each kernel's sizes, and the parameters of its functions.

use tilewright_kernels::{
    Entry, Problem,
    internal::{ArgumentKind, Operand, Parameter},
};

use super::signature::{Signature, numpy_type};
use crate::{
    NamedAnswer,
    export::native::{adapter, ld_index, ld_text, sizes_text},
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

fn array(signature: &Signature, operand: &Operand, slot: usize) -> String {
    let kind = if operand.is_output() { "OUTPUT" } else { "INPUT" };
    let ((dtype, letters), bytes) = (numpy_type(operand.element), operand.element.bytes());
    let axes = signature.axes(operand);
    let padded = [0, 1, 2].map(|axis| axes.get(axis).map_or(0, |&it| it as usize).to_string());
    let stride = operand.stride.map_or("CONSECUTIVE".into(), |it| it.to_string());
    let (group, per_group) = operand.grouping.map_or((0, 0), |it| (it.size, it.elements));
    let image = image(operand).unwrap_or_default();
    format!(
        "{kind}, {dtype:?}, {letters:?}, {bytes}, {slot}, {}, {}, {{{}}}, {:?}, {}, {stride}, {group}, {per_group}{image}",
        ld_index(operand.role).unwrap_or(0),
        axes.len(),
        padded.join(", "),
        signature.shape(operand),
        ld_text(operand.ld),
    )
}

/// The fields that only an operand of a convolution has, each after a comma.
fn image(operand: &Operand) -> Option<String> {
    let sizes = Vec::from_iter(operand.unfolding?.shape().iter().map(u64::to_string));
    Some(format!(", {}, {{{}}}", sizes.len(), sizes.join(", ")))
}
