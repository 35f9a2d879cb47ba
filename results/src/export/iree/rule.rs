//! Writes one rule of `transform.foreach_match`: a sequence that matches some operations, a
//! function that takes their place, and a sequence that swaps them.

use indoc::formatdoc;

use super::{
    pattern::Pattern,
    tensor::{Value, indented, list},
};

pub(super) struct Rule {
    /// The stem of its symbols, which no other rule has.
    pub name: String,
    /// Its last operation is the root.
    pub pattern: Pattern,
    /// The operands to follow from the root. The results on the way must have no other user, or
    /// they would be computed twice.
    pub chain: Vec<usize>,
    /// It may use the parameters of the pattern.
    pub replacement: Pattern,
    pub result: Value,
}

/// The named sequences that [`Rule::chain`] uses.
pub(super) fn helpers() -> String {
    let helper = |operand: usize| {
        formatdoc! {"
            transform.named_sequence @sole_producer.{operand}(%op: !op {{transform.readonly}}) -> !op {{
              %producer = transform.get_producer_of_operand %op[{operand}] : (!op) -> !op
              %users = transform.get_consumers_of_result %producer[0] : (!op) -> !op
              %count = transform.num_associations %users : (!op) -> !transform.param<i64>
              %one = transform.param.constant 1 : i64 -> !transform.param<i64>
              transform.match.param.cmpi eq %count, %one : !transform.param<i64>
              transform.yield %producer : !op
            }}
        "}
    };
    [0, 1].map(helper).join("\n")
}

impl Rule {
    /// As `transform.foreach_match` lists it.
    pub fn entry(&self) -> String {
        format!("@{0}.find -> @{0}.swap", self.name)
    }

    pub fn text(&self) -> String {
        let Self { name, result: Value { name: result, tensor }, .. } = self;
        let parameters = list(&self.pattern.parameters);
        let (pattern, replacement) =
            (indented(&self.pattern.text(), 2), indented(&self.replacement.text(), 1));
        let step = |(index, operand)| {
            let call =
                format!("include @sole_producer.{operand} failures(propagate) (%link{index})");
            format!("  %link{} = transform.{call} : (!op) -> !op\n", index + 1)
        };
        let chain: String = self.chain.iter().enumerate().map(step).collect();
        formatdoc! {"
            transform.named_sequence @{name}.find(%link0: !op {{transform.readonly}}) -> (!value, !value) {{
              %in, %out = transform.iree.match.cast_compatible_dag_from_root %link0 {{
              ^bb0({parameters}):
            {pattern}
              }} : (!op) -> (!value, !value)
            {chain}  transform.yield %in, %out : !value, !value
            }}

            util.func private @{name}({parameters}) -> {tensor} {{
            {replacement}
              util.return {result} : {tensor}
            }}

            transform.named_sequence @{name}.swap(%in: !value {{transform.readonly}}, %out: !value {{transform.readonly}}) {{
              %op = transform.get_defining_op %out : (!value) -> !op
              %model = transform.util.get_nearest_symbol_table %op : (!op) -> !op
              %kernels = transform.util.import_symbol @tilewright into %model if undefined : (!op) -> !op
              %function = transform.util.import_symbol @{name} into %model if undefined : (!op) -> !op
              transform.util.cast_and_call inline_call %function(%in) -> %out after %op {{
                transform.type_conversion.tensor.cast_shape_dynamic_dims
              }} : (!op, !value, !value, !op) -> ()
              transform.yield
            }}
        "}
    }
}
