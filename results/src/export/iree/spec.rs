//! Assembles the whole spec.
//!
//! Several kernels may match the same operation. So the spec makes several passes, which take the
//! longest epilogues first. Two kernels may also differ only in whether B is constant or C
//! accumulates. Then earlier passes filter the matmuls and offer each the kernel that was tuned
//! for it, and a later one takes whatever is left.

use std::{collections::HashSet, hash::Hash};

use indoc::formatdoc;
use tilewright_kernels::{Architecture, Problem};
use tilewright_spaces::workload::internal::{FUSED_STEP_LIMIT, NamedConvolution};

use super::{
    Dispatch, executable,
    filter::{Filter, constant_weights, zero_fills},
    form::OPERATIONS,
    normalize,
    rewrite::Rewrite,
    rule::{self, Rule},
    tensor::{indented, list},
};

/// One `transform.foreach_match`.
struct Pass<'a> {
    /// The names of the operations that it tries.
    roots: Vec<String>,
    /// Groups of filters. An operation must pass one filter of each group.
    filters: Vec<Vec<Filter>>,
    /// The first that matches wins.
    rules: Vec<&'a Rule>,
}

pub(super) fn text(dispatches: &[Dispatch], architecture: Architecture, object: &[u8]) -> String {
    let mut rewrites: Vec<Rewrite> = dispatches.iter().flat_map(Rewrite::all).collect();
    rewrites.sort_by_key(|it| it.generality);
    let types = distinct(rewrites.iter().flat_map(|it| &it.types));
    let normalizing = normalize::rules(&distinct(rewrites.iter().flat_map(|it| &it.steps)));
    let mut passes =
        vec![Pass { roots: generics(), filters: Vec::new(), rules: normalizing.iter().collect() }];
    passes.extend((0..=FUSED_STEP_LIMIT).rev().flat_map(|steps| replacing(&rewrites, steps)));
    passes.retain(|pass| !pass.rules.is_empty());
    let mut sections = vec![executable::text(dispatches, architecture), rule::helpers()];
    sections.extend(normalizing.iter().chain(rewrites.iter().map(|it| &it.rule)).map(Rule::text));
    let filters = passes.iter().flat_map(|pass| pass.filters.iter().flatten());
    sections.extend(distinct(filters).iter().map(Filter::text));
    let preparation = (!types.is_empty()).then(|| normalize::preparation(&types));
    sections.push(main(preparation, &passes));
    formatdoc! {"
        // Written by Tilewright. Replaces matmuls and convolutions with calls of the kernels in #kernels.
        !op = !transform.any_op
        !value = !transform.any_value
        {}

        module attributes {{transform.with_named_sequence}} {{
        {}
        }}
    ", executable::object_alias(object), indented(&sections.join("\n"), 1)}
}

/// The first of each, in order.
fn distinct<'a, T: Clone + Eq + Hash + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|&item| seen.insert(item)).cloned().collect()
}

fn generics() -> Vec<String> {
    vec!["linalg.generic".into()]
}

/// The passes for the rewrites in which so many steps follow as operations.
fn replacing<'a>(rewrites: &'a [Rewrite], steps: usize) -> Vec<Pass<'a>> {
    let named = OPERATIONS.into_iter().chain(NamedConvolution::ALL.iter().map(|it| it.name));
    let roots =
        if steps > 0 { generics() } else { named.map(|it| format!("linalg.{it}")).collect() };
    let pass = |filters, offers: fn(&Problem) -> bool| {
        let offered = rewrites.iter().filter(|it| it.steps.len() == steps && offers(it.problem));
        Pass { roots: roots.clone(), filters, rules: offered.map(|it| &it.rule).collect() }
    };
    let (zeros, constants) = (zero_fills, || constant_weights(steps));
    let mut passes = match steps {
        0 => vec![
            pass(vec![zeros(), constants()], |it| has_weights(it) && !it.accumulate),
            pass(vec![constants()], |it| has_weights(it) && it.accumulate),
            pass(vec![zeros()], |it| !it.const_b && !it.accumulate),
        ],
        _ => vec![pass(vec![constants()], has_weights)],
    };
    passes.push(pass(Vec::new(), |_| true));
    passes
}

/// Whether it is a product with a constant B. Convolutions always have one, so they need no filter.
fn has_weights(problem: &Problem) -> bool {
    problem.const_b && problem.conv.is_none()
}

fn main(preparation: Option<String>, passes: &[Pass]) -> String {
    let mut body = Vec::from_iter(preparation);
    for pass in passes {
        let rules =
            indented(&Vec::from_iter(pass.rules.iter().map(|it| it.entry())).join(",\n"), 2);
        let roots = pass.find(&mut body);
        body.push(format!(
            "transform.foreach_match restrict_root in {roots}\n{rules} : (!op) -> !op"
        ));
        // A replaced operation would stay, and be found again.
        body.push("transform.apply_dce to %model : !op".to_owned());
    }
    // IREE does not fold constants inside a loop, so the packing of weights is hoisted out first.
    formatdoc! {r#"
        transform.named_sequence @__transform_main(%model: !op) {{
        {}
          %loops = transform.structured.match ops{{["scf.for", "scf.while"]}} in %model : (!op) -> !op
          transform.apply_licm to %loops : !op
          transform.yield
        }}
    "#, indented(&body.join("\n"), 1)}
}

impl Pass<'_> {
    /// Appends what finds the pass's operations, and gives their handle.
    fn find(&self, body: &mut Vec<String>) -> String {
        let mut assign = |operation: String| {
            let handle = format!("%found{}", body.len());
            body.push(format!("{handle} = transform.{operation}"));
            handle
        };
        let all =
            assign(format!("structured.match ops{{{:?}}} in %model : (!op) -> !op", self.roots));
        self.filters.iter().fold(all, |found, filters| {
            let keep = |it: &Filter| {
                assign(format!("collect_matching @{} in {found} : (!op) -> !op", it.name))
            };
            let kept = list(filters.iter().map(keep));
            assign(format!("merge_handles deduplicate {kept} : !op"))
        })
    }
}
