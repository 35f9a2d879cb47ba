//! A forward dataflow analysis of SSA values: which are constant, zero, or broadcast.
//!
//! That decides a problem's `const_b`, `accumulate` and batch strides. A value of which nothing is
//! known has none of these facts, which gives the most general problem.

use std::collections::{HashMap, HashSet};

use super::statement::{Statement, names};

/// The dialects whose operations have a constant result if their operands are constant.
const PURE: [&str; 4] = ["linalg.", "tensor.", "arith.", "math."];

/// Operations that change the shape of their first operand, and none of its elements.
const RESHAPES: [&str; 4] =
    ["tensor.expand_shape", "tensor.collapse_shape", "tensor.cast", "tensor.reshape"];

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub is_constant: bool,
    /// It is all zeros or uninitialised, so a product into it need not accumulate.
    pub is_blank: bool,
    /// The same for each index of its first dimension.
    pub is_broadcast: bool,
    /// It is one matrix, broadcast along all but the last two dimensions.
    repeats_matrix: bool,
}

#[derive(Default)]
pub(super) struct ValueFacts {
    /// Those of the current function.
    facts: HashMap<String, Facts>,
    constant_globals: HashSet<String>,
}

impl ValueFacts {
    pub fn facts(&self, name: &str) -> Facts {
        self.facts.get(name).copied().unwrap_or_default()
    }

    pub fn record(&mut self, statement: &Statement) {
        let rest = statement.rest();
        match statement.operation() {
            "func.func" | "util.func" => self.facts.clear(),
            "util.global" | "ml_program.global" => {
                let is_mutable = rest.split('@').next().is_some_and(|it| it.contains("mutable"));
                let name = names(rest, '@').next().filter(|_| !is_mutable);
                self.constant_globals.extend(name.map(str::to_owned));
            }
            _ => {
                let facts = self.derive(statement);
                self.facts.extend(statement.results().map(|name| (name.to_owned(), facts)));
            }
        }
    }

    fn derive(&self, statement: &Statement) -> Facts {
        let (name, rest) = (statement.operation(), statement.rest());
        let constant = |is_constant| Facts { is_constant, ..Facts::default() };
        let first = names(rest, '%').next().map(|first| self.facts(first)).unwrap_or_default();
        match name {
            "tensor.empty" => Facts { is_blank: true, ..constant(true) },
            "arith.constant" => Facts { is_blank: is_zero(rest), ..constant(true) },
            "flow.tensor.constant" | "ml_program.global_load_const" => constant(true),
            "util.global.load" => constant(
                rest.starts_with("immutable")
                    || names(rest, '@').any(|global| self.constant_globals.contains(global)),
            ),
            "linalg.fill" => first,
            _ if RESHAPES.contains(&name) => {
                let repeats_matrix = first.repeats_matrix && joins_batch_dimensions(statement);
                Facts { is_broadcast: repeats_matrix, repeats_matrix, ..first }
            }
            _ => Facts {
                is_broadcast: repeats_along_first(statement),
                repeats_matrix: repeats_matrix(statement),
                ..constant(PURE.iter().any(|it| name.starts_with(it)) && self.are_constant(rest))
            },
        }
    }

    /// Whether all values that an operation takes from outside its own body are constant.
    fn are_constant(&self, text: &str) -> bool {
        let (_, body) = text.split_once("^bb").unwrap_or_default();
        let (arguments, body) = body.split_once(')').unwrap_or_default();
        let assigned = body.lines().filter_map(|line| Some(line.split_once('=')?.0));
        let own: HashSet<&str> =
            assigned.chain([arguments]).flat_map(|it| names(it, '%')).collect();
        // Of any other operation with a body, only the first line is known.
        !text.trim_end().ends_with('{')
            && names(text, '%').all(|name| own.contains(name) || self.facts(name).is_constant)
    }
}

fn is_zero(literal: &str) -> bool {
    let number = literal.trim_start_matches("dense<").split(['>', ' ', ':']).next();
    number.is_some_and(|number| number.parse() == Ok(0.0))
}

/// Whether it collapses all but the last two dimensions into one.
fn joins_batch_dimensions(statement: &Statement) -> bool {
    let text: String = statement.rest().split_whitespace().collect();
    let groups = text.split_once("[[").and_then(|(_, rest)| rest.split_once("]]"));
    let groups = Vec::from_iter(groups.into_iter().flat_map(|(groups, _)| groups.split("],[")));
    statement.operation() == "tensor.collapse_shape"
        && matches!(groups[..], [_, rows, columns] if !rows.contains(',') && !columns.contains(','))
}

/// For a `linalg.generic` with one input that does not use `linalg.index`: the results of the
/// indexing maps of its input and of its output.
fn unary_dimensions(statement: &Statement) -> Option<[Vec<String>; 2]> {
    let text: String = statement.text.split_whitespace().collect();
    let maps = text.split("->(").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    let maps = Vec::from_iter(maps.map(|map| map.split(',').map(str::to_owned).collect()));
    let is_plain = statement.operation() == "linalg.generic" && !text.contains("linalg.index");
    maps.try_into().ok().filter(|_| is_plain)
}

/// Whether the operation broadcasts along the first dimension of its result.
fn repeats_along_first(statement: &Statement) -> bool {
    let text: String = statement.text.split_whitespace().collect();
    (statement.operation() == "linalg.broadcast" && text.contains("dimensions=[0]"))
        || unary_dimensions(statement).is_some_and(|[input, result]| !input.contains(&result[0]))
}

fn repeats_matrix(statement: &Statement) -> bool {
    unary_dimensions(statement)
        .is_some_and(|[input, result]| input.len() == 2 && result.ends_with(&input))
}
