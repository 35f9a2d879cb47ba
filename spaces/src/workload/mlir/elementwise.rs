//! Reads an elementwise operation of linalg, as far as a [`Spelling`](super::Spelling) could be it.

use std::collections::HashMap;

use super::{
    affine::AffineMap,
    lexer::{literal, names},
    spellings::{Constant, SPELLINGS, Term},
    statement::Statement,
};
use crate::workload::strided::RANK_LIMIT;

/// How an input is indexed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// As the result is.
    Identity,
    /// By this dimension of the result alone.
    Along(usize),
    Scalar,
}

/// The name of an operation, and its operands.
pub(super) type BodyOperation = (&'static str, Vec<Term>);

/// Each input by its name or its number, with its access, and the operations of the body.
pub(super) struct Generic<Value> {
    pub inputs: Vec<(Value, Access)>,
    pub body: Vec<BodyOperation>,
    pub rank: usize,
}

/// `number` gives the value of a scalar constant from outside the body.
pub(super) fn read(
    statement: &Statement,
    number: impl Fn(&str) -> Option<f32>,
) -> Option<Generic<&str>> {
    let name = statement.operation().strip_prefix("linalg.")?;
    let inputs = statement.operands("ins")?;
    let [(_, result)] = statement.operands("outs")?[..] else { return None };
    let rank = result.strip_prefix("tensor<")?.strip_suffix("f32>")?.matches('x').count();
    if rank > RANK_LIMIT {
        return None;
    }
    let (accesses, body) = match name {
        "generic" => (accesses(&statement.text)?, body(&statement.text, inputs.len(), number)?),
        "broadcast" => (vec![broadcast_access(statement, rank)?], Vec::new()),
        "elementwise" => binary(statement, statement.rest().split(['<', '>']).nth(1)?)?,
        _ => binary(statement, name)?,
    };
    let is_whole = accesses.len() == inputs.len();
    let inputs = inputs.into_iter().map(|(value, _)| value).zip(accesses).collect();
    is_whole.then_some(Generic { inputs, body, rank })
}

/// A `linalg.elementwise` of this kind, or the operation that older releases of MLIR had for it.
fn binary(statement: &Statement, kind: &str) -> Option<(Vec<Access>, Vec<BodyOperation>)> {
    let name = match kind {
        "add" => "arith.addf",
        "mul" => "arith.mulf",
        "max" | "max_signed" => "arith.maximumf",
        _ => return None,
    };
    let accesses = match statement.text.contains("indexing_maps") {
        true => accesses(&statement.text)?,
        false => vec![Access::Identity; 2],
    };
    Some((accesses, vec![(name, vec![Term::In(0), Term::In(1)])]))
}

fn broadcast_access(statement: &Statement, rank: usize) -> Option<Access> {
    let added = statement.integers("dimensions")?;
    let kept = Vec::from_iter((0..rank).filter(|&dim| !added.contains(&(dim as u32))));
    if let [dim] = kept[..] { Some(Access::Along(dim)) } else { None }
}

/// Those of the inputs, if the result's is the identity.
fn accesses(text: &str) -> Option<Vec<Access>> {
    let access = |map: &AffineMap| match map.results[..] {
        [] => Some(Access::Scalar),
        _ if map.results == map.dims => Some(Access::Identity),
        [result] => map.dim(result).map(Access::Along),
        _ => None,
    };
    let mut all = AffineMap::all(text)?.iter().map(access).collect::<Option<Vec<_>>>()?;
    (all.pop() == Some(Access::Identity)).then_some(all)
}

/// `None` if an operation is in no spelling, or the last is not what it yields.
fn body(
    text: &str,
    inputs: usize,
    number: impl Fn(&str) -> Option<f32>,
) -> Option<Vec<BodyOperation>> {
    let (arguments, lines) = text.split_once("^bb")?.1.split_once("):")?;
    let (lines, yielded) = lines.split_once("linalg.yield")?;
    let mut terms: HashMap<&str, Term> =
        names(arguments, '%').zip((0..inputs).map(Term::In)).collect();
    let mut body = Vec::new();
    for line in lines.lines().filter(|line| !line.trim().is_empty()) {
        let (result, operation) = line.split_once('=').filter(|_| !line.contains("fastmath"))?;
        let term = match operation.trim_start().strip_prefix("arith.constant") {
            Some(value) => Term::Number(Constant::Is(literal(value)?)),
            None => {
                let captured = |name| Some(Term::Number(Constant::Is(number(name)?)));
                let term = |name| terms.get(name).copied().or_else(|| captured(name));
                let operands = names(operation, '%').map(term).collect::<Option<_>>()?;
                body.push((known_name(operation.split('%').next()?.trim())?, operands));
                Term::Op(body.len() - 1)
            }
        };
        terms.insert(names(result, '%').next()?, term);
    }
    let last = body.len().checked_sub(1).map_or(Term::In(0), Term::Op);
    (terms.get(names(yielded, '%').next()?) == Some(&last)).then_some(body)
}

fn known_name(name: &str) -> Option<&'static str> {
    let bodies = SPELLINGS.iter().flat_map(|it| it.operations).flat_map(|(_, body)| *body);
    bodies.map(|&(known, _)| known).find(|&known| known == name)
}
