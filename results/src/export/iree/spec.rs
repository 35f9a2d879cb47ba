//! Assembles the whole spec.
//!
//! Two kernels may match the same matmul, and differ only in whether B is constant or C
//! accumulates. So the spec makes several passes. The first ones filter the matmuls and offer each
//! the kernel that was tuned for it, and the last takes whatever is left.

use indoc::formatdoc;
use tilewright_kernels::{Architecture, Problem};

use super::{
    Dispatch, executable,
    filter::{Filter, constant_weights, zero_fills},
    rewrite::Rewrite,
    tensor::{indented, list},
};

/// What a pass asks of a matmul, and which kernels it offers.
struct Pass {
    /// Groups of filters. A matmul must pass one filter of each group.
    filters: &'static [fn() -> Vec<Filter>],
    offers: fn(&Problem) -> bool,
}

const PASSES: [Pass; 4] = [
    Pass { filters: &[zero_fills, constant_weights], offers: |it| it.const_b && !it.accumulate },
    Pass { filters: &[constant_weights], offers: |it| it.const_b && it.accumulate },
    Pass { filters: &[zero_fills], offers: |it| !it.const_b && !it.accumulate },
    Pass { filters: &[], offers: |_| true },
];

pub(super) fn text(dispatches: &[Dispatch], architecture: Architecture, object: &[u8]) -> String {
    let mut rewrites: Vec<Rewrite> = dispatches.iter().flat_map(Rewrite::all).collect();
    // The first match wins. In the last pass B is not known to be constant, nor C to be zero, so
    // kernels for that case come first. A broadcast input also matches the form with a matrix for
    // each member, so forms that share an input come before it.
    rewrites.sort_by_key(|it| {
        (it.dispatch.problem.const_b, !it.dispatch.problem.accumulate, !it.form.shares_an_input())
    });
    let mut sections = vec![executable::text(dispatches, architecture)];
    sections.extend(rewrites.iter().map(Rewrite::text));
    sections.extend(zero_fills().iter().chain(&constant_weights()).map(Filter::text));
    sections.push(main(&rewrites));
    formatdoc! {"
        // Written by Tilewright. Replaces matmuls with calls of the kernels in #kernels.

        !op = !transform.any_op
        !value = !transform.any_value
        {}

        module attributes {{transform.with_named_sequence}} {{
        {}
        }}
    ", executable::object_alias(object), indented(&sections.join("\n"), 1)}
}

fn main(rewrites: &[Rewrite]) -> String {
    let mut body = Vec::new();
    for pass in &PASSES {
        let offered = rewrites.iter().filter(|it| (pass.offers)(it.dispatch.problem));
        let rules = indented(&offered.map(Rewrite::rule).collect::<Vec<_>>().join(",\n"), 2);
        if !rules.is_empty() {
            let matmuls = pass.find(&mut body);
            body.push(format!(
                "transform.foreach_match restrict_root in {matmuls}\n{rules} : (!op) -> !op"
            ));
            // A replaced matmul would stay, and be found again.
            body.push("transform.apply_dce to %model : !op".to_owned());
        }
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

impl Pass {
    /// Appends what finds the pass's matmuls, and gives their handle.
    fn find(&self, body: &mut Vec<String>) -> String {
        let mut assign = |operation: String| {
            let handle = format!("%found{}", body.len());
            body.push(format!("{handle} = transform.{operation}"));
            handle
        };
        let matmuls = r#"ops{["linalg.matmul", "linalg.batch_matmul"]}"#;
        let all = assign(format!("structured.match {matmuls} in %model : (!op) -> !op"));
        self.filters.iter().fold(all, |found, filters| {
            let keep = |it: Filter| {
                assign(format!("collect_matching @{} in {found} : (!op) -> !op", it.name))
            };
            let kept = list(filters().into_iter().map(keep));
            assign(format!("merge_handles deduplicate {kept} : !op"))
        })
    }
}
