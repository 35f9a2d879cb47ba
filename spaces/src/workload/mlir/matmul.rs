//! Turns linalg's named products into problems.
//!
//! An operand's dimensions are written as letters of `bmnk`, so `"nk"` is a transposed B.

use tilewright_kernels::{ElementType, Problem, Size};

use super::{
    operand::{Operand, size},
    reading::{Kind, Reading},
    statement::Statement,
    values::ValueFacts,
};
use crate::workload::{Cause, findings::Skip};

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
pub(super) fn read(statement: &Statement, values: &ValueFacts) -> Result<Option<Reading>, Cause> {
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
    let operands = Operand::all(statement, dims)?;
    let [Some(batch), Some(m), Some(n), Some(k)] =
        ['b', 'm', 'n', 'k'].map(|dim| size(&operands, dim))
    else {
        return Err(lacks("sizes that agree"));
    };
    if statement.text.contains("cast_unsigned") {
        return Ok(Some(Err(Skip::new("a product of two unsigned operands"))));
    }
    let kind = Kind::Product(operands[2].dims.find('n'));
    Ok(Some(problem([batch, m, n, k], &operands, values).map(|problem| (kind, problem))))
}

fn problem(
    [batch, m, n, k]: [Size; 4],
    [a, b, c]: &[Operand; 3],
    values: &ValueFacts,
) -> Result<Problem, Skip> {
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
    Ok(with_batch_as_rows(problem))
}

/// Folds a batch that shares B into M, which gives the same product with more reuse.
fn with_batch_as_rows(mut problem: Problem) -> Problem {
    let can_join = problem.stride_b == Some(0) && problem.stride_a.is_none() && !problem.trans_a;
    if let Some((batch, m)) = problem.batch.fixed().zip(problem.m.fixed()).filter(|_| can_join) {
        (problem.batch, problem.m) = (1.into(), batch.saturating_mul(m).into());
    }
    problem
}
