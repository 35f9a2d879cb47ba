//! The control flow of one function: which statements may run more than once, and which arguments
//! of its blocks always get the same value.

use std::collections::{HashMap, HashSet};

use super::{
    lexer::{self, names},
    statement::Statement,
};

const LOOPS: [&str; 7] = [
    "scf.for",
    "scf.forall",
    "scf.parallel",
    "scf.while",
    "affine.for",
    "affine.parallel",
    "omp.loop_nest",
];

pub(super) struct ControlFlow<'a> {
    /// For each statement.
    pub is_in_loop: Vec<bool>,
    /// For each argument that a branch gives a value: that value, if all branches give the same one
    /// or pass the argument on.
    origins: HashMap<&'a str, Option<&'a str>>,
}

/// A label, or a branch's mention of one, with its values.
type Target<'a> = (&'a str, Vec<&'a str>);

impl<'a> ControlFlow<'a> {
    pub fn new(statements: &'a [Statement]) -> Self {
        let (mut labels, mut branches) = (HashMap::new(), Vec::new());
        for (at, statement) in statements.iter().enumerate() {
            if statement.starts_with('^') {
                labels.extend(
                    targets(statement).take(1).map(|(label, values)| (label, (at, values))),
                );
            } else if is_branch(statement) {
                branches.extend(targets(statement).map(|target| (at, target)));
            }
        }
        let (mut passed, mut back_edges) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (at, (label, values)) in branches {
            let Some((start, arguments)) = labels.get(label) else { continue };
            back_edges.extend((*start <= at).then_some((*start, at)));
            let pairs = values.into_iter().zip(arguments);
            pairs.for_each(|(value, &argument)| passed.entry(value).or_default().push(argument));
        }
        Self { is_in_loop: loop_membership(statements, &back_edges), origins: origins(&passed) }
    }

    pub fn origin(&self, argument: &str) -> Option<&'a str> {
        self.origins.get(argument).copied().flatten()
    }
}

fn is_branch(statement: &Statement) -> bool {
    ["br", "cond_br", "switch"].contains(&statement.operation().trim_start_matches("cf."))
}

/// Each `^label(%value, ... : types)`.
fn targets(statement: &Statement) -> impl Iterator<Item = Target<'_>> {
    statement.text.split('^').skip(1).map(|rest| {
        let label = lexer::name(rest);
        let list = rest[label.len()..].trim_start().strip_prefix('(').map(lexer::list);
        (label, list.into_iter().flatten().flat_map(|it| names(it, '%')).collect())
    })
}

/// MLIR prints the blocks of a loop from its header to its last branch back. `back_edges` has the
/// latter by the former.
fn loop_membership(statements: &[Statement], back_edges: &HashMap<usize, usize>) -> Vec<bool> {
    let (mut end, mut loop_depth) = (0, None);
    let is_inside = |(at, statement): (usize, &Statement)| {
        end = back_edges.get(&at).map_or(end, |&last| end.max(last));
        // The second region of a `while` starts on a line that closes the first.
        loop_depth.take_if(|depth| statement.depth <= *depth);
        if LOOPS.contains(&statement.operation()) {
            loop_depth.get_or_insert(statement.depth);
        }
        at < end || loop_depth.is_some()
    };
    statements.iter().enumerate().map(is_inside).collect()
}

/// Copy propagation. `passed` has the arguments that get each value. An argument's origin changes
/// at most twice, from nothing to one value to several, so the work is linear.
fn origins<'a>(passed: &HashMap<&'a str, Vec<&'a str>>) -> HashMap<&'a str, Option<&'a str>> {
    let arguments = HashSet::<_>::from_iter(passed.values().flatten());
    let defined = passed.keys().filter(|value| !arguments.contains(value));
    let mut pending = Vec::from_iter(defined.map(|&value| (value, Some(value))));
    let mut origins = HashMap::new();
    while let Some((value, origin)) = pending.pop() {
        for &argument in passed.get(value).into_iter().flatten() {
            let known = origins.get(argument).copied();
            let met = origin.filter(|_| known.is_none_or(|known| known == origin));
            if known != Some(met) {
                origins.insert(argument, met);
                pending.push((argument, met));
            }
        }
    }
    origins
}
