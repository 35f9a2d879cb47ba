//! The whole spec. Kernels may differ only in whether B is constant or C accumulates, so passes
//! over some of the matmuls first give each the kernel that was tuned for it.

use indoc::formatdoc;
use tilewright_kernels::{Architecture, Problem};

use super::{Call, executable, rewrite::Rewrite, tensor::indented};

/// How many operations, such as a transposition or a broadcast, may lie between a constant and B.
const WEIGHT_DISTANCE_LIMIT: usize = 3;

const CONSTANTS: &str = r#"["arith.constant", "flow.tensor.constant", "util.global.load"]"#;
const BLANKS: &str = r#"["arith.constant", "linalg.fill", "tensor.empty"]"#;

/// What a pass asks of a matmul, and which kernels it offers.
struct Pass {
    has_constant_b: bool,
    starts_blank: bool,
    offers: fn(&Problem) -> bool,
}

const PASSES: [Pass; 4] = [
    Pass { has_constant_b: true, starts_blank: true, offers: |it| it.const_b && !it.accumulate },
    Pass { has_constant_b: true, starts_blank: false, offers: |it| it.const_b && it.accumulate },
    Pass { has_constant_b: false, starts_blank: true, offers: |it| !it.const_b && !it.accumulate },
    Pass { has_constant_b: false, starts_blank: false, offers: |_| true },
];

pub(super) fn text(calls: &[Call], architecture: Architecture, object: &[u8]) -> String {
    let mut rewrites: Vec<Rewrite> = calls.iter().flat_map(Rewrite::all).collect();
    // In the order that suits what is left for the last pass.
    rewrites.sort_by_key(|it| (it.call.problem.const_b, !it.call.problem.accumulate));
    let mut sections = vec![executable::text(calls, architecture)];
    sections.extend(rewrites.iter().map(Rewrite::text));
    sections.push(filter("starts_blank", &[2], BLANKS));
    sections.extend((0..=WEIGHT_DISTANCE_LIMIT).map(|distance| {
        let path = Vec::from_iter([1].into_iter().chain(std::iter::repeat_n(0, distance)));
        filter(&format!("has_constant_b.{distance}"), &path, CONSTANTS)
    }));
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

/// Matches an operation if following these operands from it leads to one of `producers`.
fn filter(name: &str, path: &[usize], producers: &str) -> String {
    let step = |(at, operand)| {
        format!(
            "%op{} = transform.get_producer_of_operand %op{at}[{operand}] : (!op) -> !op\n",
            at + 1
        )
    };
    formatdoc! {"
        transform.named_sequence @{name}(%op0: !op {{transform.readonly}}) -> !op {{
        {}
          transform.match.operation_name %op{} {producers} : !op
          transform.yield %op0 : !op
        }}
    ", indented(&path.iter().enumerate().map(step).collect::<String>(), 1), path.len()}
}

fn main(rewrites: &[Rewrite]) -> String {
    let mut body = Vec::new();
    for pass in &PASSES {
        let offered = rewrites.iter().filter(|it| (pass.offers)(it.call.problem));
        let rules = offered.map(Rewrite::rule).collect::<Vec<_>>().join(",\n");
        if !rules.is_empty() {
            pass.filters().iter().for_each(|filters| sweep(&mut body, filters, &rules));
        }
    }
    formatdoc! {"
        transform.named_sequence @__transform_main(%model: !op) {{
        {}
          transform.yield
        }}
    ", indented(&body.join("\n"), 1)}
}

impl Pass {
    /// A matmul is the pass's if it gets through any one of these series of filters.
    fn filters(&self) -> Vec<Vec<String>> {
        let blank = Vec::from_iter(self.starts_blank.then(|| "starts_blank".to_owned()));
        if !self.has_constant_b {
            return vec![blank];
        }
        let series = |distance| [&blank[..], &[format!("has_constant_b.{distance}")]].concat();
        (0..=WEIGHT_DISTANCE_LIMIT).map(series).collect()
    }
}

/// A replaced matmul stays until dead code is removed, and must not be found again.
fn sweep(body: &mut Vec<String>, filters: &[String], rules: &str) {
    let matmuls = r#"ops{["linalg.matmul", "linalg.batch_matmul"]}"#;
    let mut found = format!("%found{}", body.len());
    body.push(format!("{found} = transform.structured.match {matmuls} in %model : (!op) -> !op"));
    for filter in filters {
        let kept = format!("%found{}", body.len());
        body.push(format!(
            "{kept} = transform.collect_matching @{filter} in {found} : (!op) -> !op"
        ));
        found = kept;
    }
    let rules = indented(rules, 2);
    body.push(format!("transform.foreach_match restrict_root in {found}\n{rules} : (!op) -> !op"));
    body.push("transform.apply_dce to %model : !op".to_owned());
}
