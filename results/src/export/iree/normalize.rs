//! Brings a model's pads and elementwise operations into the one form that the rewrites match.
//!
//! Otherwise each kernel would need a rule for every combination of its steps' spellings. Only
//! operations with the type of some kernel's padded input or result are touched, and each keeps
//! its meaning.

use indoc::formatdoc;
use tilewright_kernels::Step;

use super::{
    elementwise::{Running, StepWriter},
    pattern::Pattern,
    rule::Rule,
    tensor::{Tensor, list},
};

/// Statements for the main sequence. They turn named elementwise operations into generic ones, and
/// copy scalar constants into the bodies that use them.
pub(super) fn preparation(types: &[Tensor]) -> String {
    let matches = |stem: &str, operations: &[&str]| {
        let one = |(index, tensor)| {
            let filter = format!("ops{{{operations:?}}} filter_result_type = {tensor}");
            format!(
                "%{stem}{index} = transform.structured.match {filter} in %model : (!op) -> !op\n"
            )
        };
        let handles = list((0..types.len()).map(|index| format!("%{stem}{index}")));
        types.iter().enumerate().map(one).collect::<String>()
            + &format!("%{stem} = transform.merge_handles {handles} : !op")
    };
    let named = matches("named", &["linalg.broadcast", "linalg.elementwise"]);
    let users = matches("users", &["linalg.generic", "tensor.pad"]);
    formatdoc! {"
        {named}
        %generalized = transform.structured.generalize %named : (!op) -> !op
        {users}
        transform.foreach %users : !op {{
        ^bb0(%user: !op):
        {}
        {}
        }}", sinking("f32"), sinking("i64"),
    }
}

/// Sinks the scalar constants of this type into the body of `%user`. Fusing copies those that the
/// operation uses and then fails for the rest, so failures are suppressed.
fn sinking(element: &str) -> String {
    let sequence = formatdoc! {r#"
        transform.sequence %user : !op failures(suppress) {{
        ^bb0(%op: !op):
          %function = transform.get_parent_op %op <isolated_from_above> : (!op) -> !op
          %constants = transform.structured.match ops{{["arith.constant"]}} filter_result_type = {element} in %function : (!op) -> !op
          %copies, %same = transform.structured.fuse_into_containing_op %constants into %op : (!op, !op) -> (!op, !op)
        }}"#};
    super::tensor::indented(&sequence, 1)
}

/// The rules that rewrite each other spelling of these steps as the first.
pub(super) fn rules(steps: &[(Step, Running)]) -> Vec<Rule> {
    let mut rules = Vec::new();
    // The rewrites match both orders of a symmetric step.
    for (step, running) in steps.iter().filter(|(step, running)| !running.is_symmetric(*step)) {
        let writer = StepWriter { step: *step, running, stem: "step" };
        let mut spellings = StepWriter::spellings(*step).map(|it| it.operations);
        let usual = spellings.next().unwrap_or_default();
        for spelling in spellings {
            let (mut pattern, mut replacement) = <(Pattern, Pattern)>::default();
            let from = pattern.take("from", running.tensor.clone());
            writer.write(&mut pattern, spelling, &from);
            let (name, result) = (
                format!("normalize.{}", rules.len()),
                writer.write(&mut replacement, usual, &from),
            );
            rules.push(Rule { name, pattern, chain: Vec::new(), replacement, result });
        }
    }
    rules
}
