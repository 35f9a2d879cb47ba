//! Reads the records of `ONEDNN_VERBOSE`, from version 2 on.
//!
//! Only `exec` records are calls. A log may start with a *template* record, which gives the order
//! of the fields in the others.

use tilewright_kernels::Problem;

use super::{GARBLED, convolution, memory::Memory, post_ops::PostOps};
use crate::workload::{
    findings::{Skip, Translation},
    tensor::{self, Tensor},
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
            word.ends_with("operation") || word.split(':').next() == Some("exec")
        });
        match operation.map(|word| word.starts_with("exec")) {
            Some(true) if is_graph => signature.push_str("a partition of a graph"),
            Some(true) => self.write(&Vec::from_iter(words), signature),
            Some(false) if !is_graph => self.adopt(&Vec::from_iter(words)),
            _ => {}
        }
        operation.is_some_and(|word| word.starts_with("exec"))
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
    let garbled = || Skip::new(GARBLED);
    let described = |name| tensors.split(' ').find_map(|text| Memory::parse(name, text));
    let [Some(a), Some(b), Some(c)] = ["src", "wei", "dst"].map(described) else {
        return Err(garbled());
    };
    let bias = described("bia").filter(|bias| bias.dtype != "undef");
    if primitive == "convolution" {
        return convolution::interpret(sizes, [&a, &b, &c], bias.as_ref(), attributes);
    }
    let (mut translation, rank) = match primitive {
        "inner_product" => (inner_product(sizes, &b, kind).ok_or_else(garbled)?.into(), 2),
        _ => matmul(sizes, [&a, &b, &c])?,
    };
    let [Some(dtype), Some(b_dtype)] = [&a, &b].map(Memory::element) else {
        return Err(Skip(format!("a product of {} and {}", a.dtype, b.dtype)));
    };
    (translation.problem.dtype, translation.problem.b_dtype) = (dtype, b_dtype);
    translation.problem.const_b |= b.is_reordered();
    translation.problem = translation.problem.normalized()?;
    let mut post_ops = PostOps { translation: &mut translation, rank, image: None };
    post_ops.apply(bias.map(|bias| bias.mask), attributes, c.dtype);
    Ok(translation)
}

/// `sizes` is `MxK:KxN`, with any batch dimensions. Also returns the rank of the result.
fn matmul(sizes: &str, descriptors: [&Memory; 3]) -> Result<(Translation, usize), Skip> {
    let mut sizes = sizes.split(':').map_while(tensor::numbers);
    let (a, b) = sizes.next().zip(sizes.next()).ok_or_else(|| Skip::new(GARBLED))?;
    let c = tensor::result_sizes(&a, &b).ok_or_else(|| Skip::new(GARBLED))?;
    let [of_a, of_b, of_c] = descriptors;
    let weights = if of_b.is_reordered() { Some(Tensor::row_major(&b)) } else { of_b.tensor(&b) };
    let (Some(a), Some(b), Some(result)) = (of_a.tensor(&a), weights, of_c.tensor(&c)) else {
        return Err(Skip::new("a product of blocked or sparse activations"));
    };
    Ok((tensor::product([a, b, result])?, c.len()))
}

/// Its sizes are like `mb8ic256ih6iw6oc1000`, and its weights are `[oc, ic, ...]`.
fn inner_product(sizes: &str, weights: &Memory, kind: &str) -> Option<Problem> {
    let size = |name: &str| {
        let (_, rest) = sizes.split_once(name)?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    let k =
        ["id", "ih", "iw"].into_iter().filter_map(size).try_fold(size("ic")?, u64::checked_mul)?;
    let mut problem = Problem::new(size("mb")?, size("oc")?, k);
    problem.trans_b = weights.is_reordered() || weights.tag.starts_with('a');
    problem.const_b = kind == "forward_inference";
    Some(problem)
}
