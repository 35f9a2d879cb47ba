//! The parameters of a kernel's functions, as headers and bindings declare and document them.

use crate::{
    Problem,
    operand::{Dimension, Grouping, Ld, Operand, Role},
};

/// What a caller passes for a parameter. No function takes the same one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// A pointer to an operand's first element.
    Operand(Operand),
    /// A pointer to the packed form of a constant B.
    PackedB,
    /// A pointer to scratch.
    Scratch,
    /// The number of a part.
    Part,
    /// A dynamic size.
    Size(Dimension),
    /// An operand's dynamic leading dimension.
    Ld(Operand),
    /// The factor of the product, in C's type.
    Alpha,
    /// The factor of the old C, in C's type.
    Beta,
}

/// A parameter of an [`Entry`](super::Entry).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// A C identifier, distinct within the entry.
    pub name: String,
    /// Its type in C.
    pub c_type: String,
    /// What a caller passes, in words.
    pub description: String,
    /// The same, for programs.
    pub kind: ArgumentKind,
}

impl Parameter {
    /// `is_packing` is for `pack_b`, which writes the packed B that the other functions read.
    pub(crate) fn new(problem: &Problem, kind: ArgumentKind, is_packing: bool) -> Self {
        let new = |name: &str, c_type: &str, description: &str| Self {
            name: name.into(),
            c_type: c_type.into(),
            description: description.into(),
            kind,
        };
        let packed = if problem.conv.is_some() { "the packed weights" } else { "the packed B" };
        match kind {
            ArgumentKind::Operand(operand) => {
                let qualifier = if operand.is_output() { "" } else { "const " };
                let c_type = format!("{qualifier}{} *", operand.element.c_name());
                new(&operand.role.to_string(), &c_type, &describe(problem, &operand))
            }
            ArgumentKind::PackedB if is_packing => {
                new("packed", "void *", &format!("receives {packed}; 64-byte aligned"))
            }
            ArgumentKind::PackedB => {
                new("b", "const void *", &format!("{packed}; 64-byte aligned"))
            }
            ArgumentKind::Scratch => {
                new("scratch", "void *", "one for each thread; 64-byte aligned")
            }
            ArgumentKind::Part => new("part", "size_t", "below the number of parts"),
            ArgumentKind::Size(dimension) => {
                let range = problem.dimensions()[dimension];
                new(&dimension.to_string(), "size_t", &format!("any size; tuned for {range}"))
            }
            ArgumentKind::Ld(Operand { role, .. }) => {
                let text = format!("elements from one row of {role} to the next; at least a row's");
                new(&format!("ld{role}"), "size_t", &text)
            }
            ArgumentKind::Alpha => {
                new("alpha", problem.c_dtype().c_name(), "the factor of the product")
            }
            ArgumentKind::Beta => {
                let text = "the factor of the old C, which is not read if this is 0";
                new("beta", problem.c_dtype().c_name(), text)
            }
        }
    }
}

fn describe(problem: &Problem, operand: &Operand) -> String {
    if let Some(grouping) = operand.grouping {
        return describe_groups(problem, operand, grouping) + &spacing(problem, operand);
    }
    if let Some(axes) = operand.tensor_axes() {
        return describe_tensor(problem, operand, &axes);
    }
    match (operand.axes, operand.role) {
        ([Some(rows), Some(columns)], Role::Epilogue { .. }) => {
            format!("a dense [{rows},{columns}] for each batch member")
        }
        ([Some(rows), Some(columns)], _) => {
            let range = range(problem, operand);
            format!(
                "[{rows},{columns}] {}{range}, row-major{}",
                operand.element,
                spacing(problem, operand)
            )
        }
        ([None, None], _) => "one value".into(),
        (_, Role::BScale) => "one for each column of B".into(),
        ([_, Some(Dimension::M)], _) => "one for each row of C".into(),
        _ => "one for each column of C".into(),
    }
}

/// An operand of a convolution.
fn describe_tensor(problem: &Problem, operand: &Operand, axes: &[(&str, u64)]) -> String {
    let batch = match problem.batch.fixed() {
        _ if operand.is_shared() => None,
        Some(size) => Some(format!("batch={size}")),
        None => Some("batch".into()),
    };
    let axes = batch.into_iter().chain(axes.iter().map(|(name, size)| format!("{name}={size}")));
    let (axes, element) = (Vec::from_iter(axes).join(", "), operand.element);
    format!("{}: dense {element} [{axes}]", tensor_meaning(problem, operand))
}

/// What an operand of a convolution is, without its shape.
fn tensor_meaning(problem: &Problem, operand: &Operand) -> &'static str {
    match (operand.role, operand.axes) {
        (Role::A, _) => "the input",
        (Role::B, _) => "the weights",
        (Role::C, _) => "the output",
        (_, [None, Some(Dimension::M)]) => "one for each pixel of the output",
        (_, [None, _]) => "one for each filter",
        (_, axes) if axes == problem.c().axes => "one for each output value",
        _ => "one for each output value, in another layout than the output",
    }
}

fn describe_groups(problem: &Problem, operand: &Operand, grouping: Grouping) -> String {
    let (Grouping { size, elements }, element) = (grouping, operand.element);
    let groups = match problem.k.fixed() {
        Some(k) => k.div_ceil(size.into()).to_string(),
        None => format!("ceil(k/{size})"),
    };
    match operand.role {
        Role::BScale => format!("[n,{groups}] {element}, the scale of each group of {size}"),
        Role::BZero => format!("[n,{groups}] {element}, the zero point of each group of {size}"),
        _ if grouping.has_nibbles() => {
            format!("[n,{groups},{elements}] bytes of two u4 each, the low nibble first")
        }
        _ => format!("[n,{groups},{elements}] {element}{}", range(problem, operand)),
    }
}

fn range(problem: &Problem, operand: &Operand) -> &'static str {
    if operand.role == Role::B && problem.has_7_bit_weights() { " from -64 to 64" } else { "" }
}

/// The clauses on an operand's leading dimension and batch stride, each after a comma.
fn spacing(problem: &Problem, operand: &Operand) -> String {
    let rows = match operand.ld {
        Ld::Dense => String::new(),
        Ld::Static(ld) => format!(", rows {ld} elements apart"),
        Ld::Dynamic => format!(", rows ld{} elements apart", operand.role),
    };
    match operand.stride {
        _ if problem.batch.fixed() == Some(1) => rows,
        Some(0) => format!("{rows}, shared by the batch"),
        Some(stride) => format!("{rows}, batch members {stride} elements apart"),
        None => format!("{rows}, one batch member after another"),
    }
}
