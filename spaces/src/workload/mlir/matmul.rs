//! Turns linalg's named products into problems.
//!
//! An operand's dimensions are written as letters of `bmnk`, so `"nk"` is a transposed B.

use tilewright_kernels::{ElementType, Problem, Size};

use super::{statement::Statement, values::ValueFacts};
use crate::workload::{
    Cause,
    findings::{Skip, Translation},
};

/// Each with the dimensions of A, B and C, unless its `indexing_maps` say otherwise.
const PRODUCTS: [(&str, [&str; 3]); 11] = [
    ("matmul", ["mk", "kn", "mn"]),
    ("matmul_transpose_a", ["km", "kn", "mn"]),
    ("matmul_transpose_b", ["mk", "nk", "mn"]),
    ("batch_matmul", ["bmk", "bkn", "bmn"]),
    ("batch_matmul_transpose_a", ["bkm", "bkn", "bmn"]),
    ("batch_matmul_transpose_b", ["bmk", "bnk", "bmn"]),
    ("matvec", ["mk", "k", "m"]),
    ("vecmat", ["k", "kn", "n"]),
    ("batch_matvec", ["bmk", "bk", "bm"]),
    ("batch_vecmat", ["bk", "bkn", "bn"]),
    ("dot", ["k", "k", ""]),
];

/// The results of three affine maps, each as letters.
fn letters(list: &str) -> Option<[String; 3]> {
    let list: String = list.split_whitespace().collect();
    let letters = |map: &str| {
        let (loops, results) = map.split_once(")->(")?;
        let loops: Vec<&str> = loops.split(',').collect();
        let names = "bmnk".get(4usize.checked_sub(loops.len())?..)?;
        let letter = |dim| names.chars().nth(loops.iter().position(|&known| known == dim)?);
        results.split_once(')')?.0.split(',').map(letter).collect::<Option<String>>()
    };
    let maps = list.split("affine_map<(").skip(1).map(letters);
    maps.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// `None` if it is no named product.
pub(super) fn read(
    statement: &Statement,
    values: &ValueFacts,
) -> Result<Option<Result<Translation, Skip>>, Cause> {
    let name = statement.operation().strip_prefix("linalg.");
    let Some((_, usual)) = PRODUCTS.iter().find(|(known, _)| Some(*known) == name) else {
        return Ok(None);
    };
    let lacks = |what| Cause::Operation(statement.operation().to_owned(), what);
    let dims = match statement.text.split_once("indexing_maps") {
        Some((_, rest)) => {
            let list = rest.split(['[', ']']).nth(1).and_then(letters);
            list.ok_or_else(|| lacks("three plain indexing_maps"))?
        }
        None => usual.map(str::to_owned),
    };
    let operands =
        ["ins", "outs"].into_iter().filter_map(|list| statement.operands(list)).flatten();
    let operand = |((value, ty), dims)| Operand::new(value, ty, dims);
    let operands = operands.zip(dims).map(operand).collect::<Option<Vec<_>>>();
    let operands: [Operand; 3] = operands
        .and_then(|operands| operands.try_into().ok())
        .ok_or_else(|| lacks("two inputs and one result, with sizes of the right rank"))?;
    let [Some(batch), Some(m), Some(n), Some(k)] =
        ['b', 'm', 'n', 'k'].map(|dim| size(&operands, dim))
    else {
        return Err(lacks("sizes that agree"));
    };
    if statement.text.contains("cast_unsigned") {
        return Ok(Some(Err(Skip::new("a product of two unsigned operands"))));
    }
    Ok(Some(problem([batch, m, n, k], &operands, values)))
}

struct Operand<'a> {
    value: &'a str,
    dims: String,
    sizes: Vec<Size>,
    element: &'a str,
}

impl<'a> Operand<'a> {
    /// The type is like `tensor<?x64xf32>`.
    fn new(value: &'a str, ty: &'a str, dims: String) -> Option<Self> {
        let (_, inner) = ty.split_once('<')?;
        let mut fields = inner.splitn(dims.len() + 1, 'x');
        let size = |text: &str| match text.trim() {
            "?" => Some(Size::UNKNOWN),
            number => number.parse().ok().map(Size::Static),
        };
        let sizes = fields.by_ref().take(dims.len()).map(size).collect::<Option<_>>()?;
        let element = fields.next()?.split([',', '>']).next()?.trim();
        element.starts_with(char::is_alphabetic).then_some(Self { value, dims, sizes, element })
    }

    fn matrix(&self) -> &str {
        self.dims.strip_prefix('b').unwrap_or(&self.dims)
    }
}

/// The size of a dimension among all operands: static if any of them knows it, and `None` if two
/// disagree.
fn size(operands: &[Operand], dim: char) -> Option<Size> {
    let mut sizes = operands.iter().filter_map(|it| it.sizes.get(it.dims.find(dim)?).copied());
    let first = sizes.next().unwrap_or(Size::Static(1));
    sizes.try_fold(first, |known, size| match (known.fixed(), size.fixed()) {
        (Some(known), Some(size)) if known != size => None,
        (Some(_), _) => Some(known),
        (None, _) => Some(size),
    })
}

fn problem(
    [batch, m, n, k]: [Size; 4],
    [a, b, c]: &[Operand; 3],
    values: &ValueFacts,
) -> Result<Translation, Skip> {
    let is_plain = |operand: &Operand, own: char| match c.dims.contains(own) {
        true => [format!("{own}k"), format!("k{own}")].iter().any(|it| it == operand.matrix()),
        false => operand.matrix() == "k",
    };
    if !(is_plain(a, 'm') && is_plain(b, 'n') && ["mn", "m", "n", ""].contains(&c.matrix())) {
        return Err(Skip::new("a product with a transposed result or a broadcast vector"));
    }
    let other_types =
        || Skip(format!("a product of {} and {} into {}", a.element, b.element, c.element));
    let [Ok(dtype), Ok(b_dtype), Ok(c_dtype)] =
        [a, b, c].map(|it| it.element.parse::<ElementType>())
    else {
        return Err(other_types());
    };
    let is_shared = |it: &Operand| !it.dims.starts_with('b') || values.facts(it.value).is_broadcast;
    let mut problem = Problem::new(m, n, k);
    (problem.batch, problem.dtype, problem.b_dtype) = (batch, dtype, b_dtype);
    (problem.trans_a, problem.trans_b) = (a.matrix() == "km", b.matrix() == "nk");
    [problem.stride_a, problem.stride_b] = [a, b].map(|it| is_shared(it).then_some(0));
    problem.const_b = values.facts(b.value).is_constant;
    problem.accumulate = !values.facts(c.value).is_blank;
    if problem.c_dtype() != c_dtype {
        return Err(other_types());
    }
    Ok(with_batch_as_rows(problem).into())
}

/// Folds a batch that shares B into M, which gives the same product with more reuse.
fn with_batch_as_rows(mut problem: Problem) -> Problem {
    let can_join = problem.stride_b == Some(0) && problem.stride_a.is_none() && !problem.trans_a;
    if let Some((batch, m)) = problem.batch.fixed().zip(problem.m.fixed()).filter(|_| can_join) {
        (problem.batch, problem.m) = (1.into(), batch.saturating_mul(m).into());
    }
    problem
}
