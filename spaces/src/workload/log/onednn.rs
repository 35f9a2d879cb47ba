//! Reads the records of `ONEDNN_VERBOSE`, from version 1.1 on.
//!
//! Only `exec` records are calls, and not those such as `exec:check` or `exec:external`. A log may
//! start with a *template* record, which gives the order of the fields in the others.

use super::GARBLED;
use crate::workload::{
    findings::{Skip, Translation},
    onednn::{Attributes, Memory, Primitive, Shape},
};

pub(super) const MARKER: &str = "_verbose,";

/// The fields that follow the operation, in the order of the logs that have no template.
const FIELDS: [&str; 9] = [
    "engine",
    "primitive",
    "implementation",
    "prop_kind",
    "memory_descriptors",
    "attributes",
    "auxiliary",
    "problem_desc",
    "exec_time",
];

/// Whether this text, before the marker, ends in one of the library's names.
pub(super) fn is_named(before: &str) -> bool {
    ["onednn", "dnnl"].iter().any(|name| before.ends_with(name))
}

/// Where each of [`FIELDS`] stands after the operation.
pub(super) struct Template([usize; FIELDS.len()]);

impl Default for Template {
    fn default() -> Self {
        Self(std::array::from_fn(|position| position))
    }
}

impl Template {
    /// Writes the fields that describe a call, and returns whether the record is one. A template
    /// record replaces this template.
    pub fn write_signature(&mut self, record: &str, signature: &mut String) -> bool {
        let mut words = record.split(',');
        let mut is_graph = false;
        // A version, a timestamp and a component may come first.
        let operation = words.by_ref().take(6).find(|word| {
            is_graph |= *word == "graph";
            word.ends_with("operation") || *word == "exec"
        });
        match operation.map(|word| word == "exec") {
            Some(true) if is_graph => signature.push_str("a partition of a graph"),
            Some(true) => self.write(&Vec::from_iter(words), signature),
            Some(false) if !is_graph => self.adopt(&Vec::from_iter(words)),
            _ => {}
        }
        operation == Some("exec")
    }

    fn adopt(&mut self, names: &[&str]) {
        for (position, field) in self.0.iter_mut().zip(FIELDS) {
            *position = names.iter().position(|name| name.trim() == field).unwrap_or(usize::MAX);
        }
    }

    /// The signature is empty for a record that is cut off, and only a name for a primitive that is
    /// neither a product nor a convolution.
    fn write(&self, words: &[&str], signature: &mut String) {
        let [engine, primitive, _, kind, tensors, attributes, _, sizes, time] =
            self.0.map(|position| words.get(position).copied().unwrap_or_default());
        match primitive {
            _ if time.is_empty() => {}
            _ if !engine.starts_with("cpu") => signature.extend([primitive, " on the ", engine]),
            "inner_product" | "convolution" if kind.starts_with("backward") => {
                signature.extend([primitive, " ", kind])
            }
            "matmul" | "inner_product" | "gemm_api" | "convolution" => {
                signature.extend([primitive, ",", kind, ",", tensors, ",", attributes, ",", sizes]);
            }
            _ => signature.push_str(primitive),
        }
    }
}

pub(super) fn interpret(signature: &str) -> Result<Translation, Skip> {
    let [primitive, kind, tensors, attributes, sizes] =
        signature.split(',').collect::<Vec<_>>()[..]
    else {
        return Err(Skip::new(if signature.is_empty() { GARBLED } else { signature }));
    };
    // A log always has the batch. Without it, benchdnn's default would hide the damage.
    let shape = match primitive {
        "convolution" => Shape::convolution(sizes).filter(|_| sizes.contains("mb")),
        "inner_product" => Shape::inner_product(sizes).filter(|_| sizes.contains("mb")),
        _ => Shape::matmul(sizes).ok(),
    };
    let described = |name| tensors.split(' ').find_map(|text| memory(name, text));
    let (Some(shape), [Some(a), Some(b), Some(c)]) = (shape, ["src", "wei", "dst"].map(described))
    else {
        return Err(Skip::new(GARBLED));
    };
    let attributes = Attributes::parse(attributes);
    let [of_a, of_b] =
        [(a, "lda"), (b, "ldb")].map(|(memory, ld)| strides(memory, &attributes, ld));
    Primitive {
        shape: &shape,
        memories: [Memory { strides: &of_a, ..a }, Memory { strides: &of_b, ..b }, c],
        bias: described("bia").filter(|bias| bias.dtype != "undef"),
        attributes,
        is_inference: kind == "forward_inference",
    }
    .translate()
}

/// `NAME:TYPE:FLAGS:KIND:TAG:STRIDES:EXTRA`. Older logs have `NAME_TYPE`, and no strides.
fn memory<'a>(name: &str, text: &'a str) -> Option<Memory<'a>> {
    let fields = Vec::from_iter(text.strip_prefix(name)?.get(1..)?.split(':'));
    let [dtype, _, _, tag, rest @ ..] = &fields[..] else { return None };
    let strides = rest.first().filter(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    let mask = text.rsplit_once("_mask").and_then(|(_, mask)| mask.parse().ok());
    Some(Memory { dtype, tag, strides: strides.unwrap_or(&""), mask })
}

/// The BLAS interface lists leading dimensions among the attributes. It does not log `ldc`.
fn strides(memory: Memory, attributes: &Attributes, ld: &'static str) -> String {
    match attributes.entries(ld).next() {
        Some(ld) if memory.tag == "ba" => format!("1x{ld}"),
        Some(ld) => format!("{ld}x1"),
        None => memory.strides.to_owned(),
    }
}
