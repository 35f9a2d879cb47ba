//! The interface of one C function, and its documentation in Fortran's terms.
//!
//! Operands are assumed-size arrays, so that an array of any rank, or a block within one, is passed
//! without a copy.

use std::{collections::BTreeSet, fmt};

use tilewright_kernels::{
    Entry, Problem,
    internal::{ArgumentKind, Dimension, Ld, Operand, Parameter},
};

use super::source::Source;

pub(super) struct Interface<'a> {
    pub name: String,
    pub symbol: String,
    /// The kind of its integer result, if it is a function.
    pub result: Option<&'static str>,
    pub parameters: &'a [Parameter],
}

impl Interface<'_> {
    pub fn write(&self, source: &mut Source) -> fmt::Result {
        let Self { name, symbol, result, parameters } = self;
        // A pure function may size an automatic array, or be called in `do concurrent`.
        let (purity, unit) =
            if result.is_some() { ("pure ", "function") } else { ("", "subroutine") };
        let list = Vec::from_iter(parameters.iter().map(|it| it.name.as_str())).join(", ");
        source.statement(&format!("{purity}{unit} {name}({list}) bind(c, name=\"{symbol}\")"))?;
        let kinds = BTreeSet::from_iter(parameters.iter().map(kind).chain(*result));
        let kinds = Vec::from_iter(kinds).join(", ");
        source.statement(&format!("  use, intrinsic :: iso_c_binding, only: {kinds}"))?;
        let result = result.map(|kind| format!("integer({kind}) :: {name}"));
        for declaration in parameters.iter().map(declaration).chain(result) {
            source.statement(&format!("  {declaration}"))?;
        }
        source.statement(&format!("end {unit}"))
    }
}

pub(super) fn result(entry: Entry) -> Option<&'static str> {
    Some(entry.c_return_type()).filter(|&c_type| c_type != "void").map(kind_of)
}

/// The names that a kernel's interfaces use within, and that it therefore cannot have itself.
pub(super) fn local_names(problem: &Problem) -> BTreeSet<String> {
    let parameters = Entry::of(problem).into_iter().flat_map(|entry| entry.parameters(problem));
    parameters.flat_map(|it| [kind(&it).into(), it.name]).chain(["iso_c_binding".into()]).collect()
}

fn kind(parameter: &Parameter) -> &'static str {
    kind_of(parameter.c_type.trim_start_matches("const ").trim_end_matches(" *"))
}

/// The name in `iso_c_binding` for a C type. Fortran has no unsigned integers.
fn kind_of(c_type: &str) -> &'static str {
    match c_type.trim_start_matches('u') {
        "float" => "c_float",
        "double" => "c_double",
        "int8_t" => "c_int8_t",
        "int16_t" => "c_int16_t",
        "int32_t" => "c_int32_t",
        "int64_t" => "c_int64_t",
        "size_t" => "c_size_t",
        _ => "c_ptr",
    }
}

fn declaration(parameter: &Parameter) -> String {
    let (name, kind) = (&parameter.name, kind(parameter));
    let class = match kind {
        "c_float" | "c_double" => "real",
        "c_ptr" => "type",
        _ => "integer",
    };
    let (passing, shape) = match parameter.kind {
        // What lies between the rows of C must survive, which `intent(out)` would not promise.
        ArgumentKind::Operand(operand) if operand.is_output() => ("intent(inout)", "(*)"),
        ArgumentKind::Operand(Operand { axes: [None, None], .. }) => ("intent(in)", ""),
        ArgumentKind::Operand(_) => ("intent(in)", "(*)"),
        _ => ("value", ""),
    };
    format!("{class}({kind}), {passing} :: {name}{shape}")
}

/// What an entry does, and a line for each parameter, with the shape that a caller declares.
pub(super) fn documentation(entry: Entry, problem: &Problem) -> String {
    let line = |Parameter { name, description, kind, .. }: Parameter| {
        let extents = match kind {
            ArgumentKind::Operand(operand) => extents(problem, &operand).join(", "),
            _ => String::new(),
        };
        let shape = if extents.is_empty() { extents } else { format!("({extents})") };
        format!("\n  {name}{shape}: {description}")
    };
    entry.purpose(problem) + &String::from_iter(entry.parameters(problem).into_iter().map(line))
}

/// An operand's extents, innermost first. With a batch stride it has no shape of its own.
fn extents(problem: &Problem, operand: &Operand) -> Vec<String> {
    let size = |dimension: Dimension| {
        let fixed = problem.dimensions()[dimension].fixed();
        fixed.map_or_else(|| dimension.to_string(), |size| size.to_string())
    };
    let mut extents = match operand.unfolding {
        Some(unfolding) => Vec::from_iter(unfolding.shape().iter().rev().map(u64::to_string)),
        None => operand.axes.into_iter().rev().flatten().map(size).collect(),
    };
    match (operand.ld, operand.grouping) {
        (Ld::Static(ld), _) => extents[0] = ld.to_string(),
        (Ld::Dynamic, _) => extents[0] = format!("ld{}", operand.role),
        (Ld::Dense, Some(groups)) => {
            extents[0] = match problem.k.fixed() {
                Some(k) => k.div_ceil(groups.size.into()).to_string(),
                None => format!("(k + {}) / {}", groups.size - 1, groups.size),
            };
            extents.splice(..0, (groups.elements > 1).then(|| groups.elements.to_string()));
        }
        (Ld::Dense, None) => {}
    }
    if !operand.is_shared() && problem.batch.fixed() != Some(1) {
        match operand.stride {
            None => extents.push(size(Dimension::Batch)),
            Some(_) => extents = vec!["*".into()],
        }
    }
    extents
}
